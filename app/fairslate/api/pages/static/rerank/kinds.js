// Each kind of constraint: its name, a sensible first setting, and the rule and its report in plain words.

import { counted, listed, measured, percent } from "../shared/format.js";
import { groupName } from "./names.js";

const names = (groups) => (groups.length ? listed(groups.map((name) => `“${groupName(name)}”`)) : "no group yet");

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

const gets = (report) =>
  report.group ? `${groupName(report.group)} gets ${measured(report.achieved)}` : "no such item";

const has = (report) =>
  report.group ? `${groupName(report.group)} has ${counted(report.achieved, "item")}` : "no such item";

export const KINDS = {
  ME: {
    title: "Minimum share",
    first: ({ groups }) => ({ groups: groups.slice(-1), alpha: 0.1 }),
    sentence: (rule) => `At least ${percent(rule.alpha)} of exposure for ${subject(rule)}`,
    finding: gets,
  },
  RE: {
    title: "Relative share",
    first: ({ groups }) => ({ protected: groups.slice(-1), non_protected: groups.slice(0, 1), alpha: 0.3 }),
    sentence: (rule) =>
      `At least ${percent(rule.alpha)} as much exposure for ${names(rule.protected)} as for ${names(rule.non_protected)}`,
    finding: ({ group, non_protected: other, achieved }) =>
      achieved === null
        ? `nothing for ${groupName(other)}`
        : `${measured(achieved)} as much for ${groupName(group)} as for ${groupName(other)}`,
  },
  max_exposure: {
    title: "Maximum share",
    first: (choices) => ({ ...everyValueOrOne(choices), alpha: 0.6 }),
    sentence: (rule) => `At most ${percent(rule.alpha)} of exposure for ${subject(rule)}`,
    finding: gets,
  },
  count: {
    title: "Number of items",
    first: (choices, k) => ({ ...everyValueOrOne(choices), max: Math.ceil(k / 2) }),
    sentence: (rule) => `${range(rule)} from ${subject(rule)}${rule.top ? ` in the top ${rule.top}` : ""}`,
    finding: has,
  },
  spacing: {
    title: "Spacing",
    first: (choices) => ({ ...everyValueOrOne(choices), window: 3, max: 2 }),
    sentence: (rule) =>
      `At most ${counted(rule.max ?? 1, "item")} from ${subject(rule)} in any ${rule.window} ranks in a row`,
    finding: (report) => (report.group ? `${has(report)} in one stretch` : has(report)),
  },
  pin: {
    title: "Pinned item",
    first: ({ ids }) => ({ id: ids.at(-1), rank: 1 }),
    sentence: (rule) => `“${rule.id}” stands at rank ${rule.rank}`,
    finding: ({ achieved }) => (achieved === null ? "it is not in the list" : `it is at rank ${achieved}`),
  },
  exclude: {
    title: "Exclusion",
    first: ({ ids }) => ({ ids: ids.slice(0, 1) }),
    sentence({ groups, ids }) {
      const left = [...(groups ?? []).map(groupName), ...(ids ?? []).map((id) => `“${id}”`)];
      return `Leave out ${left.length ? listed(left) : "nothing yet"}`;
    },
    finding: ({ achieved }) => `${counted(achieved, "such item")} in the list`,
  },
};

export const sentence = (rule) => KINDS[rule.type].sentence(rule);

export const finding = (report) => KINDS[report.type].finding(report);

export const isMissed = (report) => !report.satisfied && !report.skipped;

export const lacksGroups = (rule) =>
  rule.type !== "exclude" && [rule.groups, rule.protected, rule.non_protected].some((groups) => groups?.length === 0);

/** The name under which a rule is sent, and by which reports, conflicts and the frontier lead back to it. */
export const ruleName = (place) => `Rule ${place + 1}`;
