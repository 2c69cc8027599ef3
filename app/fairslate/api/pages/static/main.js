// One document with two views, so that a key is asked for once. Each starts when it is first seen.

import { startContracts } from "./contracts/section.js";
import { startPredict } from "./predict/section.js";
import { startRerank } from "./rerank/section.js";
import { find } from "./shared/dom.js";

const unstarted = { playground: [startRerank, startPredict], contracts: [startContracts] };

function showView() {
  const view = location.hash === "#contracts" ? "contracts" : "playground";
  for (const section of document.querySelectorAll("main > section")) {
    section.hidden = !section.matches(`.${view}, #${view}`);
  }
  document.title = `fairslate ${view}`;
  find("nav [href='#contracts']").ariaCurrent = view === "contracts" ? "page" : null;
  for (const start of unstarted[view].splice(0)) start();
}

addEventListener("hashchange", () => {
  showView();
  if (location.hash === "#predict")
    find("#predict").scrollIntoView(); // it may have been hidden until now
  else if (["#rerank", "#contracts"].includes(location.hash)) scrollTo(0, 0);
});
showView();
