/** Actions that wait for the owner's answer. */

import { api, path } from "../core/api.js";
import { announce } from "../core/events.js";
import { counted, inert, now } from "../core/format.js";
import { session } from "../core/session.js";
import { button } from "../ui/controls.js";
import { arrange, h, icon, worded } from "../ui/dom.js";
import { facts } from "../ui/layout.js";
import { toast } from "../ui/notices.js";
import { region } from "../ui/region.js";
import { address, headline, report, SOURCES, WALLET_EVENTS } from "./parts.js";

/** How long after the cards have moved an approval is ignored, since it may have been aimed at another. */
const SETTLING = 700;

async function openHolds() {
  const { wallet } = await api.get("/presence/me");
  return wallet?.holds ? api.get("/confirm") : [];
}

export function holdCount() {
  const load = () => api.get("/presence/me");
  const draw = ({ wallet }) =>
    wallet?.holds > 0 &&
    h("span.pip", { role: "img", "aria-label": `${counted(wallet.holds, "hold")} waiting` }, wallet.holds);
  return region(load, draw, { on: WALLET_EVENTS });
}

/** Those that are `wanted`, or all. */
export function holdCards(wanted = () => true) {
  const list = h(".holds");
  let cards = new Map();
  let movedAt = 0;
  const settled = () => performance.now() - movedAt > SETTLING;

  function draw(holds) {
    const before = [...cards.keys()];
    cards = new Map(holds.map((hold) => [hold.id, cards.get(hold.id) ?? card(hold, settled)]));
    if (before.length && String(before) !== String([...cards.keys()])) movedAt = performance.now();
    arrange(list, [...cards.values()]);
    return holds.length > 0 && list;
  }
  return region(async () => (await openHolds()).filter(wanted), draw, { on: WALLET_EVENTS });
}

function card(hold, settled) {
  async function answer(approve) {
    if (approve && !settled()) return;
    try {
      const outcome = await api.post(path`/confirm/${hold.id}`, { approve });
      if (!approve) toast("Denied. Nothing was done.");
      else if (outcome.status === "done") toast("Approved, and done.");
      else report(outcome);
    } finally {
      announce("wallet");
    }
  }
  return h(
    "section.hold.stack",
    { role: "group", "aria-label": `Hold: ${headline(hold)}` },
    h("header", icon("hand"), h("strong", "Waiting for your answer"), countdown(hold.expires_at)),
    h("p.hold-action", headline(hold)),
    facts({
      To: hold.to && [hold.to_name && h("p", inert(hold.to_name)), address(hold.to)],
      Amount: hold.amount && [
        h("p", inert(hold.amount)),
        hold.token && h("p.contract", "Token contract ", address(hold.token)),
      ],

      Rule: [hold.rule && h("code", hold.rule), " ", worded(inert(hold.reason ?? ""))],
      Origin: SOURCES[hold.source],
      [hold.source === "model" ? "The model says" : "For"]: hold.purpose && inert(hold.purpose),
    }),
    session.may("wallet:confirm") &&
      h(
        ".actions",
        button("Approve", () => answer(true), { kind: "primary", key: `approve ${hold.id}` }),
        button("Deny", () => answer(false), { key: `deny ${hold.id}` }),
      ),
  );
}

function countdown(stamp) {
  const element = h("time.countdown", {
    datetime: stamp,
    role: "timer",
    title: "With no answer by then, it is denied",
  });
  const tick = () => {
    const seconds = Math.ceil((Date.parse(stamp) - now()) / 1000);
    const two = (value) => String(Math.floor(value)).padStart(2, "0");
    const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}:` : "";
    element.textContent =
      seconds > 0 ? `${hours}${two((seconds / 60) % 60)}:${two(seconds % 60)} left` : "Expired";
    if (seconds > 0) setTimeout(() => element.isConnected && tick(), 1000);
  };
  tick();
  return element;
}
