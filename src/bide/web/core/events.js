/** The presence's events, and the page's own: "offline", "online", "focus", "tick", and a screen's. */

import { eventsOf, Problem, request } from "./api.js";

const LONGEST_PAUSE = 3000;
/** The daemon sends a keep-alive every ten seconds, so a stream that is silent this long is dead. */
const LONGEST_SILENCE = 35_000;
const watchers = new Set();

/** Calls `react(type, data)` for as long as the element is on the page. A type also matches its `type_*`. */
export function watch(element, types, react) {
  watchers.add({ element, types, react });
}

export function announce(type, data = {}) {
  for (const watcher of [...watchers]) {
    if (!watcher.element.isConnected) watchers.delete(watcher);
    else if (watcher.types.some((one) => type === one || type.startsWith(`${one}_`)))
      watcher.react(type, data);
  }
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Follows the stream from after an event, through restarts, and misses nothing. */
export async function connect(lastId) {
  let failures = 0;
  let wasAway = false;
  let stream;
  // A browser allows six connections to a host, so tabs that are out of sight give theirs up.
  document.addEventListener("visibilitychange", () => document.hidden && stream?.abort());
  for (;;) {
    while (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    stream = new AbortController();
    const distrust = () => setTimeout(() => stream.abort(), LONGEST_SILENCE);
    let silence = distrust();
    try {
      const headers = { "Last-Event-ID": lastId };
      const response = await request("GET", "/v1/events", { headers, signal: stream.signal });
      if (wasAway) announce("online");
      failures = 0;
      for await (const event of eventsOf(response)) {
        clearTimeout(silence);
        silence = distrust();
        lastId = event.id ?? lastId;
        // After a gap in the events, every screen reads afresh, as it does after a restart.
        announce(event.type === "gap" ? "online" : event.type, event.data);
      }
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      // The presence was deleted from elsewhere.
      if (error.type === "not_found") return location.reload();
    }
    clearTimeout(silence);
    wasAway = true;
    if (document.hidden) continue;
    announce("offline");
    await pause(Math.min(400 * 2 ** failures++, LONGEST_PAUSE));
  }
}
