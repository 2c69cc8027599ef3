// A pasted request, made ready for the rule editor.

import { call, path } from "../shared/api.js";
import { inQuotes } from "../shared/format.js";
import { parse } from "../shared/json.js";
import { toDraft, withoutNulls } from "./draft.js";

const ABOUT_A_POLICY = ["name", "version", "first_version", "stored_at", "description", "report_by", "record"];

/** It goes to the server whole first: those errors say where the fault is, and what passes is well formed. */
export async function readOwnRequest(job, text) {
  const pasted = objectIn(text);
  const answer = await call(job, "rerank", pasted ? { ...pasted, dry_run: true } : text);
  let { policy, policy_version: version, ...request } = withoutNulls(pasted);
  let story = "These rules came from your request. What you change here changes its JSON too.";
  if (policy) {
    const { boosts } = answer.closest ?? answer; // with those that contracts give just now
    const stored = await call(job, path(["policies", policy], { version }));
    const fields = Object.entries(withoutNulls(stored)).filter(([name]) => !ABOUT_A_POLICY.includes(name));
    request = over(Object.fromEntries(fields), request, boosts);
    story = `Version ${stored.version} of the policy ${inQuotes(policy)} was copied in${boosts ? ", with the boosts now in force," : ""} so that you can edit it. The stored one is untouched.`;
  }
  const collection = request.collection ? await call(job, path(["collections", request.collection])) : null;
  return { story, draft: toDraft(request), collection };
}

function objectIn(text) {
  try {
    const value = parse(text.trim());
    return value?.constructor === Object || value?.candidates ? value : null;
  } catch {
    return null; // the server explains it better
  }
}

/** With a policy, a pin past the first page is for a later one. Without, that takes `shown`. */
const over = (policy, request, paced) => ({
  shown: [],
  ...policy,
  ...request,
  groups: { ...policy.groups, ...request.groups },
  constraints: [...(policy.constraints ?? []), ...(request.constraints ?? [])],
  boosts: { ...policy.boosts, ...request.boosts, ...paced },
});
