// The server's key, if it has one. It is held in memory only.

import { find } from "./dom.js";

const form = find("#key-form");
const input = find("#key");
let key = null;
let entered = null;

export const currentKey = () => key;

/** Resolves once there is a key other than the refused one to try. Calls that were refused together ask once. */
export function anotherKey(refused) {
  if (refused !== key) return Promise.resolve();
  entered ??= new Promise((resolve) => {
    find("#key-refused").hidden = key === null;
    form.hidden = false;
    input.value = "";
    input.focus();
    form.onsubmit = (event) => {
      event.preventDefault();
      key = input.value.trim();
      entered = null;
      form.hidden = true;
      resolve();
    };
  });
  return entered;
}
