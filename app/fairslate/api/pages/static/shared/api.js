// Calls to the public API. A call waits out a missing key and a busy server, and throws for any other failure.

import { asJson, parse } from "./json.js";
import { anotherKey, currentKey } from "./key.js";

/** Relative to this file, so that the page also works behind a path prefix. */
export const SERVER = new URL("../..", import.meta.url).href;

export const LEAVE_OUT = -1e300; // the boost that keeps a group out of the list

/** A failure that a person can do something about. `canRetry` says that the same request may succeed later. */
export class Problem extends Error {
  constructor(title, detail, canRetry = false, status = null) {
    super(detail);
    Object.assign(this, { title, canRetry, status });
  }
}

/** A path from its segments, and a query from the parameters that have a value. A list repeats its parameter. */
export function path(segments, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each]));
  return segments.map(encodeURIComponent).join("/") + (pairs.length ? `?${new URLSearchParams(pairs)}` : "");
}

/**
 * GET, or POST when there is a body (a value, or JSON text). The 409 that says "no such list" is an answer too.
 * `job` has the `signal` that cancels the call, `sending()`, and `waiting(title, detail)` to say why it is held up.
 */
export async function call(job, target, body, { method = body === undefined ? "GET" : "POST", headers } = {}) {
  const text = typeof body === "object" ? asJson(body) : body;
  const isWrite = method === "PUT" || method === "DELETE";
  for (;;) {
    const key = currentKey();
    job.sending();
    const { response, answer } = await send(target, { method, headers, body: text, signal: job.signal }, key);
    const isForbidden = response.status === 403 && isWrite && key; // it may be the key that only reads
    if (response.status === 401 || isForbidden) {
      job.waiting("Waiting for the key", isForbidden ? `The server says: ${answer?.detail}.` : "Enter it above.");
      await anotherKey(key, isWrite, job.signal);
    } else if (response.status === 503) {
      const reason = answer?.code === "starting" ? "The server is starting" : "The server is busy";
      job.waiting(reason, "This page keeps trying, and will fill in by itself.");
      await pause(Number(response.headers.get("Retry-After")) || 1);
    } else if (!answer && response.status !== 204) {
      throw new Problem("That answer did not come from fairslate", `Its status was ${response.status}.`, true);
    } else if (response.ok || (response.status === 409 && method === "POST")) {
      return answer;
    } else if (response.status < 500) {
      throw new Problem("The server refused this request", answer.detail, false, response.status);
    } else {
      throw new Problem("The server failed", answer.detail, true);
    }
  }
}

async function send(target, options, key) {
  const headers = { ...options.headers };
  if (options.body !== undefined) headers["Content-Type"] = "application/json";
  // A header takes bytes, and the server compares the key's UTF-8.
  if (key) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
  try {
    const response = await fetch(SERVER + target, { ...options, headers, cache: "no-store" });
    return { response, answer: await contentOf(response) };
  } catch {
    throw new Problem("The server cannot be reached", "Check that it is still running.", true);
  }
}

/** JSON as a value, CSV as a file, and null for anything else. */
async function contentOf(response) {
  const type = response.headers.get("Content-Type");
  if (response.status !== 204 && /^application\/(problem\+)?json/.test(type)) return parse(await response.text());
  return /^text\/csv/.test(type) ? response.blob() : null;
}

const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
