// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, currentKey } from "./key.js";
import { forPeople } from "./wording.js";

const UNREACHABLE = 0;
const PASSING = [UNREACHABLE, 429, 502, 503, 504];

class ServiceError extends Error {
  constructor(status, { detail, suggestions = [], job_id }) {
    super(forPeople(detail));
    /** The reading options that may settle it, each as `{ option, file, values }`. */
    this.suggestions = suggestions;
    /** Whether the same request may succeed in a moment. */
    this.passing = PASSING.includes(status);
    this.status = status;
    /** The job that is working out the answer. */
    this.jobId = job_id;
  }
}

export const get = async (path, signal) => parse(await request(path, { signal }), signal);
export const post = async (path, options = {}) =>
  parse(await request(path, { method: "POST", ...options }), options.signal);
export const erase = (path) => request(path, { method: "DELETE" });

/** For a page that is closing, and will hear no answer. */
export function eraseOnClosing(path) {
  fetch(path, { method: "DELETE", headers: authorization(), keepalive: true }).catch(() => {});
}

/** It is sent by `fetch`, which alone can finish a request after the page has closed. */
export async function patch(path, changes) {
  const headers = { ...authorization(), "Content-Type": "application/json" };
  const options = { method: "PATCH", headers, body: JSON.stringify(changes), keepalive: true };
  const answer = await fetch(path, options).catch(() => null);
  return parse(await accepted(answer?.status ?? UNREACHABLE, await answer?.blob()));
}

/** For a `catch`, where it does no harm that something has been deleted. */
export function unlessGone(error) {
  if (error.status !== 404) throw error;
}

/**
 * Starts a job from a FormData or an object, or at `groups` a group, and opens it. The same request
 * again gives the same job, in case an answer is lost.
 */
export function jobStarter(signal, path = "jobs") {
  const keys = new Map();
  return async (given) => {
    const isForm = given instanceof FormData;
    const text = JSON.stringify(isForm ? [...given] : given);
    if (!keys.has(text)) keys.set(text, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    const headers = { "Idempotency-Key": keys.get(text), ...(!isForm && { "Content-Type": "application/json" }) };
    const { id } = await post(path, { body: isForm ? given : text, headers, signal });
    location.hash = `/${path === "groups" ? "groups" : "jobs"}/${id}`;
  };
}

/** The answer as a Blob. `onProgress` hears what fraction of `body` has been sent. */
export async function request(path, options = {}) {
  const { status, response } = await send(path, options);
  return accepted(status, response);
}

const authorization = () => (currentKey() ? { Authorization: `Bearer ${currentKey()}` } : {});

async function accepted(status, response) {
  if (status >= 200 && status < 300) return response;
  if (status !== 401) throw new ServiceError(status, await problemOf(status, response));
  askForKey();
  return new Promise(() => {}); // the page loads again once it has a key
}

// XMLHttpRequest, since fetch does not tell how an upload is getting on.
function send(path, { method = "GET", body, headers = {}, signal, onProgress }) {
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    const abort = () => call.abort();
    call.open(method, path);
    call.responseType = "blob";
    for (const header of Object.entries({ ...authorization(), ...headers })) call.setRequestHeader(...header);
    if (onProgress) call.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    call.onloadend = () => {
      signal?.removeEventListener("abort", abort);
      if (signal?.aborted) reject(signal.reason);
      else resolve(call);
    };
    signal?.addEventListener("abort", abort);
    call.send(body);
  });
}

export async function parse(blob, signal) {
  const text = await blob.text();
  signal?.throwIfAborted();
  return JSON.parse(text);
}

/** The service's problem, or one in its shape where the service sent none. */
async function problemOf(status, blob) {
  if (status === UNREACHABLE) return { detail: "The service does not answer. Check that it is running." };
  if (blob?.type === "application/problem+json") return parse(blob);
  return { detail: `The service, or a proxy in front of it, answered with status ${status}.` };
}
