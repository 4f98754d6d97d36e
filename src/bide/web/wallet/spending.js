/** The last 24 hours' spending against the cap. Floats only place things here: the words are exact. */

import { clockTime, DAY, now } from "../core/format.js";
import { h, svg } from "../ui/dom.js";
import { card, meta } from "../ui/layout.js";
import { brief } from "./parts.js";

/** How much of the chart's height the cap takes, at the most. */
const HEADROOM = 0.86;

export const size = (amount) => parseFloat(amount) || 0;

export function spending({ spending }) {
  if (!spending) return null;
  const { spent, cap, left, fees, fee_cap, payments } = spending;
  const summary = spent
    ? [h("span.figure", brief(spent)), h("span.quiet", ` of ${cap}`)]
    : "Unknown until the price of ETH can be read.";
  const waiting = payments.some((payment) => ["held", "pending"].includes(payment.status));
  return card(
    "Spent in the last 24 hours",
    null,
    h("p", summary),
    chart(spending),
    meta(
      left && `${brief(left)} left`,
      waiting && "Includes what is held or pending",
      fees && `Fees: ${brief(fees)} of ${fee_cap}`,
    ),
  );
}

function chart({ cap, spent, payments }) {
  const start = now() - DAY;
  const top = Math.max(size(cap), size(spent)) / HEADROOM || 1;
  const y = (value) => 100 - (100 * value) / top;
  // The last twentieth is left free, so that a payment made just now shows as a step.
  const x = (stamp) => Math.min(95, Math.max(0, (95 * (Date.parse(stamp) - start)) / DAY));
  let sum = 0;
  const steps = payments.map(({ at, amount }) => `H${x(at)}V${y((sum += size(amount)))}`);
  const line = `M0 100${steps.join("")}H100`;
  const ticks = [0, 0.25, 0.5, 0.75].map((share) => clockTime(start + share * DAY));
  return h(
    ".chart",
    { role: "img", "aria-label": `${spent ?? "An unknown amount"} spent, against a cap of ${cap}` },
    h("span.cap", { "--share": size(cap) / top }, `Cap: ${cap}`),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("path.area", { d: `${line}V100Z` }),
      svg("path.edge", { d: line }),
    ),
    h(
      ".scale",
      [...ticks, "Now"].map((tick) => h("span", tick)),
    ),
  );
}
