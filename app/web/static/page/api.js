// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, currentKey } from "./key.js";

const UNREACHABLE = 0;
const PASSING = [UNREACHABLE, 429, 502, 503, 504];

class ServiceError extends Error {
  constructor(status, { detail, suggestions = [] }) {
    super(detail);
    /** The reading options that may settle it, each as `{ option }`. */
    this.suggestions = suggestions;
    /** Whether the same request may succeed in a moment. */
    this.passing = PASSING.includes(status);
    this.status = status;
  }
}

export const get = async (path, signal) => parse(await request(path, { signal }), signal);
export const post = async (path, options = {}) =>
  parse(await request(path, { method: "POST", ...options }), options.signal);
export const erase = (path) => request(path, { method: "DELETE" });

/** The answer as a Blob. `onProgress` hears what fraction of `body` has been sent. */
export async function request(path, options = {}) {
  for (;;) {
    const key = currentKey();
    const { status, response } = await send(path, key, options);
    if (status >= 200 && status < 300) return response;
    if (status !== 401)
      throw new ServiceError(status, await problemOf(status, response, options.body));
    if (key === currentKey() || !currentKey()) await askForKey();
  }
}

// XMLHttpRequest, since fetch does not tell how an upload is getting on.
function send(path, key, { method = "GET", body, signal, onProgress }) {
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    const abort = () => call.abort();
    call.open(method, path);
    call.responseType = "blob";
    if (key) call.setRequestHeader("Authorization", `Bearer ${key}`);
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

async function parse(blob, signal) {
  const text = await blob.text();
  signal?.throwIfAborted();
  return JSON.parse(text);
}

/** The service's problem, or one in its shape where the service sent none. */
async function problemOf(status, blob, body) {
  if (status === UNREACHABLE) {
    const detail = await unreadableFile(body);
    return { detail: detail ?? "The service does not answer. Check that it is running." };
  }
  if (blob?.type === "application/problem+json") return parse(blob);
  return { detail: `The service, or a proxy in front of it, answered with status ${status}.` };
}

/** A browser reports a file that it cannot send as it does a service that is down. */
async function unreadableFile(body) {
  for (const part of body?.values() ?? []) {
    try {
      if (part instanceof File) await part.slice(0, 1).arrayBuffer();
    } catch {
      return `${part.name} cannot be read. If it has changed since you chose it, choose it again. If it is a folder, remove it and choose its files.`;
    }
  }
  return null;
}
