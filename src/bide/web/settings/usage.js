import { api } from "../core/api.js";
import { day, number } from "../core/format.js";
import { h } from "../ui/dom.js";
import { bar, card, table } from "../ui/layout.js";
import { region } from "../ui/region.js";

const PURPOSES = ["chat", "automations", "compactor"];

const tokens = (count) => count.input_tokens + count.output_tokens;
const sum = (usage, of) => PURPOSES.reduce((all, purpose) => all + of(usage[purpose]), 0);

const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;

function cost(usage) {
  const unpriced = sum(usage, (count) => count.unpriced_calls);
  if (unpriced > 0 && unpriced === sum(usage, (count) => count.calls)) return "Unknown";
  return (unpriced ? "Over " : "") + dollars(sum(usage, (count) => count.cost_usd ?? 0));
}

export function usageView() {
  return region(() => api.get("/usage"), draw, { on: ["reply", "intent"] });
}

function draw({
  daily_tokens: budget,
  daily_usd: limit,
  unattended_today: used,
  unattended_today_usd: spent,
  days,
}) {
  const most = Math.max(1, ...days.map((usage) => sum(usage, tokens)));
  const line = (usage) => [
    day(`${usage.day}T12:00`),
    bar(sum(usage, tokens) / most, "pinned"),
    cost(usage),
    ...PURPOSES.map((purpose) => number(tokens(usage[purpose]))),
    number(sum(usage, (count) => count.cached_tokens)),
    number(sum(usage, (count) => count.calls)),
  ];
  const heads = ["Day", "All", "Cost", "Chat", "Automations", "Compactor", "Cached", "Calls"];
  return [
    card(
      "Unattended today",
      "Intents and a model compactor stop for the day at the limit. Chat never does.",
      h(
        "p",
        h("span.figure", number(used)),
        h("span.quiet", budget === null ? " tokens, with no limit" : ` of ${number(budget)} tokens`),
      ),
      budget > 0 && bar(used / budget, "pinned"),
      (limit !== null || spent > 0) &&
        h("p", h("span.figure", dollars(spent)), limit !== null && h("span.quiet", ` of ${dollars(limit)}`)),
      h("a", { href: "#/settings/preferences" }, "Set the limit, in tokens or in money"),
    ),
    card(
      "The last 30 days",
      "The cost at list prices, and the tokens for each purpose.",
      h(".numbers", table("Cost and tokens by day", heads, days.map(line))),
    ),
  ];
}
