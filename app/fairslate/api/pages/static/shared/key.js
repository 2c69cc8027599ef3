// The server's key, if it has one. It is held in memory only.

import { find } from "./dom.js";

const form = find("#key-form");
const input = find("#key");
const waiting = new Set();
let key = null;
let wasForWriting = false;

export const currentKey = () => key;

/** Resolves once there is a key other than the refused one, or on `signal`. Calls that were refused together ask once. */
export function anotherKey(refused, isForWriting, signal) {
  if (refused !== key || signal.aborted) return Promise.resolve();
  if (!waiting.size) show(isForWriting);
  return new Promise((resolve) => {
    function resume() {
      waiting.delete(resume);
      form.hidden = !waiting.size;
      resolve();
    }
    waiting.add(resume);
    signal.addEventListener("abort", resume);
  });
}

function show(isForWriting) {
  find("h2", form).textContent = isForWriting ? "A change needs the admin key" : "This server needs a key";
  find("#key-refused").hidden = key === null || (isForWriting && !wasForWriting);
  (find("dialog[open]") ?? find("main")).prepend(form); // an open dialog shuts out the rest of the page
  form.hidden = false;
  input.value = "";
  input.focus();
  form.onsubmit = (event) => {
    event.preventDefault();
    [key, wasForWriting] = [input.value.trim(), isForWriting];
    for (const resume of waiting) resume();
  };
}
