// Group definitions: the kinds that the editor can add, each one in plain words, and its inputs.

import { hint, html } from "../shared/dom.js";
import { choice, numberField, realField, textField } from "../shared/fields.js";
import { counted, inQuotes, listed, percent } from "../shared/format.js";
import { quotedGroup, quotedItem } from "./kinds.js";

const NUMBER_BOUNDS = { gt: "above", gte: "at least", lt: "below", lte: "at most" };
const DATE_BOUNDS = { gt: "after", gte: "on or after", lt: "before", lte: "on or before" };
const BOUNDS = Object.keys(NUMBER_BOUNDS);

const median = (sorted) => sorted[Math.floor(sorted.length / 2)] ?? 0;
const today = () => new Date().toLocaleDateString("sv"); // Swedish dates are ISO

/** `needs` names the choice without which the kind is of no use. */
export const GROUP_KINDS = {
  score: { title: "Group by score", first: ({ scores }) => ({ name: "weak", score: { lt: median(scores) } }) },
  rank: { title: "Group by original rank", first: () => ({ name: "top three", original_rank: { lte: 3 } }) },
  recent: {
    title: "Group of recent items",
    needs: "dated",
    first: ({ dated }) => ({ name: "recent", attribute: dated[0], within_days: 14 }),
  },
  dates: {
    title: "Group by date",
    needs: "dated",
    first: ({ dated }) => ({ name: "older", attribute: dated[0], lt: today() }),
  },
  numbers: {
    title: "Group by a number",
    needs: "numeric",
    first: ({ numeric }) => ({ name: "in range", attribute: numeric[0], gt: 0 }),
  },
};

const boundsOf = (group) => group.score ?? group.original_rank ?? group;
const isDated = (group) => BOUNDS.some((bound) => typeof group[bound] === "string");

export function describe(group) {
  if (group.items) return group.items.length ? listed(group.items.map(quotedItem)) : "No item";
  if (group.not) return `Items outside ${quotedGroup(group.not)}`;
  if (group.any) return `Items in any of ${listed(group.any.map(quotedGroup))}`;
  if (group.all) return `Items in each of ${listed(group.all.map(quotedGroup))}`;
  if (group.in) return `Items whose ${group.attribute} is one of ${listed(group.in.map(inQuotes))}`;
  if ("top_fraction" in group) return `The ${percent(group.top_fraction)} of items with the most ${group.attribute}`;

  const [bounds, words] = [boundsOf(group), isDated(group) ? DATE_BOUNDS : NUMBER_BOUNDS];
  const limits = BOUNDS.filter((bound) => bounds[bound] != null).map((bound) => `${words[bound]} ${bounds[bound]}`);
  if ("within_days" in group) limits.push(`within the last ${counted(group.within_days, "day")}`);
  const measure = group.attribute === undefined ? (group.score ? "score" : "original rank") : inQuotes(group.attribute);
  return `Items with ${measure} ${listed(limits)}`;
}

/** `rename` gets the new name, and returns what is wrong with it, if anything. */
export function groupForm(group, choices, changed, rename) {
  const name = html("input", {
    value: group.name,
    onchange() {
      name.setCustomValidity(rename(name.value.trim()) ?? "");
      name.reportValidity();
    },
    onblur: () => name.validity.valid || (name.value = group.name),
  });
  const field = html("label", { class: "field wide" }, "Name", name);
  return html("div", { class: "fields" }, field, rangeInputs(group, choices, changed));
}

function rangeInputs(group, choices, changed) {
  const bounds = boundsOf(group);
  const isRecent = "within_days" in group;
  if (!isRecent && !BOUNDS.some((bound) => bound in bounds))
    return html("div", { class: "wide" }, hint("Its members can be changed in the request’s JSON."));

  const dated = isRecent || isDated(group);
  const attributes = [...(dated ? choices.dated : choices.numeric), group.attribute];
  const attribute =
    group.attribute !== undefined &&
    choice("Attribute", new Map(attributes.map((each) => [each, each])), group.attribute, (chosen) => {
      group.attribute = chosen;
      changed();
    });
  if (isRecent) return [attribute, numberField("Days back", group, "within_days", changed, { least: 0, step: "any" })];

  // A range needs a bound, so emptying the last box leaves the group as it was until another is filled.
  const typed = Object.fromEntries(BOUNDS.map((bound) => [bound, bounds[bound]]));
  function boundChanged() {
    if (BOUNDS.every((bound) => typed[bound] == null)) return;
    for (const bound of BOUNDS) {
      if (typed[bound] == null) delete bounds[bound];
      else bounds[bound] = typed[bound];
    }
    changed();
  }
  const hasTimes = BOUNDS.some((bound) => bounds[bound]?.length > "2000-01-01".length);
  const inputs = Object.entries(dated ? DATE_BOUNDS : NUMBER_BOUNDS).map(([bound, words]) => {
    const label = words[0].toUpperCase() + words.slice(1);
    if (dated) return textField(label, typed, bound, boundChanged, { type: hasTimes ? "text" : "date", optional: "" });
    if (group.original_rank) return numberField(label, typed, bound, boundChanged, { least: 0, optional: "" });
    return realField(label, typed, bound, boundChanged, "");
  });
  return [attribute, inputs];
}
