// The answer in a sentence and three figures.

import { html } from "../shared/dom.js";
import { counted, inQuotes, listed, measured, percent } from "../shared/format.js";
import { holdsEveryRule } from "./comparison.js";
import { quotedGroup, quotedItem, sentence } from "./kinds.js";

const OPTIMAL_GAP = 0.001; // the default max_gap; a request that allows more is told what was proven
const MOST_GLANCED = 20;

/** `list` is missing from a 409 without a closest list. `rules` are the standings. */
export function verdict({ answer, list, rules, scale }, question) {
  const doubts = cautions(list, rules, question);
  const holds = holdsEveryRule(answer);
  const [title, ...body] = holds ? success(list, rules, question) : failure(answer, list, rules);
  const tone = holds ? (doubts.length ? "warn" : "good") : "bad";
  const remarks = doubts.map((doubt) => html("li", {}, doubt));
  return [
    html("div", { class: `headline ${tone}` }, html("h2", {}, title), body),
    list && figures(list, holds, scale),
    remarks.length > 0 && html("ul", { class: "cautions" }, remarks),
  ];
}

/** The verdict's title, the utility, and the first ranks by group, for where the rest is out of view. */
export function glance(headline, { list, scale }, marks) {
  const ranks = list?.after.slice(0, MOST_GLANCED).map(({ groups }) => marks.mark(marks.sorted(groups)[0]));
  return [
    html("strong", { class: headline.classList[1] }, headline.firstChild.textContent),
    list && [html("span", {}, scale.figure(list.utility).join(" ")), html("div", { class: "ranks" }, ranks)],
  ];
}

function success(list, rules, { request }) {
  if (!rules.length) return ["No rules yet", html("p", {}, "This is the list by relevance alone.", shortness(list))];
  const aside = rules.filter((rule) => rule.fault);
  let title = rules.some((rule) => rule.skipped) ? "Every rule that applies holds" : "Every rule holds";
  if (aside.length) title = `${listed(aside.map((rule) => rule.name))} cannot be applied`;
  let details = list.changed
    ? [largestGain(list.shares), proof(list.gap, request)]
    : ["The list stays as it was, so this costs nothing."];
  if (list.gave_way) details = [largestGain(list.shares), "The limit on loss holds the boosts back."];
  if (aside.length)
    details = [aside.length < rules.length ? "The other rules hold." : "This is the list by relevance alone."];
  return [title, html("p", {}, details.join(" "), shortness(list))];

  function shortness({ after: { length } }) {
    if (!length) return " No candidate is left to show.";
    return length < request.k && ` Only ${length} of the ${request.k} ranks could be filled.`;
  }
}

function largestGain(shares) {
  const gain = ([, { before, after }]) => after - before;
  const [best] = [...shares].sort((one, other) => gain(other) - gain(one));
  if (!best || gain(best) <= 1e-9) return "";
  const [name, { before, after }] = best;
  return `Exposure for ${quotedGroup(name)} rises from ${measured(before)} to ${measured(after)}.`;
}

function proof(gap, { boosts }) {
  if (gap === null) return "";
  if (gap <= OPTIMAL_GAP) return `The order is proven optimal${boosts ? " for the boosted scores" : ""}.`;
  return `A better order could save at most ${percent(Math.ceil(gap * 1000) / 1000)} of the cost.`;
}

function failure({ code, conflict }, list, rules) {
  let title = "Some rules had to bend";
  if (code === "undecided") title = "No list was found in time, and none was ruled out";
  if (code === "infeasible")
    title = `No list can keep ${new Set(conflict).size === 1 ? "this rule" : "these rules together"}`;
  const lines = rules
    .filter((rule) => rule.inConflict)
    .map((rule) => html("li", {}, html("strong", {}, `${rule.name}: `), sentence(rule)));
  const misses = rules.filter((rule) => rule.missed.length).map((rule) => `${rule.name} (${listed(rule.missed)})`);
  let note = `${code ? "The closest" : "This"} list misses ${listed(misses)}.`;
  if (list?.gave_way) note += " The limit on loss holds it back.";
  if (!list)
    note =
      code === "undecided"
        ? "Loosen a rule, or raise timeout_ms."
        : "There is no closest list, as these rules may not bend.";
  return [title, lines.length > 0 && html("ul", { class: "conflict" }, lines), html("p", {}, note)];
}

/** Whatever was asked for and had no effect. */
function cautions(list, rules, { request, choices, lens }) {
  const known = new Set(choices.ids.map(String));
  const strangers = rules.flatMap((rule) => rule.ids ?? rule.id ?? []).filter((id) => !known.has(String(id)));
  const unknown = list?.unknown_ids ?? [];
  const unmatched = (list?.unmatched ?? []).filter((name) => name !== lens);
  return [
    ...rules.map((rule) => rule.fault && `${rule.name} is left out. ${rule.fault}`),
    ...rules.map(
      (rule) =>
        rule.skipped && `${rule.name} is ${rule.badge.startsWith("Skip") ? "" : "partly "}skipped. ${rule.skipped}`,
    ),
    unmatched.length > 0 && `Nothing matches ${listed(unmatched.map(inQuotes), "or")}.`,
    strangers.length > 0 && `No candidate has the id ${listed([...new Set(strangers)].map(quotedItem), "or")}.`,
    unknown.length > 0 &&
      `${request.collection ? `The collection ${inQuotes(request.collection)} does not know` : "Nothing is known of"} ` +
        `${counted(unknown.length, "id")}: ${listed(unknown.map(quotedItem))}.`,
  ].filter(Boolean);
}

function figures(list, holds, scale) {
  const before = new Set(list.before.map((item) => item.index));
  const added = list.after.filter((item) => !before.has(item.index)).length;
  const figure = (name, value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  return html(
    "dl",
    { class: "figures" },
    figure(...scale.figure(list.utility)),
    figure("Brought in", counted(added, "item")),
    holds && figure("Answered in", `${Number(list.took_ms.toPrecision(2))} ms`),
  );
}
