/** Requests to the daemon. Every failure is thrown as a `Problem`. */

import { session } from "./session.js";

export class Problem extends Error {
  constructor({ type = "invalid_request", detail, fix = "", value }) {
    super(detail);
    Object.assign(this, { type, detail, fix, value });
  }
}

const unreachable = () =>
  new Problem({
    type: "unavailable",
    detail: "The daemon does not answer.",
    fix: "`bide status` checks on it.",
  });

/** A tag for templates, which makes each value one segment of a path. */
export function path(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map((value) => encodeURIComponent(value.toWellFormed())));
}

/** For the header that makes a repeated request happen once. */
export function randomKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** The response, if it is a success. A `body` that is not a file is sent as JSON. */
export async function request(method, url, { body, query = {}, headers = {}, signal, secret } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const json = body !== undefined && !(body instanceof Blob);
  const key = secret ?? session.secret;
  const response = await fetch(given.length ? `${url}?${new URLSearchParams(given)}` : url, {
    method,
    signal,
    cache: "no-store",
    credentials: "same-origin",
    body: json ? JSON.stringify(body) : body,
    headers: {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(session.chosen && { "Bide-Presence": session.chosen }),
      ...(json && { "Content-Type": "application/json" }),
      ...headers,
    },
  }).catch(lost);
  if (response.ok) return response;
  if (response.headers.get("Content-Type") !== "application/problem+json") throw unreachable();
  const problem = new Problem(await response.json().catch(lost));
  // Another tab may have signed in anew meanwhile.
  const signedOut = problem.type === "auth" && secret === undefined && key === session.secret;
  if (signedOut) session.end("This browser is no longer signed in.");
  throw problem;
}

function lost() {
  throw unreachable();
}

async function call(method, route, options) {
  const response = await request(method, `/v1${route}`, options);
  const text = await response.text().catch(lost);
  return text ? JSON.parse(text) : null;
}

export const api = {
  get: (route, query) => call("GET", route, { query }),
  post: (route, body, options) => call("POST", route, { body, ...options }),
  put: (route, body) => call("PUT", route, { body }),
  patch: (route, body) => call("PATCH", route, { body }),
  delete: (route, query) => call("DELETE", route, { query }),
};

/** Reads something for a form. Its `save` is refused if that has been changed elsewhere since. */
export async function forEditing(route) {
  const response = await request("GET", `/v1${route}`);
  let version = response.headers.get("ETag");
  const save = async (method, target, body) => {
    const saved = await request(method, `/v1${target}`, { body, headers: { "If-Match": version } });
    version = saved.headers.get("ETag") ?? version;
    return saved.json().catch(lost);
  };
  return { value: await response.json().catch(lost), save };
}

/** Gives a `post` for one form. If an answer is lost and the same is sent again, it still happens once. */
export function postingOnce() {
  const unanswered = new Map();
  return async (route, body) => {
    const same = JSON.stringify([route, body]);
    if (!unanswered.has(same)) unanswered.set(same, randomKey());
    try {
      const answer = await api.post(route, body, { headers: { "Idempotency-Key": unanswered.get(same) } });
      unanswered.delete(same);
      return answer;
    } catch (error) {
      if (error.type !== "unavailable") unanswered.delete(same);
      throw error;
    }
  };
}

/** The server-sent events of a response, as `{type, data, id}`. A keep-alive is "quiet", and `error` is thrown. */
export async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read().catch(lost)).done;) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: ?(.*)/s, 2)));
      const data = JSON.parse(fields.data ?? "{}");
      if (fields.event === "error") throw new Problem(data);
      yield { type: fields.event ?? "quiet", data, id: fields.id };
    }
  }
}

/** Calls a route that streams, hands each event to `onEvent`, and returns the data of `done`. */
export async function follow(method, route, options, onEvent) {
  let result;
  for await (const { type, data } of eventsOf(await request(method, `/v1${route}`, options))) {
    if (type === "done") result = data;
    else onEvent(type, data);
  }
  return result ?? lost();
}

/** Saves a response as a file. It is never shown, so a page or a picture in it cannot run. */
export async function download(route, query, name) {
  const response = await request("GET", `/v1${route}`, { query });
  save(await response.blob().catch(lost), name);
}

export function save(content, name) {
  const file = new Blob([content], { type: "application/octet-stream" });
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
