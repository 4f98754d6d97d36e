/** Under a message: what memory made of it, and the way to take that back. */

import { api } from "../core/api.js";
import { announce } from "../core/events.js";
import { session } from "../core/session.js";
import { openNote } from "../memory/story.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/notices.js";

/** Without an id it takes back the latest message, and each further call the one before. */
export async function takeBack(turnId) {
  const { text } = await api.post("/thread/undo", { turn_id: turnId });
  announce("memory");
  toast(text);
}

export function notedView({ id, noted: { remark, changes } }) {
  const undo = () => button("Undo", () => takeBack(id), { kind: "small", symbol: "rotate-ccw" });
  return h(
    ".noted",
    { role: "group", "aria-label": "What was noted" },
    changes.length ? h("ul", changes.map(changeView)) : h("p.quiet", remark),
    changes.length > 0 && session.may("memory:write") && undo(),
  );
}

function changeView({ id, verb, note, about }) {
  return h(
    "li",
    h("button.plain.clamped", { onclick: () => openNote(id) }, h("strong", `${verb}: `), h("bdi", note)),
    h("p.quiet", about),
  );
}
