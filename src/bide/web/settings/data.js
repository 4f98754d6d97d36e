/** Taking memory away, and erasing things. */

import { api, download, path, Problem } from "../core/api.js";
import { announce } from "../core/events.js";
import { session } from "../core/session.js";
import { button, field, form, input, select } from "../ui/controls.js";
import { confirmDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { card, row, rows } from "../ui/layout.js";
import { toast } from "../ui/notices.js";

const FORMATS = {
  bide: "bide: everything, with timers and history",
  markdown: "Markdown: the live notes",
  mem0: "mem0: the live notes",
  mneno: "Mneno: the live notes and the bin",
  messages: "Messages: the turns",
  chatgpt: "ChatGPT: the turns",
  claude: "Claude: the turns",
};

export function dataSettings() {
  const { name } = session.me;
  const save = ({ format }) =>
    download("/export", { format }, `${name}-${format}.${format === "markdown" ? "md" : "json"}`);
  const erasures = [
    erasure("Clear the thread", "Deletes the conversation. The notes stay.", async () => {
      await api.delete("/thread");
      announce("thread");
      toast("The thread is cleared.");
    }),
    erasure("Wipe memory", "Erases every note. The thread and the standing instructions stay.", async () => {
      await api.post("/memory/wipe");
      announce("memory");
      toast("Memory is wiped.");
    }),
    session.operator &&
      erasure(
        "Delete this presence",
        "Erases its thread, memory, space, intents and keys.",
        remove,
        field("Type its name", input("name", "", { required: true, placeholder: name })),
      ),
  ];
  return [
    card(
      "Export memory",
      "Every format imports again.",
      form(field("Format", select("format", "bide", FORMATS)), "Download", save),
    ),
    card("Erase", "None of these can be undone.", rows(erasures)),
  ];
}

function erasure(label, effect, work, check) {
  const ask = () => confirmDialog(`${label}?`, [h("p", `${effect} There is no undo.`), check], label, work);
  return row(h("p", effect), button(label, ask, { kind: "small wary" }));
}

async function remove({ name }) {
  if (name.trim() !== session.me.name) throw new Problem({ detail: `Its name is ${session.me.name}.` });
  await api.delete(path`/presences/${session.me.id}`);
  session.switchTo(null);
}
