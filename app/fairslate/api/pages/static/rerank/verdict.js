// The answer in a sentence and three figures.

import { html } from "../shared/dom.js";
import { counted, listed, measured, number, percent } from "../shared/format.js";
import { finding, isMissed, ruleName, sentence } from "./kinds.js";
import { groupName } from "./names.js";

const OPTIMAL_GAP = 0.001; // the default max_gap; a request that allows more is told what was proven

/** As /frontier defines it. Null when the best utility is zero and some was lost. */
export function utilityKept({ utility, unconstrained_utility: best }) {
  if (utility === best) return 1;
  return best ? 1 - (best - utility) / Math.abs(best) : null;
}

export const holdsEveryRule = (answer) => answer.status === "optimal" || answer.status === "feasible";

/** `list` is the answer itself, or the closest list of a 409, if it has one. */
export function verdict(answer, list, request) {
  const holds = holdsEveryRule(answer);
  const [title, ...body] = holds ? success(answer, request) : failure(answer, list, request.constraints);
  return [
    html("div", { class: holds ? "headline good" : "headline bad" }, html("h2", {}, title), body),
    list && figures(list, holds),
  ];
}

function success({ changed, gap, groups, skipped, results }, { constraints, k }) {
  let title = skipped ? "Every rule that applies holds" : "Every rule holds";
  let details = changed ? [largestGain(groups), proof(gap)] : ["The list already kept them, so this costs nothing."];
  if (!constraints.length) [title, details] = ["No rules yet", ["This is the list by relevance alone."]];
  if (skipped) details.push(`Skipped: ${listed(skipped)}.`);
  if (results.length < k) details.push(`Only ${results.length} of the ${k} ranks could be filled.`);
  return [title, html("p", {}, details.join(" "))];
}

function largestGain(groups) {
  const gain = ([, group]) => group.share - group.share_before;
  const [best] = Object.entries(groups).sort((one, other) => gain(other) - gain(one));
  if (!best || gain(best) <= 0) return "";
  const [name, { share, share_before: before }] = best;
  return `Exposure for “${groupName(name)}” rises from ${measured(before)} to ${measured(share)}.`;
}

const proof = (gap) =>
  gap <= OPTIMAL_GAP
    ? "The order is proven optimal."
    : `A better order could save at most ${percent(Math.ceil(gap * 1000) / 1000)} of the cost.`;

function failure({ code, conflict }, list, rules) {
  let title = "Some rules had to bend";
  if (code === "undecided") title = "No list was found in time, and none was ruled out";
  if (code === "infeasible")
    title = `No list can keep ${conflict?.length === 1 ? "this rule" : "these rules together"}`;
  const clashing = rules.flatMap((rule, place) =>
    conflict?.includes(ruleName(place))
      ? html("li", {}, html("strong", {}, `${ruleName(place)}: `), sentence(rule))
      : [],
  );
  const missed = (list?.constraints ?? []).filter(isMissed);
  let closest = `In the closest list, ${listed(missed.map(finding))}.`;
  if (!list)
    closest =
      code === "undecided"
        ? "Loosen a rule, or raise timeout_ms."
        : "There is no closest list, as these rules may not bend.";
  return [title, clashing.length > 0 && html("ul", { class: "conflict" }, clashing), html("p", {}, closest)];
}

function figures(list, holds) {
  const kept = utilityKept(list);
  const before = new Set(list.before.map((item) => item.index));
  const added = list.results.filter((item) => !before.has(item.index)).length;
  const figure = (name, value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  return html(
    "dl",
    { class: "figures" },
    kept === null ? figure("Utility", number(list.utility)) : figure("Utility kept", measured(kept)),
    figure("Brought in", counted(added, "item")),
    holds && figure("Solved in", `${Number(list.took_ms.toPrecision(2))} ms`),
  );
}
