import { api, download } from "../core/api.js";
import { capitalised, inert, moment } from "../core/format.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { badge, card, facts, meta, rows } from "../ui/layout.js";
import { region } from "../ui/region.js";
import { worded } from "../ui/words.js";
import { address, headline, SOURCES, WALLET_EVENTS } from "./parts.js";

const PAGE = 20;
const TONES = { done: "good", held: "warn", pending: "warn", failed: "bad", refused: "bad" };

export function ledger() {
  let pages = 1;

  async function load() {
    const payments = [];
    while (payments.length % PAGE === 0 && payments.length < pages * PAGE) {
      const page = await api.get("/wallet/ledger", { limit: PAGE, all: true, before: payments.at(-1)?.id });
      if (!page.length) break;
      payments.push(...page);
    }
    return payments;
  }

  const earlier = () => {
    pages += 1;
    return element.refresh();
  };
  const draw = (payments) =>
    card(
      "Ledger",
      payments.length
        ? null
        : "Nothing yet. Every payment is kept here for good, with who asked for it and why.",
      payments.length > 0 && [
        rows(payments.map(entry)),
        h(
          ".actions",
          payments.length === pages * PAGE &&
            button("Show earlier", earlier, { kind: "small", key: "earlier" }),
          button("Download as CSV", () => download("/wallet/ledger.csv", {}, "ledger.csv"), {
            kind: "small",
            symbol: "download",
          }),
        ),
      ],
    );
  const element = region(load, draw, { on: WALLET_EVENTS });
  return element;
}

function entry(payment) {
  const summary = h(
    "summary.row",
    { "data-key": payment.id },
    h(
      "span.row-main",
      h("span", headline(payment)),
      meta(moment(payment.created_at), SOURCES[payment.source]),
    ),
    badge(capitalised(payment.status), TONES[payment.status]),
  );
  const details = facts({
    To: payment.to && address(payment.to),
    Received: payment.received,
    Why: payment.reason && worded(inert(payment.reason)),
    [payment.source === "model" ? "The model says" : "For"]: payment.purpose && inert(payment.purpose),
    Fee: payment.fee,
    Transaction: payment.tx && address(payment.tx),
    Block: payment.block && String(payment.block),
    Signature: payment.signature && address(payment.signature),
  });
  return h("li", h("details", summary, details));
}
