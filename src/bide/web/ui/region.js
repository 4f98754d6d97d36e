import { Problem } from "../core/api.js";
import { watch } from "../core/events.js";
import { now } from "../core/format.js";
import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { problemNotice } from "./notices.js";

/** Runs `work` now, or once more after the run in progress, however many calls came meanwhile. */
export function coalesced(work) {
  let running = null;
  let next = null;
  const run = () => {
    if (running) {
      const again = () => {
        next = null;
        return run();
      };
      return (next ??= running.then(again, again));
    }
    return (running = work().finally(() => (running = null)));
  };
  return run;
}

/**
 * An element that shows `draw(await load())`, and has `refresh()` and the promise `loaded`.
 *
 * It refreshes itself after the events named in `on`, when the daemon is back, and when the window gets the
 * focus, since a forgotten note sends no event. Without `on` it is drawn once, so that a form
 * in it keeps what was typed.
 */
export function region(load, draw, { on } = {}) {
  const element = h(".region", { "aria-busy": true });
  /** The value that is shown, as JSON. Drawing it again would only cost the owner a click or a selection. */
  let drawn = null;
  let timer = null;

  element.refresh = coalesced(async () => {
    try {
      const value = await load();
      // At midnight, "Tomorrow" becomes "Today".
      const latest = JSON.stringify([value, new Date(now()).getDate()]);
      if (latest !== drawn) fill(element, draw(value));
      drawn = latest;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      // The banner says that the daemon is away, and what was shown is better than nothing.
      if (drawn && error.type === "unavailable") return;
      drawn = null;
      fill(element, problemNotice(error, button("Try again", element.refresh, { kind: "small" })));
    } finally {
      element.ariaBusy = null;
    }
  });

  watch(element, [...(on ?? []), "online", "focus"], () => {
    if (drawn && !on) return;
    // Events come in bursts.
    timer ??= setTimeout(() => {
      timer = null;
      element.refresh();
    }, 120);
  });
  element.loaded = element.refresh();
  return element;
}
