// A colour and a shape for each group. Both repeat after eight groups, so a mark always stands beside the name.

import { html, nameText, svg } from "./dom.js";

const SHAPES = [
  "M6 1a5 5 0 1 0 0 10A5 5 0 0 0 6 1z",
  "M6 0l6 6-6 6-6-6z",
  "M1.5 1.5h9v9h-9z",
  "M6 .5L12 11H0z",
  "M4 .5h4V4h3.5v4H8v3.5H4V8H.5V4H4z",
  "M0 1h12L6 11.5z",
  "M6 0l1.8 4 4.2.5-3.1 3 .8 4.3L6 9.7l-3.7 2.1.8-4.3L0 4.5 4.2 4z",
  "M6 .5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zm0 3a2.5 2.5 0 1 1 0 5 2.5 2.5 0 0 1 0-5z",
];
const DASH = "M1 5h10v2H1z";

/** Groups keep the mark that they got when first seen, however the list changes. */
export class Marks {
  #places = new Map();

  constructor(names = []) {
    for (const name of names) this.#place(name);
  }

  /** In the order first seen. */
  sorted(names) {
    const places = new Map(names.map((name) => [name, this.#place(name)]));
    return names.toSorted((one, other) => places.get(one) - places.get(other));
  }

  /** For the `--group` variable. */
  colour(name) {
    return `var(--group-${this.#place(name) % SHAPES.length})`;
  }

  /** A grey dash stands for no group. */
  mark(name) {
    const [d, colour] = name === undefined ? [DASH] : [SHAPES[this.#place(name) % SHAPES.length], this.colour(name)];
    const attributes = { class: "mark", viewBox: "0 0 12 12", "aria-hidden": "true", "--group": colour };
    return svg("svg", attributes, svg("path", { d }));
  }

  label(name, text) {
    return html("span", { class: "group" }, this.mark(name), nameText(text));
  }

  #place(name) {
    if (!this.#places.has(name)) this.#places.set(name, this.#places.size);
    return this.#places.get(name);
  }
}
