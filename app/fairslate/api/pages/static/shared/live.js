// Keeps a panel in step with a question that keeps changing, such as a slider's value.

import { fill, find, html } from "./dom.js";

const PATIENCE_MS = 250;
const OVERDUE_MS = 3000;

/**
 * Returns the function to call with each new question. One is out at a time, so answers cannot overtake each other
 * and a drag cannot flood the server. Those that come meanwhile give way to the newest, which waits only briefly.
 * While a notice is up, the styles hide the panel's `.answer`, which belongs to an earlier question.
 * A notice's title also goes into `glance`, which stands in for the panel where that is out of view.
 * If no question was out, that function resolves to the milliseconds that the answer took, less any wait for a key.
 */
export function live(panel, ask, draw, glance) {
  const status = find(":scope > .status", panel);
  status.role = "status";
  let newest, controller, impatience, overdue, started;

  function say(tone, title, detail, canRetry) {
    stopWatch();
    if (glance) fill(glance, html("strong", { class: tone }, title));
    const retry = canRetry && html("button", { type: "button", onclick: again }, "Try again");
    const notice = html("div", { class: `notice ${tone}` }, html("strong", {}, title), html("p", {}, detail), retry);
    if (status.textContent !== notice.textContent) fill(status, notice); // or a screen reader repeats it at every retry
  }

  const again = () => (controller ? controller.abort() : catchUp());

  function startWatch() {
    const remark = () => say("waiting", "No answer yet", "The server is taking long. This page keeps waiting.", true);
    if (overdue) return;
    started = performance.now();
    overdue = setTimeout(remark, OVERDUE_MS);
  }

  function stopWatch() {
    clearTimeout(overdue);
    overdue = null;
  }

  async function answer(question, signal) {
    try {
      const job = { signal, sending: startWatch, waiting: (title, detail) => say("waiting", title, detail) };
      const found = await ask(job, question);
      if (signal.aborted) return;
      fill(status);
      draw(found, question);
    } catch (error) {
      if (signal.aborted) return;
      if (!error.title) reportError(error);
      say("bad", error.title ?? "This page could not show the answer", error.message, error.canRetry);
    }
  }

  async function catchUp() {
    panel.ariaBusy = true;
    let asked, wasCut;
    do {
      asked = newest;
      controller = new AbortController();
      await answer(asked, controller.signal);
      wasCut = controller.signal.aborted;
      controller.abort(); // any call that went out beside one that failed
      clearTimeout(impatience);
      impatience = null;
    } while (asked !== newest || wasCut);
    stopWatch();
    controller = null;
    panel.ariaBusy = false;
    return performance.now() - started;
  }

  function submit(question) {
    if (controller && question === newest) return;
    newest = question;
    if (controller) impatience ??= setTimeout(() => controller.abort(), PATIENCE_MS);
    else return catchUp();
  }

  return submit;
}
