// A pasted request, made ready for the rule editor.

import { call } from "../shared/api.js";
import { parse } from "../shared/json.js";

/** The text goes to the server as it is first: its errors say where the fault is, and what passes is well formed. */
export async function readOwnRequest(job, text) {
  await call(job, "rerank", text);
  let { policy, policy_version: version, ...request } = withoutNulls(parse(text.trim()));
  let story = "These rules came from your request.";
  if (policy) {
    const path = `policies/${encodeURIComponent(policy)}${version ? `?version=${version}` : ""}`;
    const { name, version: read, first_version: _, ...fields } = await call(job, path);
    request = over(withoutNulls(fields), request);
    story = `Version ${read} of the policy “${name}” was copied in so that you can edit it. The stored one is untouched.`;
  }
  request.constraints ??= [];
  const collection = request.collection && (await call(job, `collections/${encodeURIComponent(request.collection)}`));
  return { story, request, collection };
}

const withoutNulls = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));

/** With a policy, a pin past the first page is for a later one. Without, that takes `shown`. */
const over = (policy, request) => ({
  shown: [],
  ...policy,
  ...request,
  groups: { ...policy.groups, ...request.groups },
  constraints: [...(policy.constraints ?? []), ...(request.constraints ?? [])],
});
