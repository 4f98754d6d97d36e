/** Beside the chat on a wide screen: what was just kept, and what is about to fade, run or be spent. */

import { api } from "../core/api.js";
import { moment } from "../core/format.js";
import { session } from "../core/session.js";
import { noteLink, timer } from "../memory/notes.js";
import { h } from "../ui/dom.js";
import { bar, meta } from "../ui/layout.js";
import { region } from "../ui/region.js";
import { brief, WALLET_EVENTS } from "../wallet/parts.js";
import { size } from "../wallet/spending.js";

const FEW = 3;

export function glance() {
  return h(
    "aside.glance",
    { "aria-label": "At a glance" },
    session.may("memory:read") && [
      notes("pinned", "Pinned", "What you mention twice, or ask it to remember, is pinned.", (note) =>
        noteLink(note.id, note.note),
      ),
      notes("fading", "About to fade", "Nothing is fading.", (note) => [
        noteLink(note.id, note.note),
        note.expires_at && timer(note),
      ]),
    ],
    session.may("talk") && region(() => api.get("/intents"), comingUp, { on: ["intent", "tick"] }),
    session.may("wallet:read") && region(readWallet, spent, { on: WALLET_EVENTS }),
  );
}

function part(title, place, ...content) {
  return h("section", h("h2", h("a", { href: `#/${place}` }, title)), content);
}

function list(items, draw, none) {
  return items.length
    ? h(
        "ul",
        items.map((item) => h("li", draw(item))),
      )
    : h("p.quiet", none);
}

function notes(tier, title, none, draw) {
  const load = () => api.get("/notes", { tier, limit: FEW });
  return region(load, (page) => part(title, `memory/${tier}`, list(page.notes, draw, none)), {
    on: ["memory", "undo"],
  });
}

function comingUp(intents) {
  const due = intents.filter((intent) => intent.status === "active" && intent.next_runs.length);
  const soonest = due.sort((one, other) => one.next_runs[0].localeCompare(other.next_runs[0])).slice(0, FEW);
  const line = (intent) => [h("p.clamped", { dir: "auto" }, intent.name), meta(moment(intent.next_runs[0]))];
  return part("Coming up", "intents", list(soonest, line, "Nothing is scheduled."));
}

async function readWallet() {
  return (await api.get("/presence/me")).wallet && api.get("/wallet");
}

function spent(wallet) {
  if (!wallet?.spending?.spent) return null;
  const { spent, cap } = wallet.spending;
  return part(
    "Spent in 24 hours",
    "wallet",
    bar(size(spent) / size(cap), "pinned"),
    meta(`${brief(spent)} of ${cap}`, wallet.holds > 0 && "With holds", wallet.frozen && "Frozen"),
  );
}
