// What the charts have in common.

import { svg } from "./dom.js";

export const text = (left, top, anchor, content, kind) =>
  svg("text", { x: left, y: top, "text-anchor": anchor, class: kind }, content);

/** The first of ... 0.1, 0.2, 0.5, 1, 2, ... that is at least `least`. */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}
