// Asks for a draft's list, and for the list with no rules, against which the page measures everything.
// The server's own `before` will not do for that, as it has the pins and exclusions in place.

import { call } from "../shared/api.js";
import { asJson } from "../shared/json.js";
import { groupsNamedBy, isConstraint, toRequest } from "./draft.js";
import { faultsOf } from "./faults.js";
import { ruleName } from "./names.js";

const MOST_STORED_GROUPS = 20;
const ONLOOKER = "Groups shown on the page";

let plain = null; // { body, answer }

/**
 * A copy of the draft as it stands. Each of its `rules` has its `name` on the page, and a `fault` if it is set aside.
 * `lens` is the attribute whose groups are shown even if no rule names them.
 */
export function questionOf(draft, choices, lens) {
  const faults = faultsOf(draft);
  const rules = structuredClone(draft.rules).map((rule, place) => ({ ...rule, name: ruleName(place) }));
  const applied = rules.filter((_, place) => !faults[place]);
  const request = toRequest({ fields: draft.fields, rules: applied, groups: structuredClone(draft.groups) });
  const named = { groups: applied.flatMap(groupsNamedBy), attributes: applied.flatMap((rule) => rule.by ?? []) };
  const unnamed = {
    groups: choices.stored.slice(0, MOST_STORED_GROUPS).filter((name) => !named.groups.includes(name)),
    attributes: lens && !named.attributes.includes(lens) ? [lens] : [],
  };
  const { boosts, max_loss, ...unruled } = request;
  return {
    rules: rules.map((rule, place) => ({ ...rule, fault: faults[place] })),
    request,
    withRules: {
      ...request,
      constraints: [...request.constraints, ...onlookers(unnamed, { groups: Object.keys(boosts ?? {}) })],
    },
    withoutRules: { ...unruled, constraints: onlookers(named, unnamed) },
    lens: unnamed.attributes[0], // if only the page asks about it
    choices,
  };
}

/** An answer describes only the groups that a rule names. A cap of 100% names them and asks for nothing. */
function onlookers(...wanted) {
  const [groups, attributes] = ["groups", "attributes"].map((kind) => wanted.flatMap((each) => each[kind] ?? []));
  const subjects = [...new Set(attributes)].map((by) => ({ by }));
  if (groups.length) subjects.push({ groups: [...new Set(groups)] });
  return subjects.map((subject) => ({ type: "max_exposure", name: ONLOOKER, alpha: 1, ...subject }));
}

export async function ask(job, { withRules, withoutRules, rules }) {
  const explained = (request) => asJson({ ...request, explain: true, dry_run: true });
  try {
    const answer = await call(job, "rerank", explained(withRules));
    const body = explained(withoutRules);
    if (body !== plain?.body) plain = { body, answer: await call(job, "rerank", body) };
    return { answer, plain: plain.answer };
  } catch (error) {
    const sent = rules.filter((rule) => !rule.fault && isConstraint(rule));
    error.message = error.message.replace(/constraints\[(\d+)\]/g, (field, place) => sent[place]?.name ?? field);
    throw error;
  }
}
