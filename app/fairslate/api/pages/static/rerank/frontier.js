// Keeps the chart of utility against alpha in step with the request, asking /frontier only when the curve changes.

import { call } from "../shared/api.js";
import { fill, find, html } from "../shared/dom.js";
import { asJson } from "../shared/json.js";
import { live } from "../shared/live.js";
import { frontierChart } from "./frontier-chart.js";
import { ruleName } from "./kinds.js";

const ALPHAS = Array.from({ length: 101 }, (_, step) => step / 100); // every stop of the slider
const SOLVE_MS = 200; // for each of them

const figure = find("#frontier figure");
let wanted = null; // { body, name, alpha, kept }
let drawn = null; // { body, points }

const update = live(
  find("#frontier"),
  (job, body) => body && call(job, "frontier", body),
  (answer, body) => {
    drawn = answer && { body, points: answer.points };
    draw();
  },
);

/** `varied` is the place of the rule whose alpha is on the horizontal axis, or -1. `kept` is null without a list. */
export function showFrontier(request, varied, kept) {
  const rule = request.constraints[varied];
  const earlier = wanted?.body;
  wanted = rule ? { body: sweep(request, varied), name: ruleName(varied), alpha: rule.alpha, kept } : null;
  if (wanted?.body !== earlier) update(wanted?.body);
  draw();
}

function sweep(request, varied) {
  return asJson({
    ...request,
    constraints: request.constraints.with(varied, { ...request.constraints[varied], alpha: 0 }),
    timeout_ms: Math.min(request.timeout_ms ?? SOLVE_MS, SOLVE_MS),
    vary: [ruleName(varied)],
    alphas: ALPHAS,
  });
}

function draw() {
  const isCurrent = wanted && wanted.body === drawn?.body;
  const note = wanted ? "Trying every alpha…" : "Add a rule with an alpha to see what each setting would cost.";
  fill(figure, isCurrent ? frontierChart(drawn.points, wanted) : html("p", { class: "placeholder hint" }, note));
}
