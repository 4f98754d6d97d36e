/** A compaction as a diff: previewed first, applied exactly as shown, and undone in one step. */

import { api, path, Problem } from "../core/api.js";
import { announce } from "../core/events.js";
import { counted, inert, number } from "../core/format.js";
import { button, field, form, input, numberOrNull } from "../ui/controls.js";
import { confirmDialog, dialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { meta, row, rows, when } from "../ui/layout.js";
import { toast } from "../ui/notices.js";
import { region } from "../ui/region.js";
import { LABELS, worded } from "../ui/words.js";

const PAGE = 100;

export function previewCompaction() {
  let policy = null;
  const load = async () => {
    const previewed = policy;
    const diff = await api.post("/compactions", { preview: true, policy: previewed });
    return { diff, most: previewed?.max_memories ?? null };
  };

  function draw(close) {
    const preview = region(load, ({ diff, most }) => [diffView(diff), footer(diff, most, close, limit)]);
    const most = field(
      LABELS.max_memories,
      input("most", "", { type: "number", min: 1, placeholder: "No limit" }),
    );
    const again = (values) => {
      const max_memories = numberOrNull(values.most);
      policy = max_memories && { max_memories };
      return preview.refresh();
    };
    const limit = form(most, "Preview again", again, { kind: "" });
    limit.classList.add("inline");
    return [
      h("p.quiet", "Duplicates merge and stale notes go to the bin. Pins and instructions always stay."),
      limit,
      preview,
    ];
  }

  dialog("Compact memory", draw, { wide: true });
}

function footer(diff, most, close, limit) {
  const element = h(".actions.sticky");
  const undo = () => undoBatch(diff.id, close);
  const carryOut = async (undoable) => {
    await api.post(path`/compactions/${diff.id}/apply`);
    announce("memory");
    limit.hidden = true;
    fill(
      element,
      button("Done", close, { kind: "primary", key: "apply" }),
      undoable && button("Undo", undo, { symbol: "rotate-ccw" }),
      h("p.quiet", { role: "status" }, `Applied. What left is ${undoable ? "in the bin" : "erased"}.`),
    );
  };
  const apply = async () => {
    if (numberOrNull(limit.elements.most.value) !== most) {
      throw new Problem({ detail: "This preview was made with another limit.", fix: "Preview it again." });
    }
    const { bin_days } = await api.get("/outlook", { days: 1 });
    if (bin_days !== 0) return carryOut(true);
    const warning = h("p", "The bin is switched off, so what the compaction discards is erased for good.");
    confirmDialog("Erase these notes?", warning, "Erase them", () => carryOut(false));
  };
  if (diff.merged.length || diff.discarded.length) {
    fill(element, button("Apply", apply, { kind: "primary", key: "apply" }), button("Cancel", close));
  }
  return element.firstChild && element;
}

/** Undoes a compaction or an import. It asks first if that erases something. */
export async function undoBatch(id, onUndone = () => {}) {
  const planned = await api.post("/undo", { id, preview: true });
  const undo = async () => {
    await api.post("/undo", { id });
    onUndone();
    announce("memory");
    toast(`The ${planned.kind} is undone.`);
  };
  if (!planned.erases) return undo();
  const warning = `${inert(planned.summary)} Undoing it erases them for good.`;
  confirmDialog("Undo the import?", h("p", warning), "Erase them", undo);
}

/** The latest compaction or import: what it did, and the way back. */
export function undoable({ id, kind, at, summary }) {
  const words = [h("p", h("strong", `Latest ${kind}`), " ", when(at)), h("p.hint", worded(inert(summary)))];
  const undo = button(`Undo the ${kind}`, () => undoBatch(id), { kind: "small", symbol: "rotate-ccw" });
  return h(".card.flush", rows(row(words, undo)));
}

function diffView({ stats, created, kept, merged, discarded }) {
  const changes = merged.length + discarded.length;
  const into = Map.groupBy(merged, (decision) => decision.resulting_memory_id);
  const results = new Map([
    ...kept.map((one) => [one.memory_id, one.note]),
    ...created.map((one) => [one.id, one.note]),
  ]);
  const merge = ([id, decisions]) => [
    decisions.map((decision) => line("removed", decision.note)),
    results.has(id) && line("added", results.get(id), decisions[0].reason),
  ];
  const summary = changes
    ? `${counted(stats.before_count, "note")} → ${number(stats.after_count)}`
    : "Nothing to compact";
  return [
    h("p.figure", { role: "status" }, summary),
    group("Merged", [...into], merge, merged.length, true),
    group("To the bin", discarded, (one) => line("removed", one.note, one.reason), discarded.length, true),
    group("Kept", kept, (one) => line("same", one.note, one.reason), kept.length, false),
  ];
}

function line(kind, text, reason) {
  const tag = { removed: "del", added: "ins", same: "span" }[kind];
  return h(`.diff-line.${kind}`, h("div", h(tag, { dir: "auto" }, text), reason && meta(worded(reason))));
}

function group(title, items, draw, count, open) {
  if (!items.length) return null;
  const list = h("ul.diff");
  const more = button("Show more", extend, { kind: "small" });
  function extend() {
    const from = list.children.length;
    list.append(...items.slice(from, from + PAGE).map((item) => h("li", draw(item))));
    more.hidden = list.children.length === items.length;
  }
  extend();
  return h("details", { open }, h("summary", title, h("span.count", number(count))), list, more);
}
