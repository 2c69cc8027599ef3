// Utility kept at each alpha, with the current alpha and the limit past which no list exists.

import { html, svg } from "../shared/dom.js";
import { percent } from "../shared/format.js";

const [WIDTH, HEIGHT] = [320, 196];
const [LEFT, RIGHT, TOP, BOTTOM] = [40, 304, 26, 160];

const x = (alpha) => LEFT + alpha * (RIGHT - LEFT);
const text = (left, top, anchor, content, kind) =>
  svg("text", { x: left, y: top, "text-anchor": anchor, class: kind }, content);

export function frontierChart(points, { name, alpha, kept }) {
  const solved = points.filter((point) => point.utility_kept !== null);
  const lowest = Math.min(kept ?? 1, ...solved.map((point) => point.utility_kept));
  const step = roundStep((1 - lowest) / 4);
  const steps = Math.max(1, Math.ceil((1 - lowest) / step));
  const y = (share) => TOP + ((1 - share) / (steps * step)) * (BOTTOM - TOP);
  const { limit, from, to, summary } = reach(points);

  const grid = Array.from({ length: steps + 1 }, (_, line) => 1 - line * step).map((share) => [
    svg("path", { class: "grid", d: `M${LEFT} ${y(share)}H${RIGHT}` }),
    text(LEFT - 6, y(share) + 4, "end", percent(share)),
  ]);
  const beyond = from < to && { x: x(from), y: TOP, width: x(to) - x(from), height: BOTTOM - TOP };
  const chart = svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Utility kept at each alpha" },
    beyond && svg("rect", { class: "beyond", ...beyond }),
    grid,
    [0, 0.25, 0.5, 0.75, 1].map((tick) => text(x(tick), BOTTOM + 16, "middle", percent(tick))),
    text(x(0.5), HEIGHT - 3, "middle", `alpha of ${name.toLowerCase()}`),
    svg("polyline", {
      class: "curve",
      points: solved.map((each) => `${x(each.alpha)},${y(each.utility_kept)}`).join(" "),
    }),
    svg("path", { class: "now", d: `M${x(alpha)} ${TOP - 8}V${BOTTOM}` }),
    limit !== null && limitMark(limit, from, to),
    kept !== null && svg("circle", { cx: x(alpha), cy: y(kept), r: 5 }),
    text(Math.min(x(alpha), WIDTH - 32), TOP - 13, "middle", `now ${percent(alpha)}`, "current"),
  );
  return [chart, html("figcaption", { class: "hint" }, `The line is the utility kept at each alpha. ${summary}`)];
}

/** The label goes in the shaded stretch, where no curve is, unless that is too narrow. */
function limitMark(limit, from, to) {
  const isFloor = to > limit;
  const fits = to - from >= 0.22;
  const [left, anchor] = isFloor === fits ? [x(limit) + 4, "start"] : [x(limit) - 4, "end"];
  return [
    svg("path", { class: "limit", d: `M${x(limit)} ${TOP}V${BOTTOM}` }),
    text(left, TOP + 16, anchor, `limit ${percent(limit)}`, fits ? "refused shaded" : "refused"),
  ];
}

/** The stretch of alphas proven to have no list, and the last alpha that has one. Floors end high, and caps low. */
function reach(points) {
  const alphasWhere = (test) => points.filter(test).map((point) => point.alpha);
  const possible = alphasWhere((point) => point.utility !== null);
  const impossible = alphasWhere((point) => point.infeasible_rate > 0);
  const unsettled = points.length - possible.length - impossible.length;
  const doubt = unsettled ? ` Time ran out on ${unsettled} of the ${points.length} settings tried.` : "";
  const [from, to] = [impossible[0], impossible.at(-1)];

  if (!possible.length)
    return { limit: null, from, to, summary: `No alpha gave a list under the other rules.${doubt}` };
  if (!impossible.length) return { limit: null, summary: doubt || "Every alpha can be kept." };
  const isFloor = to > possible.at(-1);
  const limit = isFloor ? possible.at(-1) : possible[0];
  const summary = `This rule can be kept ${isFloor ? "up" : "down"} to ${percent(limit)}; no list exists in the shaded part.${doubt}`;
  if (unsettled) return { limit, from, to, summary };
  return isFloor ? { limit, from: limit, to, summary } : { limit, from, to: limit, summary };
}

/** The first of 0.1%, 0.2%, 0.5%, 1%, 2%, ... that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 0.001)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}
