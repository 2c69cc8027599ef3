// An account's running total against its schedule, over the whole period.

import { roundStep, text } from "../shared/chart.js";
import { svg } from "../shared/dom.js";
import { brief } from "../shared/format.js";
import { tick } from "./words.js";

const SMALL = { width: 132, height: 40, left: 1, right: 129, top: 3, bottom: 38 };
const LARGE = { width: 340, height: 190, left: 36, right: 336, top: 22, bottom: 168 };

/** `track` has the account's `delivered` and `scheduled`, and its contract's `period`, `times` and `unit`. */
export function smallChart(track) {
  const { lines } = plot(track, SMALL, greatest(track) || 1);
  const base = svg("path", { class: "grid", d: `M${SMALL.left} ${SMALL.bottom}H${SMALL.right}` });
  return frame("spark", SMALL, { "aria-hidden": "true" }, base, lines);
}

export function largeChart(track) {
  const { left, right, top, height } = LARGE;
  const step = roundStep(greatest(track) / 4 || 1);
  const steps = Math.max(1, Math.ceil(greatest(track) / step));
  const { y, lines } = plot(track, LARGE, steps * step);
  const grid = Array.from({ length: steps + 1 }, (_, line) => line * step).map((value) => [
    svg("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }),
    text(left - 6, y(value) + 4, "end", brief(value)),
  ]);
  const [start, end] = bounds(track);
  const ticks = Object.entries({ start: 0, middle: 0.5, end: 1 }).map(([anchor, part]) =>
    text(left + part * (right - left), height - 5, anchor, tick(start + part * (end - start), end - start)),
  );
  const label = { role: "img", "aria-label": `Running total of ${track.unit}, delivered and scheduled` };
  const legend = Object.entries({ delivered: left, scheduled: left + 90 }).map(([kind, from]) => [
    svg("path", { class: kind, d: `M${from} ${top - 14}h15` }),
    text(from + 20, top - 10, "start", kind),
  ]);
  return frame("delivery", LARGE, label, grid, ticks, legend, text(right, top - 10, "end", track.unit), lines);
}

const frame = (kind, { width, height }, attributes, ...parts) =>
  svg("svg", { class: `chart ${kind}`, viewBox: `0 0 ${width} ${height}`, ...attributes }, parts);

const greatest = ({ delivered, scheduled }) => Math.max(0, ...delivered, ...scheduled);

const bounds = ({ period }) => [Date.parse(period.start), Date.parse(period.end)];

function plot(track, { left, right, top, bottom }, most) {
  const [start, end] = bounds(track);
  const xs = track.times.map((time) => left + ((Date.parse(time) - start) / (end - start)) * (right - left));
  const y = (value) => bottom - (value / most) * (bottom - top);
  function line(kind) {
    const points = track[kind].map((value, at) => `${xs[at]},${y(value)}`);
    // With a history, its second time is that of the first lists. Until then only a schedule by the clock grew.
    if (xs.length > 2 && (kind === "delivered" || track.unit === "exposure")) points.splice(1, 0, `${xs[1]},${y(0)}`);
    return svg("polyline", { class: kind, points: points.join(" ") });
  }
  const now = svg("circle", { cx: xs.at(-1), cy: y(track.delivered.at(-1)), r: 2.75 });
  return { y, lines: [line("delivered"), line("scheduled"), now] };
}
