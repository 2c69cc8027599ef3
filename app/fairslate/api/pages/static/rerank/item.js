// One item in full, and why it moved.

import { fill, find, hint, html, nameText } from "../shared/dom.js";
import { sentence } from "./kinds.js";
import { groupName } from "./names.js";

/** `was` and `now` are the item in each list that has it. `causes` moved it, and are all there are if `isSettled`. */
export function showItem(was, now, causes, isSettled, marks) {
  const { id, groups, original_score: score, original_rank: rank } = now ?? was;
  const labels = marks.sorted(groups).map((name) => marks.label(name, groupName(name)));
  const lines = causes.map((rule) => html("li", {}, html("strong", {}, `${rule.name}: `), sentence(rule)));
  fill(
    find("#item-dialog .content"),
    html("h2", { id: "item-title" }, nameText(String(id))),
    html("p", { class: "labels" }, labels),
    hint(`Its score is ${score}, which ranks ${rank} among the candidates.`),
    html("p", {}, journey(was, now, causes.length, isSettled)),
    lines.length > 0 && html("ul", { class: "conflict" }, lines),
  );
  find("#item-dialog").showModal();
}

function journey(was, now, causes, isSettled) {
  if (!now) return `It stands at rank ${was.rank} with no rules, and is not in the new list.`;
  if (was?.rank === now.rank) return `It stays at rank ${now.rank}.`;
  const move = was ? `It moved from rank ${was.rank} to rank ${now.rank}` : `It came in at rank ${now.rank}`;
  if (causes) return `${move} because of:`;
  return `${move}. ${isSettled && now.because ? "No single rule is the cause." : "The server did not work out why."}`;
}
