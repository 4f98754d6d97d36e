import { api, path, Problem } from "../core/api.js";
import { announce } from "../core/events.js";
import { edit, reportRules } from "../memory/actions.js";
import { button, field, form, textarea } from "../ui/controls.js";
import { confirmDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { card, meta, row, rows, when } from "../ui/layout.js";
import { region } from "../ui/region.js";

export function standingSettings() {
  const box = textarea("text", "", { required: true, rows: 2 });
  const add = async (values) => {
    const before = await api.get("/standing");
    const added = await api.post("/standing", values);
    if (before.some(({ id }) => id === added.id))
      throw new Problem({ detail: "That is an instruction already, so nothing was added." });
    reportRules(added);
    box.value = "";
    announce("memory");
  };
  const hint =
    "One that states a limit, such as “ask me before moving more than 20 USDC”, also becomes a rule of the wallet.";
  return card(
    "Standing instructions",
    "They hold, word for word, in every conversation and wake-up. Chat cannot change them.",
    region(
      () => api.get("/standing"),
      (notes) => rows(notes.map(line)),
      { on: ["memory"] },
    ),
    form(field("A new instruction", box, hint), "Add", add),
  );
}

function line(note) {
  const founding = note.key === "founding";
  const warning = () => [
    h("blockquote", { dir: "auto" }, note.note),
    h("p", "Any limit that it puts on the wallet ends with it."),
  ];
  const remove = () =>
    confirmDialog("Remove this instruction?", warning(), "Remove", async () => {
      await api.delete(path`/standing/${note.id}`);
      announce("memory");
    });
  return row(
    [h("p.verbatim", { dir: "auto" }, note.note), meta(founding && "Founding", when(note.updated_at))],
    !founding && button("Remove", remove, { kind: "small wary" }),
    button("Edit", () => edit(note), { kind: "small", key: `edit ${note.id}` }),
  );
}
