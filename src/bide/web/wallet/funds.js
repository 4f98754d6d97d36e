/** The balances and the address. */

import { api, postingOnce, request } from "../core/api.js";
import { announce } from "../core/events.js";
import { inert } from "../core/format.js";
import { session } from "../core/session.js";
import { button, copyButton, field, input } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { badge } from "../ui/layout.js";
import { notice, problemNotice } from "../ui/notices.js";
import { sweep } from "./custody.js";
import { address, brief, NETWORKS, report } from "./parts.js";

const codes = new Map();

export function funds(wallet) {
  const balances = h(
    ".stack",
    h(
      "header.line",
      h("h2", "Balances"),
      badge(NETWORKS[wallet.network], "good"),
      wallet.frozen && badge("Frozen", "bad"),
    ),
    wallet.balances
      ? h("ul.balances", wallet.balances.map(balance))
      : h("p.quiet", wallet.balances === null ? `The node at ${wallet.node} does not answer.` : "Reading…"),
    h(
      ".actions",
      session.may("wallet:act") &&
        wallet.policy &&
        !wallet.frozen &&
        button("Pay or swap", pay, { key: "pay" }),
      session.may("admin") && freezer(wallet.frozen),
      session.may("admin") &&
        wallet.retired.length > 0 &&
        button("Sweep the old addresses", sweep, { key: "sweep" }),
    ),
  );
  const receiving = h(
    ".receiving",
    qrCode(wallet.address),
    h(
      "div",
      h("h2", "Address"),
      address(wallet.address),
      h(
        "p.meta",
        `Fund it on ${NETWORKS[wallet.network]} only.`,
        copyButton("Copy the address", wallet.address),
      ),
    ),
  );
  const lost = wallet.lost_keys;
  return [
    lost.map((key) => problemNotice(key)),
    // The notices of lost keys come first.
    wallet.notices.slice(lost.length).map((text) => notice(text)),
    h("section.card.funds", balances, lost.every((key) => key.address !== wallet.address) && receiving),
  ];
}

function balance({ amount }) {
  const [figure, ...unit] = brief(inert(amount)).split(" ");
  if (amount === "0 WETH") return null;
  return h("li", { title: amount }, h("span.figure", figure), " ", h("span.quiet", unit.join(" ")));
}

function qrCode(text) {
  if (!codes.has(text)) {
    const image = h("img.qr", { alt: "The address as a QR code" });
    codes.set(text, image);
    request("GET", "/v1/wallet/qr")
      .then(async (response) => (image.src = URL.createObjectURL(await response.blob())))
      .catch(() => codes.delete(text));
  }
  return codes.get(text);
}

function freezer(frozen) {
  const turn = async () => {
    await api.post(frozen ? "/wallet/unfreeze" : "/wallet/freeze");
    announce("wallet");
  };
  return button(frozen ? "Unfreeze" : "Freeze", turn, { symbol: "snowflake", key: "freeze" });
}

function pay() {
  const words = input("do", "", { required: true, placeholder: "send 5 USDC to my safe" });
  const hint = "Or “swap 0.01 ETH to USDC”. No model reads it, and the policy decides.";
  const post = postingOnce();
  formDialog("Pay or swap", field("Request", words, hint), "Do it", async (values) => {
    report(await post("/wallet/intent", values));
  });
}
