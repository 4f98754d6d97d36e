/** What the owner does to a note. Each announces it, since the daemon sends no event for what is erased. */

import { api, forEditing, path } from "../core/api.js";
import { announce } from "../core/events.js";
import { answerHold } from "../holds/cards.js";
import { holdList } from "../holds/list.js";
import { field, input, textarea } from "../ui/controls.js";
import { confirmDialog, formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/notices.js";

const move = (verb) => async (note) => {
  const moved = await api.post(`/memory/${verb}`, { key: note.id });
  announce("memory");
  reportReplaced(moved);
};

export const pin = move("pin");
export const unpin = move("unpin");
export const restore = move("restore");

function reportReplaced({ replaced = [] }) {
  const old = replaced.map(({ note }) => `“${note}”`).join(" and ");
  if (old) toast(`It replaces ${old}, now in the bin.`);
}

export function addNote() {
  const words = field(
    "Note",
    textarea("note", "", { required: true }),
    "One fact, in a sentence. It is pinned, and replaces a note that it plainly changes.",
  );
  formDialog("Add a note", words, "Add", async ({ note }) => {
    const added = await api.post("/memory", { note, resolve: true });
    announce("memory");
    reportReplaced(added);
    if (added.mentions > 1) toast(`That was noted already, and is pinned: “${added.note}”`);
  });
}

export async function edit({ id }) {
  const { value: note, save } = await forEditing(path`/memory/${id}`);
  const standing = note.tier === "standing";
  const hint = standing ? null : "Saving pins it. The old words stay in its history.";
  const words = field(
    standing ? "Instruction" : "Note",
    textarea("text", note.note, { required: true }),
    hint,
  );
  formDialog(standing ? "Edit the instruction" : "Edit the note", words, "Save", async ({ text }) => {
    if (standing) reportRules(await save("PUT", path`/standing/${note.id}`, { text }));
    else await save("PATCH", path`/memory/${note.id}`, { note: text });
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

export async function forget(note, onForgotten) {
  reviewForgetting(await api.post("/memory/forget", { key: note.id }), onForgotten);
}

export function forgetSubject() {
  const words = field(
    "Subject",
    input("about", "", { required: true, dir: "auto" }),
    "A name or a few words. You get a list of all that holds them, before anything is erased.",
  );
  formDialog("Forget a subject", words, "Show the list", async ({ about }) =>
    reviewForgetting(await api.post("/memory/forget", { about })),
  );
}

function reviewForgetting(hold, onForgotten = () => {}) {
  const list = holdList(hold);
  let answered = false;
  const warning = h("p", "This is exactly what will be erased. There is no undo.");
  const element = confirmDialog("Forget this?", [warning, list], "Forget it", async () => {
    const { text } = await answerHold(hold, true, list.chosen());
    answered = true;
    onForgotten();
    announce("memory");
    announce("thread");
    toast(text);
  });
  // If the no does not arrive, the hold expires.
  element.addEventListener("close", () => answered || answerHold(hold, false).catch(() => {}));
}
