import { api, forEditing } from "../core/api.js";
import { announce } from "../core/events.js";
import { items } from "../core/format.js";
import { session } from "../core/session.js";
import { zoneChoices, zoneName } from "../core/zones.js";
import { checkbox, field, form, input, numberOrNull, select } from "../ui/controls.js";
import { confirmDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { card } from "../ui/layout.js";
import { toast } from "../ui/notices.js";
import { region } from "../ui/region.js";
import { LABELS } from "../ui/words.js";

const INITIATIVES = {
  silent: "Silent: only reminders, watches and holds",
  normal: "Normal",
  forward: "Forward: offers its own remarks",
};
const TYPES = ["operational", "preference", "procedural", "semantic", "episodic"];

function amount(name, values, none, { step = 1, hint } = {}) {
  return field(
    LABELS[name],
    input(name, values[name], { type: "number", min: 0, step, placeholder: none }),
    hint,
  );
}

export function preferenceSettings() {
  return region(
    () => forEditing("/preferences"),
    ({ value, save }) => {
      const change = (changes) => save("PATCH", "/preferences", changes);
      return [manner(value, change), keeping(value.memory, change)];
    },
  );
}

function manner(preferences, change) {
  const text = (name, placeholder) => field(LABELS[name], input(name, preferences[name], { placeholder }));
  const { timezone } = preferences;
  const fields = h(
    ".pair",
    field("Its name", input("name", session.me.name, { required: true })),
    text("call_me"),
    text("tone", "Such as warm, dry or formal"),
    text("language", "The one that you write in"),
    field("Time zone", select("timezone", zoneName(timezone), zoneChoices(timezone))),
    field("Initiative", select("initiative", preferences.initiative, INITIATIVES)),
    amount("daily_tokens", preferences, "No limit", {
      hint: "The most that intents and a model compactor may use.",
    }),
    amount("daily_usd", preferences, "No limit", {
      step: "any",
      hint: "The same limit in money, for models whose price is known.",
    }),
  );

  async function save({ name, daily_tokens, daily_usd, ...texts }) {
    const given = Object.fromEntries(
      Object.entries(texts).map(([key, value]) => [key, value.trim() || null]),
    );
    await change({ ...given, daily_tokens: numberOrNull(daily_tokens), daily_usd: numberOrNull(daily_usd) });
    if (name.trim() === session.me.name) return toast("Saved.");
    session.switchTo((await api.patch("/presence/me", { name })).id, location.hash);
  }
  return card("Manner", null, form(fields, "Save", save));
}

function keeping(memory, change) {
  const { policy } = memory;
  const type = (value) => checkbox("types", value, policy.preserve_memory_types.includes(value), { value });
  const fields = [
    h(
      ".pair",
      amount("fade_days", memory, "Never", { step: "any" }),
      amount("bin_days", memory, "Always", { step: "any", hint: "With 0 there is no bin and no undo." }),
      amount("budget_tokens", memory, "No limit", { hint: "A smaller one moves notes to the bin at once." }),
      field(
        LABELS.always_remember,
        input("always", memory.always_remember.join(", ")),
        "Subjects that are pinned at their first mention.",
      ),
    ),
    checkbox("keep_lasting", "Keep lasting facts", memory.keep_lasting, {
      hint: "People, home, work, health and the like get no timer. Without this, new ones fade like the rest.",
    }),
    h(
      "details",
      h("summary", "Compaction"),
      h(
        ".stack",
        h(
          ".pair",
          amount("max_memories", policy, "No limit"),
          amount("stale_after_days", policy, "Never"),
          field(
            LABELS.min_score_to_keep,
            input("score", policy.min_score_to_keep, {
              type: "number",
              min: 0,
              max: 1,
              step: "any",
              required: true,
            }),
          ),
          field(LABELS.preserve_tags, input("tags", policy.preserve_tags.join(", "))),
        ),
        h("fieldset.choices", h("legend", "Preserve these types"), TYPES.map(type)),
        checkbox("merge", "Merge duplicates", policy.merge_duplicates),
      ),
    ),
  ];
  const save = (values, data) => saveKeeping(values, data, memory, change);
  return card("Memory", "An empty field switches its timer or limit off.", form(fields, "Save", save));
}

async function saveKeeping(values, data, before, change) {
  // An item may hold a comma, and must not be split unless its field was edited.
  const list = (text, old) => (text === old.join(", ") ? old : items(text));
  const numbers = (...names) => Object.fromEntries(names.map((name) => [name, numberOrNull(values[name])]));
  const policy = {
    ...numbers("max_memories", "stale_after_days"),
    min_score_to_keep: Number(values.score),
    merge_duplicates: data.has("merge"),
    preserve_memory_types: data.getAll("types"),
    preserve_tags: list(values.tags, before.policy.preserve_tags),
  };
  const memory = {
    ...numbers("fade_days", "bin_days", "budget_tokens"),
    keep_lasting: data.has("keep_lasting"),
    always_remember: list(values.always, before.always_remember),
    policy,
  };
  async function save() {
    await change({ memory });
    announce("memory");
    toast("Saved.");
  }
  const { text } = await api.post("/preferences/preview", { memory });
  if (text) confirmDialog("Save these settings?", h("p", text), "Save them", save);
  else await save();
}
