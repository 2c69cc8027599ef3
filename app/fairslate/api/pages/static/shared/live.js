// Keeps a panel in step with a question that keeps changing, such as a slider's value.

import { fill, find, html } from "./dom.js";

const PATIENCE_MS = 250;

/**
 * Returns the function to call with each new question. One is out at a time, so answers cannot overtake each other
 * and a drag cannot flood the server. Those that come meanwhile give way to the newest, which waits only briefly.
 * While a notice is up, the styles hide the panel's `.answer`, which belongs to an earlier question.
 */
export function live(panel, ask, draw) {
  const status = find(":scope > .status", panel);
  status.role = "status";
  let newest, controller, impatience;

  function say(tone, title, detail, action) {
    if (status.textContent === title + detail) return; // or a screen reader repeats it at every retry
    fill(status, html("div", { class: `notice ${tone}` }, html("strong", {}, title), html("p", {}, detail), action));
  }

  async function answer(question, signal) {
    try {
      const found = await ask({ signal, waiting: (title, detail) => say("waiting", title, detail) }, question);
      if (signal.aborted) return;
      fill(status);
      draw(found, question);
    } catch (error) {
      if (signal.aborted) return;
      if (!error.title) reportError(error);
      const retry = error.canRetry && html("button", { type: "button", onclick: () => submit(newest) }, "Try again");
      say("bad", error.title ?? "This page could not show the answer", error.message, retry);
    }
  }

  async function catchUp() {
    panel.ariaBusy = true;
    let asked;
    do {
      asked = newest;
      controller = new AbortController();
      await answer(asked, controller.signal);
      clearTimeout(impatience);
      impatience = null;
    } while (asked !== newest || controller.signal.aborted);
    controller = null;
    panel.ariaBusy = false;
  }

  function submit(question) {
    if (controller && question === newest) return;
    newest = question;
    if (controller) impatience ??= setTimeout(() => controller.abort(), PATIENCE_MS);
    else catchUp();
  }

  return submit;
}
