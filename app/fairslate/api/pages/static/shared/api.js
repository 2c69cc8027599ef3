// Calls to the public API. A call waits out a missing key and a busy server, and throws for any other failure.

import { asJson, parse } from "./json.js";
import { anotherKey, currentKey } from "./key.js";

/** Relative to this file, so that the page also works behind a path prefix. */
export const SERVER = new URL("../..", import.meta.url).href;

/** A failure that a person can do something about. `canRetry` says that the same request may succeed later. */
export class Problem extends Error {
  constructor(title, detail, canRetry = false) {
    super(detail);
    Object.assign(this, { title, canRetry });
  }
}

/**
 * GET, or POST when there is a body (a value, or JSON text). The 409 that says "no such list" is an answer too.
 * `job` has the `signal` that cancels the call, and `waiting(title, detail)` to say why it is held up.
 */
export async function call(job, path, body) {
  const text = typeof body === "object" ? asJson(body) : body;
  for (;;) {
    const key = currentKey();
    const { response, answer } = await send(path, text, key, job.signal);
    if (response.status === 401) {
      job.waiting("Waiting for the key", "Enter it at the top of the page.");
      await anotherKey(key);
    } else if (response.status === 503) {
      const reason = answer?.code === "starting" ? "The server is starting" : "The server is busy";
      job.waiting(reason, "This page keeps trying, and will fill in by itself.");
      await pause(Number(response.headers.get("Retry-After")) || 1);
    } else if (!answer) {
      throw new Problem("That answer did not come from fairslate", `Its status was ${response.status}.`, true);
    } else if (response.ok || response.status === 409) {
      return answer;
    } else if (response.status < 500) {
      throw new Problem("The server refused this request", answer.detail);
    } else {
      throw new Problem("The server failed", answer.detail, true);
    }
  }
}

async function send(path, body, key, signal) {
  const headers = body === undefined ? {} : { "Content-Type": "application/json" };
  // A header takes bytes, and the server compares the key's UTF-8.
  if (key) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
  try {
    const response = await fetch(SERVER + path, { method: body === undefined ? "GET" : "POST", headers, body, signal });
    const isJson = /^application\/(problem\+)?json/.test(response.headers.get("Content-Type"));
    return { response, answer: isJson ? parse(await response.text()) : null };
  } catch {
    throw new Problem("The server cannot be reached", "Check that it is still running.", true);
  }
}

const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
