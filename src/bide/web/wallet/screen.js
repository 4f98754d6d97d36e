import { api } from "../core/api.js";

import { session } from "../core/session.js";
import { holdCards, isPayment } from "../holds/cards.js";
import { field, form, input, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { screen } from "../ui/layout.js";
import { empty } from "../ui/notices.js";
import { region } from "../ui/region.js";
import { custody } from "./custody.js";
import { funds } from "./funds.js";
import { ledger } from "./ledger.js";
import { NETWORKS, WALLET_EVENTS } from "./parts.js";
import { policyCard } from "./policy.js";
import { spending } from "./spending.js";

const MONEY = {
  "base-sepolia": "test money",
  devnet: "test money on this machine, from bide devnet",
  base: "real money",
};

export function walletScreen() {
  const body = region(
    () => api.get("/presence/me"),
    ({ wallet }) => (wallet ? walletView() : creation(body.refresh)),
  );
  return screen("Wallet", `What ${session.me.name} holds, and what it may spend.`, null, body);
}

function walletView() {
  const draw = (wallet) => [funds(wallet), spending(wallet), policyCard(wallet)];
  const top = region(() => api.get("/wallet"), draw, { on: WALLET_EVENTS });

  return [holdCards(isPayment), top, ledger(), session.may("admin") && custody()];
}

function creation(onCreated) {
  const networks = Object.fromEntries(
    Object.entries(NETWORKS).map(([id, name]) => [id, `${name} (${MONEY[id]})`]),
  );
  const fields = [
    field("Network", select("network", "base-sepolia", networks)),
    field("Node URL", input("rpc_url", "", { type: "url", placeholder: "The network's own" }), "Optional."),
  ];
  const create = async ({ network, rpc_url }) => {
    await api.post("/wallet", { network, ...(rpc_url && { rpc_url }) });
    await onCreated();
  };
  return empty(
    "wallet",
    "No wallet yet",
    h(
      "p",
      `With one, ${session.me.name} can pay and swap on Base, inside limits that you set. Until you write a policy it can spend nothing.`,
    ),
    session.may("admin") && h(".card", form(fields, "Create a wallet", create)),
  );
}
