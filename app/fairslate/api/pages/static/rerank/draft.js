// A request as the editor holds it. Constraints, boosts and the limit on loss are one list of `rules`, the group
// definitions are a list of `groups`, and `fields` has the rest.

import { LEAVE_OUT } from "../shared/api.js";

const BOOST = "boost";
const LOSS = "max_loss";

export const isConstraint = (rule) => rule.type !== BOOST && rule.type !== LOSS;

export function toDraft({ constraints, boosts, max_loss: share, groups, ...fields }) {
  const rules = [
    ...(constraints ?? []).map(withoutNulls),
    ...Object.entries(boosts ?? {}).map(([group, amount]) =>
      amount <= LEAVE_OUT ? { type: "exclude", groups: [group] } : { type: BOOST, group, amount },
    ),
    ...(share == null ? [] : [{ type: LOSS, share }]),
  ];
  const defined = Object.entries(groups ?? {}).map(([name, definition]) => ({ name, ...withoutNulls(definition) }));
  return { fields, ...structuredClone({ rules, groups: defined }) };
}

export function toRequest({ fields: { candidates, ...fields }, rules, groups }) {
  const boosts = rules.filter((rule) => rule.type === BOOST).map(({ group, amount }) => [group, amount]);
  const loss = rules.find((rule) => rule.type === LOSS);
  return {
    ...fields,
    ...(groups.length > 0 && { groups: Object.fromEntries(groups.map(({ name, ...rest }) => [name, rest])) }),
    constraints: rules.filter(isConstraint),
    ...(boosts.length > 0 && { boosts: Object.fromEntries(boosts) }),
    ...(loss && { max_loss: loss.share }),
    candidates,
  };
}

export const withoutNulls = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));

const NAMING_FIELDS = ["groups", "protected", "non_protected", "group", "not", "any", "all"];

export const groupsNamedBy = (rule) => NAMING_FIELDS.flatMap((field) => rule[field] ?? []);

/** The rules and the other definitions follow. */
export function renameGroup({ rules, groups }, group, name) {
  const renamed = (each) => (each === group.name ? name : each);
  for (const user of [...rules, ...groups]) {
    for (const field of NAMING_FIELDS.filter((field) => field in user)) {
      user[field] = Array.isArray(user[field]) ? user[field].map(renamed) : renamed(user[field]);
    }
  }
  group.name = name;
}
