// Utility kept at each alpha, with the current alpha and the limit past which no list exists.

import { roundStep, text } from "../shared/chart.js";
import { html, svg } from "../shared/dom.js";
import { brief, percent } from "../shared/format.js";

const [WIDTH, HEIGHT] = [320, 196];
const [LEFT, RIGHT, TOP, BOTTOM] = [40, 304, 26, 160];

const x = (alpha) => LEFT + alpha * (RIGHT - LEFT);

export function frontierChart(points, { name, alpha, scale, utility, isLimited }) {
  const solved = points.filter((point) => point.utility !== null);
  const greatest = Math.max(0, ...[utility ?? [], solved.map((point) => point.utility)].flat().map(scale.loss));
  const step = roundStep(scale.isRelative ? Math.max(greatest / 4, 0.001) : greatest / 4 || 1);
  const steps = Math.max(1, Math.ceil(greatest / step));
  const height = (loss) => TOP + (Math.max(0, loss) / (steps * step)) * (BOTTOM - TOP);
  const y = (value) => height(scale.loss(value));
  const { limit, from, to, summary } = reach(points, isLimited);
  const measure = scale.isRelative ? "kept" : "lost";

  const grid = Array.from({ length: steps + 1 }, (_, line) => line * step).map((loss) => [
    svg("path", { class: "grid", d: `M${LEFT} ${height(loss)}H${RIGHT}` }),
    text(LEFT - 6, height(loss) + 4, "end", scale.isRelative ? percent(1 - loss) : brief(loss)),
  ]);
  const beyond = from < to && { x: x(from), y: TOP, width: x(to) - x(from), height: BOTTOM - TOP };
  const chart = svg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `Utility ${measure} at each alpha`,
    },
    beyond && svg("rect", { class: "beyond", ...beyond }),
    grid,
    [0, 0.25, 0.5, 0.75, 1].map((tick) => text(x(tick), BOTTOM + 16, "middle", percent(tick))),
    text(x(0.5), HEIGHT - 3, "middle", `alpha of ${name.toLowerCase()}`),
    svg("polyline", {
      class: "curve",
      points: solved.map((each) => `${x(each.alpha)},${y(each.utility)}`).join(" "),
    }),
    svg("path", { class: "now", d: `M${x(alpha)} ${TOP - 8}V${BOTTOM}` }),
    limit !== null && limitMark(limit, from, to),
    utility !== null && svg("circle", { cx: x(alpha), cy: y(utility), r: 5 }),
    text(Math.min(x(alpha), WIDTH - 32), TOP - 13, "middle", `now ${percent(alpha)}`, "current"),
  );
  const caption = `The utility ${measure} at each alpha, against the list with no rules. ${summary}`;
  return [chart, html("figcaption", { class: "hint" }, caption)];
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
function reach(points, isLimited) {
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
  const beyond = `no list ${isLimited ? "within the limit on loss " : ""}exists in the shaded part`;
  const summary = `This rule can be kept ${isFloor ? "up" : "down"} to ${percent(limit)}; ${beyond}.${doubt}`;
  if (unsettled) return { limit, from, to, summary };
  return isFloor ? { limit, from: limit, to, summary } : { limit, from, to: limit, summary };
}
