// Rules that cannot be sent as they stand. An edit passes through such states, so they are set aside and named.

import { isConstraint } from "./draft.js";
import { ruleName } from "./names.js";

/** For each rule, why it cannot be applied, or nothing. Of two that clash, the later one is at fault. */
export function faultsOf({ rules, fields }) {
  const faults = [];
  for (const rule of rules) {
    const rival = (test) => {
      const place = faults.findIndex((fault, at) => !fault && rules[at].type === rule.type && test(rules[at]));
      return place >= 0 && ruleName(place);
    };
    faults.push(ownFault(rule, fields) || clash(rule, rival));
  }
  return faults;
}

function ownFault(rule, { k, shown }) {
  const [first, last] = rule.ranks ?? [];
  if (rule.type === "exclude") {
    if (!rule.groups?.length && !rule.ids?.length) return "It needs a group or an item.";
  } else if (isConstraint(rule)) {
    if ([rule.groups, rule.protected, rule.non_protected].some((list) => list?.length === 0))
      return "It needs a group.";
  } else if (rule.type === "boost" && !rule.group) return "It needs a group.";

  if (rule.type === "pin" && rule.id === undefined) return "It needs an item.";
  if (rule.type === "pin" && rule.rank > k && !shown) return `The list ends at rank ${k}.`;
  if (rule.type === "count" && (rule.min ?? rule.max) === undefined) return "It needs “at least” or “at most”.";
  if (rule.min > rule.max) return `“At least” ${rule.min} is more than “at most” ${rule.max}.`;
  if (first > last) return `Its first rank, ${first}, comes after its last, ${last}.`;
  if (first > k) return `The list ends at rank ${k}.`;
}

function clash(rule, rival) {
  let name;
  if (rule.type === "pin") {
    const isSame = (other) => String(other.id) === String(rule.id);
    if ((name = rival((other) => other.rank === rule.rank && !isSame(other))))
      return `${name} already pins another item to rank ${rule.rank}.`;
    if ((name = rival((other) => other.rank !== rule.rank && isSame(other))))
      return `${name} already pins this item to another rank.`;
  }
  if (rule.type === "boost" && (name = rival((other) => other.group === rule.group)))
    return `${name} already boosts this group.`;
  if (rule.type === "max_loss" && (name = rival(() => true))) return `${name} already limits the loss.`;
}
