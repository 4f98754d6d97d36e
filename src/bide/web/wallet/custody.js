/** What only the owner can do, and the policy has no say in. */

import { api, postingOnce, Problem, save } from "../core/api.js";
import { announce } from "../core/events.js";
import { inert } from "../core/format.js";
import { button, field, form, input } from "../ui/controls.js";
import { confirmDialog, dialog, formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { card, facts } from "../ui/layout.js";
import { LABELS } from "../ui/words.js";
import { address, NETWORKS, report } from "./parts.js";

export function custody() {
  return card(
    "Yours alone",
    "The presence can do none of these, and the policy does not limit them.",
    h(
      ".actions",
      button("Withdraw", withdraw),
      button("Export the key", exportKey),
      button("Rotate the key", rotate),
      button("Change the node", changeNode),
    ),
  );
}

export function nodeField() {
  const url = input("rpc_url", "", { type: "url", placeholder: "The network's own" });
  return field(LABELS.rpc_url, url, "If empty, it uses the network's own node.");
}

function changeNode() {
  formDialog("Change the node", nodeField(), "Use it", async ({ rpc_url }) => {
    const { node } = await api.put("/wallet/node", { rpc_url: rpc_url || null });
    report({ text: `The wallet now uses the node at ${node}.` });
  });
}

function withdraw() {
  const fields = [
    field(
      "Amount",
      input("amount", "", { required: true }),
      "Such as `0.1 ETH`, `all USDC` or `everything`.",
    ),
    field(
      "To",
      input("to", "", { required: true, class: "mono", placeholder: "0x…", spellcheck: "false" }),
      "An address, or a payee's name.",
    ),
  ];
  const post = postingOnce();
  dialog("Withdraw", (close) => {
    const review = async ({ amount, to }) => {
      const recipient = await api.get("/wallet/recipient", { to: to.trim() });
      confirmDialog("Send it?", reviewOf(amount, recipient), "Send it", async () => {
        report(await post("/wallet/withdraw", { amount, to: recipient.address }));
        close();
      });
    };
    return form(fields, "Review", review, { beside: button("Cancel", close) });
  })
    .querySelector("input")
    .focus();
}

function reviewOf(amount, { address: where, name, network }) {
  return [
    facts({
      Amount: inert(amount),
      To: h("p", name && `${inert(name)} `, address(where)),
      On: NETWORKS[network],
    }),
    h("p", "Check every character. It is sent at once, and cannot be called back."),
  ];
}

function exportKey() {
  const secret = (name) =>
    input(name, "", { type: "password", required: true, autocomplete: "new-password" });
  const fields = [
    h("p", "The file opens in other wallets with this passphrase. Whoever has both has the funds."),
    field("Passphrase", secret("passphrase")),
    field("The same again", secret("again")),
  ];
  formDialog("Export the key", fields, "Export", async ({ passphrase, again }) => {
    if (passphrase !== again) throw new Problem({ detail: "The two passphrases differ." });
    const { keystore, retired } = await api.post("/wallet/export", { passphrase });
    for (const each of [keystore, ...retired]) save(JSON.stringify(each), `keystore-${each.address}.json`);
    announce("wallet");
  });
}

function rotate() {
  const words =
    "The wallet gets a new key and address, the balances move there and approvals end, for a fee. The policy stays, and the old key is kept for late deposits.";
  const post = postingOnce();
  confirmDialog("Rotate the key?", h("p", words), "Rotate", async () => {
    const swept = await post("/wallet/rotate");
    report({ text: [`The address is now ${swept.address}.`, ...remarks(swept)].join(" ") });
  });
}

export function sweep() {
  const words = "Whatever the old addresses hold moves to the present one. The wallet pays the fees.";
  const post = postingOnce();
  confirmDialog("Sweep the old addresses?", h("p", words), "Sweep", async () => {
    const swept = await post("/wallet/sweep");
    const result = swept.payments.length ? "The ledger has the sweep." : "Nothing was moved.";
    report({ text: [result, ...remarks(swept)].join(" ") });
  });
}

function remarks({ payments, notices }) {
  return [...payments.filter(({ status }) => status !== "done").map(({ text }) => text), ...notices];
}
