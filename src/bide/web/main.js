import { api, Problem } from "./core/api.js";
import { connect } from "./core/events.js";
import { setDaemonTime } from "./core/format.js";
import { session } from "./core/session.js";
import { door, useLink } from "./shell/door.js";
import { frame } from "./shell/frame.js";
import { raising } from "./shell/raising.js";
import { applyTheme } from "./shell/theme.js";
import { button } from "./ui/controls.js";
import { h } from "./ui/dom.js";
import { problemNotice } from "./ui/notices.js";

async function firstScreen() {
  const refusal = await useLink();
  if (!session.secret) return door(refusal);
  const { now, operator, scopes } = await api.get("/sign-ins/current");
  setDaemonTime(now);
  Object.assign(session, { operator, scopes });
  if (operator) {
    session.presences = await api.get("/presences");
    if (!session.presences.length) return raising();
    // A sign-in link gives a name.
    const last = session.presences.find(({ id, name }) => [id, name].includes(session.lastChosen));
    session.chosen = session.lastChosen = (last ?? session.presences[0]).id;
  }
  session.me = await api.get("/presence/me");
  connect(session.me.last_event);
  return frame();
}

async function start() {
  const app = document.getElementById("app");
  try {
    app.replaceChildren(await firstScreen());
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const again = button("Try again", () => location.reload());
    app.replaceChildren(h("main.door", problemNotice(error), again));
  }
  app.querySelector("[autofocus]")?.focus();
}

applyTheme();
document.getElementById("toasts").showPopover();
// The second click of a double click would repeat the action, or land on whichever button has taken its place.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
// A link that is opened in this tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", () => location.hash.startsWith("#code=") && location.reload());
start();
