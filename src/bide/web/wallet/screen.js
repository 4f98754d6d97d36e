import { api } from "../core/api.js";
import { session } from "../core/session.js";
import { holdCards, isPayment } from "../holds/cards.js";
import { field, form, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { screen } from "../ui/layout.js";
import { empty } from "../ui/notices.js";
import { region } from "../ui/region.js";
import { custody, nodeField } from "./custody.js";
import { funds } from "./funds.js";
import { ledger } from "./ledger.js";
import { NETWORKS, WALLET_EVENTS } from "./parts.js";
import { policyCard } from "./policy.js";
import { spending } from "./spending.js";

const MONEY = {
  "base-sepolia": "test money",
  devnet: "a test chain on this machine",
  base: "real money",
};

export function walletScreen() {
  const body = region(
    () => api.get("/presence/me"),
    ({ wallet }) => (wallet ? walletView() : creation(body.refresh)),
  );
  return screen("Wallet", `What ${session.me.name} holds, and what it may spend.`, null, body);
}

/** What the daemon has stored is read apart from what the node says, so that Freeze waits for no node. */
function walletView() {
  let fromNode = { balances: undefined };
  const load = async () => ({ ...(await api.get("/wallet", { balances: false })), ...fromNode });
  const draw = (wallet) => [funds(wallet), spending(wallet), policyCard(wallet)];
  const top = region(load, draw, { on: WALLET_EVENTS });
  const heard = ({ balances, spending, notices }) => {
    fromNode = { balances, spending, notices };
    top.refresh();
  };
  const reader = region(() => api.get("/wallet"), heard, { on: [...WALLET_EVENTS, "tick"] });
  return [holdCards(isPayment), reader, top, ledger(), session.may("admin") && custody()];
}

function creation(onCreated) {
  const networks = Object.fromEntries(
    Object.entries(NETWORKS).map(([id, name]) => [id, `${name} (${MONEY[id]})`]),
  );
  const fields = [field("Network", select("network", "base-sepolia", networks)), nodeField()];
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
