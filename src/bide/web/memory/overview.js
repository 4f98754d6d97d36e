/** The tiers at a glance, the budget, and what will be left in some days' time. */

import { api } from "../core/api.js";
import { counted, number } from "../core/format.js";
import { session } from "../core/session.js";
import { fill, h } from "../ui/dom.js";
import { notice } from "../ui/notices.js";
import { region } from "../ui/region.js";
import { undoable } from "./compaction.js";
import { LIVE_TIERS, TIERS } from "./tiers.js";

const HORIZON = 30;
const FEWEST_TO_FILL = 12;

/** `change` takes the fields of `filter` that the owner changed. */
export function overview(filter, change) {
  const [tiles, budget, chart, verdict, warnings] = [
    h(".tiles"),
    h(".budget"),
    h(".forecast"),
    h("p"),
    h(".stack"),
  ];
  // Made once, so that an event does not take it from under the owner's finger.
  const slider = h("input", { type: "range", min: 0, max: HORIZON, value: 0, "aria-label": "Days from now" });
  const scale = h(
    ".scale",
    h("span", "Today"),
    h("span", "Slide to look ahead"),
    h("span", `${HORIZON} days`),
  );
  const ahead = h(".card.outlook", h(".ahead", verdict, chart, slider, scale), budget);
  const body = h(".stack", tiles, ahead, warnings);
  let outlook;

  function paint() {
    const tiers = { ...outlook.tiers, fading: outlook.fading_left[filter.days] };
    fill(
      tiles,
      Object.keys(TIERS).map((tier) => tile(tier, tiers[tier].notes)),
    );
    fill(budget, budgetView(tiers, outlook.budget_tokens));
    fill(chart, columns(outlook, filter.days));
    fill(verdict, sentence(outlook, filter.days));
    slider.ariaValueText = verdict.textContent;
  }

  function tile(tier, notes) {
    const onclick = () => {
      change({ tier: filter.tier === tier ? null : tier });
      paint();
    };
    const attributes = { "data-tone": tier, "data-key": tier, "aria-pressed": filter.tier === tier, onclick };
    return h(
      "button.tile",
      attributes,
      h("span.tile-label", TIERS[tier].label),
      h("span.figure", number(notes)),
    );
  }

  slider.addEventListener("input", () => {
    change({ days: slider.valueAsNumber });
    paint();
  });
  const load = () => Promise.all([api.get("/outlook", { days: HORIZON }), api.get("/presence/me")]);
  const draw = ([latest, { memory }]) => {
    outlook = latest;
    ahead.hidden = !filter.days && total(outlook.tiers, "notes") === outlook.tiers.standing.notes;
    paint();
    fill(
      warnings,
      outlook.undoable && session.may("memory:write") && undoable(outlook.undoable),
      memory.compactor_error &&
        notice(
          (memory.backlog ? `${counted(memory.backlog, "turn")} not yet read. ` : "") +
            memory.compactor_error,
        ),
      memory.embeddings_error &&
        notice(`Memory works on words alone, and replaces no note unasked. ${memory.embeddings_error}`),
    );
    return body;
  };
  return region(load, draw, { on: ["memory", "compaction", "undo"] });
}

const total = (tiers, of) => LIVE_TIERS.reduce((sum, tier) => sum + tiers[tier][of], 0);

function sentence({ tiers, fading_left }, days) {
  const all = total(tiers, "notes");
  const gone = (day) => tiers.fading.notes - fading_left[day].notes;
  if (days) {
    const left = `In ${counted(days, "day")}: ${number(all - gone(days))} of ${counted(all, "note")} left`;
    return [h("strong", left), ", if nothing comes up again."];
  }
  return [
    h("strong", `${counted(all, "note")} today.`),
    gone(7) ? ` ${number(gone(7))} will fade within a week.` : " None will fade this week.",
  ];
}

function columns({ tiers, fading_left }, chosen) {
  const lasting = total(tiers, "notes") - tiers.fading.notes;
  // A handful of notes should not look like a full memory.
  const all = Math.max(total(tiers, "notes"), FEWEST_TO_FILL);
  return fading_left.map(({ notes }, day) =>
    h("span", {
      "data-chosen": day === chosen,
      "data-past": day < chosen,
      "--lasting": lasting / all,
      "--fading": notes / all,
    }),
  );
}

function budgetView(tiers, limit) {
  const used = total(tiers, "tokens");
  const part = (tier) =>
    tiers[tier].tokens > 0 &&
    h("span", { "data-tone": tier, "--share": tiers[tier].tokens / (limit ?? used) });
  return [
    h("p", h("strong", "Budget")),
    h(
      "p.figure",
      limit ? `${used && used < limit / 100 ? "<1" : Math.round((100 * used) / limit)}%` : "None",
    ),
    h(".stacked", { "aria-hidden": true }, LIVE_TIERS.map(part)),
    h("p.meta", limit ? `${number(used)} of ${number(limit)} tokens` : counted(used, "token")),
  ];
}
