import { api } from "../core/api.js";
import { day, number } from "../core/format.js";
import { h } from "../ui/dom.js";
import { bar, card, table } from "../ui/layout.js";
import { region } from "../ui/region.js";

const PURPOSES = ["chat", "automations", "compactor"];

const tokens = (count) => count.input_tokens + count.output_tokens;
const sum = (usage, of) => PURPOSES.reduce((all, purpose) => all + of(usage[purpose]), 0);

export function usageView() {
  return region(() => api.get("/usage"), draw, { on: ["reply", "intent"] });
}

function draw({ daily_tokens: budget, unattended_today: used, days }) {
  const most = Math.max(1, ...days.map((usage) => sum(usage, tokens)));
  const line = (usage) => [
    day(`${usage.day}T12:00`),
    bar(sum(usage, tokens) / most, "pinned"),
    ...PURPOSES.map((purpose) => number(tokens(usage[purpose]))),
    number(sum(usage, (count) => count.calls)),
  ];
  const heads = ["Day", "All", "Chat", "Automations", "Compactor", "Calls"];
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
    ),
    card("Tokens in the last 30 days", null, h(".numbers", table("Tokens by day", heads, days.map(line)))),
  ];
}
