/** What the wallet's views share. */

import { announce } from "../core/events.js";
import { capitalised, inert } from "../core/format.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/notices.js";
import { worded } from "../ui/words.js";

export const WALLET_EVENTS = ["wallet", "tx", "needs_confirm", "hold_closed"];
export const NETWORKS = { "base-sepolia": "Base Sepolia", devnet: "Devnet", base: "Base" };

export const SOURCES = {
  // Not "you": any key that may spend can make one.
  request: "A direct request",
  model: "The model proposed it",
  intent: "From an intent",
  owner: "By you, outside the policy",
};

/** Always whole: a look-alike address differs in the middle. Copying it gives no spaces. */
export function address(text) {
  return h(
    "code.address",
    { dir: "ltr" },
    text.match(/^0x|.{1,4}/g).map((group) => h("span", group)),
  );
}

/** For a balance or a fee, never for what is to be approved. Digits past the sixth are cut, not rounded. */
export function brief(amount) {
  return amount.replace(/^(\d+\.\d{6})\d+/, "$1…");
}

/** A payment's action, without the address that is shown beside it. */
export function headline({ summary, to }) {
  return capitalised(inert(to ? summary.replace(` (${to})`, "") : summary));
}

/** Tells how an action ended. */
export function report({ text }) {
  announce("wallet");
  toast(h("p.verbatim", worded(text)));
}
