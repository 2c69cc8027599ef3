// What a visitor has entered, kept in this tab's session storage so that a reload or Back loses nothing.

import { asJson, parse } from "./json.js";

const slot = (name) => `fairslate:${location.pathname}:${name}`;

export function recall(name) {
  try {
    return parse(sessionStorage.getItem(slot(name)));
  } catch {
    return null; // the browser forbids storage
  }
}

/** False if the browser forbids it or has no room. An older value is then gone too, as it would mislead. */
export function remember(name, value) {
  try {
    sessionStorage.removeItem(slot(name));
    sessionStorage.setItem(slot(name), asJson(value));
    return true;
  } catch {
    return false;
  }
}
