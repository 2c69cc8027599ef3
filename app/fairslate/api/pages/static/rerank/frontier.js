// Keeps the chart of utility against alpha in step with the request, asking /frontier only when the curve changes.

import { call } from "../shared/api.js";
import { fill, find, html } from "../shared/dom.js";
import { asJson } from "../shared/json.js";
import { live } from "../shared/live.js";
import { frontierChart } from "./frontier-chart.js";

const ALPHAS = Array.from({ length: 101 }, (_, step) => step / 100); // every stop of the slider
const SOLVE_MS = 200; // for each of them

const figure = find("#frontier figure");
let wanted = null; // { body, name, alpha, scale, utility, isLimited }
let drawn = null; // { body, points }

const update = live(
  find("#frontier"),
  (job, body) => body && call(job, "frontier", body),
  (answer, body) => {
    drawn = answer && { body, points: answer.points };
    draw();
  },
);

/** `rule` is the one whose alpha is on the horizontal axis, if any. `utility` is null without a valid list. */
export function showFrontier(request, rule, scale, utility) {
  const earlier = wanted?.body;
  const { name, alpha, fault } = rule ?? {};
  wanted =
    rule && !fault
      ? { body: sweep(request, name), name, alpha, scale, utility, isLimited: "max_loss" in request }
      : null;
  if (wanted?.body !== earlier) update(wanted?.body);
  draw();
}

function sweep(request, name) {
  return asJson({
    ...request,
    constraints: request.constraints.map((rule) => (rule.name === name ? { ...rule, alpha: 0 } : rule)),
    timeout_ms: Math.min(request.timeout_ms ?? SOLVE_MS, SOLVE_MS),
    explain: false,
    vary: [name],
    alphas: ALPHAS,
  });
}

function draw() {
  const isCurrent = wanted && wanted.body === drawn?.body;
  const note = wanted ? "Trying every alpha…" : "Add a rule with an alpha to see what each setting would cost.";
  fill(figure, isCurrent ? frontierChart(drawn.points, wanted) : html("p", { class: "placeholder hint" }, note));
}
