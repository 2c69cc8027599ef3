// A list beside the one with no rules, and how each rule fared in it.

import { listed, measured, number } from "../shared/format.js";
import { isConstraint } from "./draft.js";
import { finding, isMissed, quotedGroup } from "./kinds.js";

export const holdsEveryRule = (answer) => answer.status === "optimal" || answer.status === "feasible";

/** A share of the utility means nothing once a score is negative, so a loss is then given in the scores' own unit. */
export function scaleOf({ utility: best }, { scores }) {
  const isRelative = best > 0 && scores[0] >= 0;
  const loss = (utility) => (Math.abs(best - utility) <= 1e-12 * Math.abs(best) ? 0 : best - utility);
  return {
    isRelative,
    loss: (utility) => (isRelative ? loss(utility) / best : loss(utility)),
    figure(utility) {
      if (isRelative) return ["Utility kept", measured(1 - loss(utility) / best)];
      // A shorter list can gain, by leaving out negative scores.
      return [loss(utility) < 0 ? "Utility gained" : "Utility lost", number(Math.abs(loss(utility)))];
    },
    amount: (cost) => (isRelative ? measured(cost / best) : number(cost)),
  };
}

/** `list` is an answer, or the closest list of a 409. A group that an answer does not mention has no item in it. */
export function compared(list, plain) {
  const names = new Set([...Object.keys(plain.groups), ...Object.keys(list.groups)]);
  const shareIn = ({ groups }, name) => (Object.hasOwn(groups, name) ? groups[name].share : 0);
  const shares = new Map(
    [...names].map((name) => [name, { before: shareIn(plain, name), after: shareIn(list, name) }]),
  );
  const [before, after] = [plain.results, list.results];
  const changed = before.length !== after.length || after.some((item, row) => item.index !== before[row].index);
  return { ...list, before, after, shares, changed };
}

/** The rule with its `reports`, what was `missed` or `skipped` in words, and what its card says. */
export function standingOf(rule, list, conflict, scale) {
  const reports = (list?.constraints ?? []).filter((report) => report.name === rule.name);
  const missed = [...new Set(reports.filter(isMissed).map(finding))];
  const inConflict = Boolean(conflict?.includes(rule.name));
  const left = reports.filter((report) => report.skipped);
  const skipped = left.length > 0 && whySkipped(rule, left);

  let card = {};
  if (rule.fault) card = { tone: "warn", badge: "Not applied", remark: rule.fault };
  else if (missed.length) card = { tone: "bad", badge: "✕ Missed" };
  else if (inConflict) card = { tone: "bad", badge: "In conflict" };
  else if (skipped)
    card = { tone: "warn", badge: left.length < reports.length ? "Partly skipped" : "Skipped", remark: skipped };
  else if (reports.length) card = { tone: "good", badge: "✓ Holds", cost: costOf(reports, scale) };
  else if (list?.gave_way && rule.type === "max_loss") card = { tone: "warn", badge: "Reached" };
  else if (list?.unmatched?.includes(rule.group)) card = { tone: "warn", badge: "No match" };
  else if (list && !isConstraint(rule)) card = { badge: list.gave_way ? "" : "Applied" };
  return { ...rule, ...card, reports, missed, inConflict, skipped };
}

function whySkipped(rule, reports) {
  if (rule.type === "pin") return "Its item is not a candidate, or its rank is on another page.";
  return `There is no candidate for ${listed([...new Set(reports.map((report) => quotedGroup(report.group)))])}.`;
}

function costOf([{ cost }], scale) {
  if (cost == null) return "";
  return cost > 0 ? `Costs ${scale.amount(cost)}` : "Adds no cost";
}
