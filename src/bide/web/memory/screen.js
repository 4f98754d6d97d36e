import { session } from "../core/session.js";
import { holdCards, isForgetting } from "../holds/cards.js";
import { button } from "../ui/controls.js";
import { h, icon } from "../ui/dom.js";
import { screen } from "../ui/layout.js";
import { addNote, forgetSubject } from "./actions.js";
import { previewCompaction } from "./compaction.js";
import { acceptDrops, importDialog } from "./importing.js";
import { overview } from "./overview.js";
import { noteList } from "./notes.js";
import { TIERS } from "./tiers.js";

const TYPING_PAUSE = 150;

/** `tier` narrows the list to one. */
export function memoryScreen(tier) {
  const filter = { tier: Object.hasOwn(TIERS, tier) ? tier : null, search: "", days: 0 };
  const list = noteList(filter);
  let timer;

  function change(changes) {
    Object.assign(filter, changes);
    clearTimeout(timer);
    timer = setTimeout(list.restart, "tier" in changes ? 0 : TYPING_PAUSE);
  }

  const search = h("input", {
    type: "search",
    maxlength: 500,
    placeholder: "Search memory",
    "aria-label": "Search memory",
    oninput: () => change({ search: search.value.trim() }),
  });
  const writes = session.may("memory:write");
  const element = screen(
    "Memory",
    `What ${session.me.name} knows, and what it is about to let go.`,
    writes && [
      button("Import", () => importDialog(), { symbol: "upload" }),
      button("Compact", previewCompaction, { symbol: "shrink" }),
      button("Forget a subject", forgetSubject, { symbol: "eraser" }),
      button("Add a note", addNote, { kind: "primary", symbol: "plus" }),
    ],
    holdCards(isForgetting),
    overview(filter, change),
    h(".search", { role: "search" }, icon("search"), search),
    list,
  );
  if (writes) acceptDrops(element);
  return element;
}
