// Each kind of rule: its name, a sensible first setting, and the rule and its report in plain words.

import { counted, inQuotes, listed, measured, number, percent } from "../shared/format.js";
import { groupName, itemName } from "./names.js";

export const quotedGroup = (name) => inQuotes(groupName(name));
export const quotedItem = (id) => inQuotes(itemName(id));

const names = (groups) => (groups.length ? listed(groups.map(quotedGroup)) : "no group yet");

function subject(rule) {
  if (rule.by) return `each ${rule.by}`;
  return rule.groups.length > 1 ? `each of ${names(rule.groups)}` : names(rule.groups);
}

function range({ min, max }) {
  if (max == null) return `At least ${counted(min ?? 0, "item")}`;
  return min == null ? `At most ${counted(max, "item")}` : `${min} to ${counted(max, "item")}`;
}

const everyValueOrOne = ({ attributes, groups }) =>
  attributes.length ? { by: attributes[0] } : { groups: groups.slice(0, 1) };

const gets = (report) => `${quotedGroup(report.group)} gets ${measured(report.achieved)}`;

const has = (report) => `${quotedGroup(report.group)} has ${counted(report.achieved, "item")}`;

/** The last item and the first rank that no other pin has. */
function freePin({ ids }, { rules }) {
  const pins = rules.filter((rule) => rule.type === "pin");
  let rank = 1;
  while (pins.some((pin) => pin.rank === rank)) rank++;
  const id = ids.findLast((each) => !pins.some((pin) => String(pin.id) === String(each)));
  return id === undefined ? { rank } : { id, rank };
}

// `first` gets the choices and the draft. Its `likely` group is the one that a new rule is most likely to be about.
export const KINDS = {
  ME: {
    title: "Minimum share",
    first: ({ likely }) => ({ groups: likely, alpha: 0.1 }),
    sentence: (rule) => `At least ${percent(rule.alpha)} of exposure for ${subject(rule)}`,
    finding: gets,
  },
  RE: {
    title: "Relative share",
    first: ({ groups, likely }) => ({
      protected: likely,
      non_protected: groups.filter((name) => !likely.includes(name)).slice(0, 1),
      alpha: 0.3,
    }),
    sentence: (rule) =>
      `At least ${percent(rule.alpha)} as much exposure for ${names(rule.protected)} as for ${names(rule.non_protected)}`,
    finding: ({ group, non_protected: other, achieved }) =>
      achieved === null
        ? `${quotedGroup(group)} has no candidate`
        : `${quotedGroup(group)} gets ${measured(achieved)} as much as ${quotedGroup(other)}`,
  },
  max_exposure: {
    title: "Maximum share",
    first: (choices) => ({ ...everyValueOrOne(choices), alpha: 0.6 }),
    sentence: (rule) => `At most ${percent(rule.alpha)} of exposure for ${subject(rule)}`,
    finding: gets,
  },
  count: {
    title: "Number of items",
    first: (choices, { fields }) => ({ ...everyValueOrOne(choices), max: Math.ceil(fields.k / 2) }),
    sentence: (rule) => `${range(rule)} from ${subject(rule)}${rule.top ? ` in the top ${rule.top}` : ""}`,
    finding: has,
  },
  spacing: {
    title: "Spacing",
    first: (choices) => ({ ...everyValueOrOne(choices), window: 3, max: 2 }),
    sentence: (rule) =>
      `At most ${counted(rule.max ?? 1, "item")} from ${subject(rule)} in any ${rule.window} ranks in a row`,
    finding: (report) => `${has(report)} in one stretch`,
  },
  pin: {
    title: "Pinned item",
    first: freePin,
    sentence: (rule) => `${rule.id === undefined ? "No item yet" : quotedItem(rule.id)} stands at rank ${rule.rank}`,
    finding: ({ achieved }) => (achieved === null ? "it is left out" : `it is at rank ${achieved}`),
  },
  exclude: {
    title: "Exclusion",
    first: ({ ids, defined }) => (defined.length ? { groups: defined.slice(-1) } : { ids: ids.slice(0, 1) }),
    sentence({ groups, ids }) {
      const left = [...(groups ?? []).map(quotedGroup), ...(ids ?? []).map(quotedItem)];
      return `Leave out ${left.length ? listed(left) : "nothing yet"}`;
    },
    finding: ({ achieved }) => `there are ${counted(achieved, "such item")}`,
  },
  boost: {
    title: "Boost",
    first: ({ likely: [group], scores }) => ({
      ...(group && { group }),
      amount: Number(((scores.at(-1) - scores[0]) / 5 || 1).toPrecision(1)),
    }),
    sentence: ({ group, amount }) =>
      `${amount < 0 ? `Take ${number(-amount)} from` : `Add ${number(amount)} to`} each score in ${names(group ? [group] : [])}`,
  },
  max_loss: {
    title: "Limit on loss",
    first: () => ({ share: 0.05 }),
    sentence: ({ share }) =>
      `Give up at most ${percent(share)} of the utility for floors and boosts, beyond what the other rules cost`,
  },
};

export function sentence(rule) {
  const [first, last] = rule.ranks ?? [];
  const where = first === last ? `, at rank ${first}` : `, in ranks ${first} to ${last}`;
  return KINDS[rule.type].sentence(rule) + (rule.ranks ? where : "");
}

export const finding = (report) => KINDS[report.type].finding(report);

export const isMissed = (report) => !report.satisfied && !report.skipped;
