/** What the owner does to a note. Each announces it, since the daemon sends no event for what is erased. */

import { api, path } from "../core/api.js";
import { announce } from "../core/events.js";
import { counted } from "../core/format.js";
import { field, textarea } from "../ui/controls.js";
import { confirmDialog, formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/notices.js";

const move = (verb) => async (note) => {
  await api.post(`/memory/${verb}`, { key: note.id });
  announce("memory");
};

export const pin = move("pin");
export const unpin = move("unpin");
export const restore = move("restore");

export function addNote() {
  const words = field(
    "Note",
    textarea("note", "", { required: true }),
    "One fact, in a sentence. It is pinned.",
  );
  formDialog("Add a note", words, "Add", async ({ note }) => {
    await api.post("/memory", { note });
    announce("memory");
  });
}

export function edit(note) {
  const standing = note.tier === "standing";
  const hint = standing ? null : "Saving pins it. The old words stay in its history.";
  const words = field(
    standing ? "Instruction" : "Note",
    textarea("text", note.note, { required: true }),
    hint,
  );
  formDialog(standing ? "Edit the instruction" : "Edit the note", words, "Save", async ({ text }) => {
    if (standing) reportRules(await api.put(path`/standing/${note.id}`, { text }));
    else await api.patch(path`/memory/${note.id}`, { note: text });
    announce("memory");
  });
}

/** Says what the wallet made of a standing instruction that was just saved. */
export function reportRules({ rules }) {
  toast(
    rules.length
      ? `Saved, and made a rule of the wallet: ${rules.join(" ")}`
      : "Saved. No spending limit was found in it.",
  );
}

export function forget(note, onForgotten = () => {}) {
  const warning = [
    h("blockquote", { dir: "auto" }, note.note),
    h(
      "p",
      "This erases the note, its history, and the sentences in the conversation that stated it. There is no undo.",
    ),
  ];
  confirmDialog("Forget this?", warning, "Forget it", async () => {
    const { turns, also_in: others } = await api.delete(path`/memory/${note.id}`);
    onForgotten();
    announce("memory");
    announce("thread");
    toast(
      turns ? `Forgotten, and erased from ${counted(turns, "turn")}.` : "Forgotten.",
      others.length > 0 && ` Other notes share its words, and were kept: ${others.join(", ")}.`,
    );
  });
}
