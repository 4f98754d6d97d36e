/** Bringing a file in: a preview first, then the import, whose notes can be listed and undone. */

import { api, follow, path, Problem } from "../core/api.js";
import { announce } from "../core/events.js";
import { bytes, counted, inert, number } from "../core/format.js";
import { session } from "../core/session.js";
import { button, field, form, select } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { fill, h, icon } from "../ui/dom.js";
import { meta, progress, row, rows, when } from "../ui/layout.js";
import { notice, problemNotice } from "../ui/notices.js";
import { region } from "../ui/region.js";
import { undoBatch } from "./compaction.js";
import { noteLink } from "./notes.js";

const PAGE = 100;

/** Has a file that is dropped on the element imported. */
export function acceptDrops(element, take = importDialog) {
  element.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    element.classList.add("dropping");
  });
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", (event) => {
    element.classList.remove("dropping");
    const { files, items } = event.dataTransfer;
    if (!files.length) return;
    event.preventDefault();
    take(files[0], files.length > 1 || items[0].webkitGetAsEntry()?.isDirectory);
  });
}

export function importDialog(dropped, several) {
  const body = h(".stack");
  const element = dialog("Import", () => body);
  const close = () => element.close();

  function choose(trouble) {
    const picker = h("input.unseen", {
      type: "file",
      onchange: () => take(picker.files[0]),
    });
    const formats = "An export from ChatGPT, Claude, mem0, Mneno or bide; Markdown notes; or a zip of them.";
    const zone = h(
      "label.dropzone",
      picker,
      icon("upload"),
      h("strong", "Drop a file, or choose one"),
      h("span.quiet", formats),
    );
    fill(
      body,
      trouble && problemNotice(trouble),
      zone,
      h("p.quiet", "You see what it holds before anything changes."),
      session.may("memory:read") && region(() => api.get("/imports"), pastView, { on: ["memory", "undo"] }),
    );
  }

  function take(file, several) {
    if (several) choose({ detail: "One file at a time.", fix: "Put them in one zip, and drop that." });
    else run(file, { preview: true });
  }

  async function run(file, options) {
    const heading = meta(inert(file.name), bytes(file.size));
    const status = h("div", progress({ label: "Reading" }));
    fill(body, heading, status);
    try {
      const query = { name: file.name, ...options };
      const report = await follow(
        "POST",
        "/imports",
        { body: file, query },
        (type, data) => type === "progress" && fill(status, progress(data)),
      );
      if (!report.preview) announce("memory");
      fill(body, heading, reportView(report), h(".actions", nextSteps(file, options, report)));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (!Array.isArray(error.value)) return choose(error);
      const users = select("user", null, Object.fromEntries(error.value.map((user) => [user, user])));
      const preview = ({ user }) => run(file, { preview: true, user });
      fill(body, heading, form(field("Whose memories", users, error.detail), "Preview", preview));
    }
  }

  function nextSteps(file, { user }, report) {
    if (report.preview && report.notes + report.turns + report.faded > 0) {
      return [button("Import it", () => run(file, { user }), { kind: "primary" }), button("Cancel", close)];
    }
    const undo = () => undoBatch(report.id, close);
    return [
      button("Done", close, { kind: "primary" }),
      report.id && session.may("memory:read") && button("See its notes", () => notesDialog(report.id)),
      report.id && button("Undo", undo, { symbol: "rotate-ccw" }),
    ];
  }

  acceptDrops(element, take);
  if (dropped) take(dropped, several);
  else choose();
}

function pastView(imports) {
  const line = ({ id, at, file, notes, turns }) =>
    row(
      [
        h("p.clamped", { dir: "auto" }, inert(file || "An import")),
        meta(when(at), counted(notes, "note"), turns && counted(turns, "turn")),
      ],
      button("Notes", () => notesDialog(id), { kind: "small", key: `notes ${id}` }),
      button("Undo", () => undoBatch(id), { kind: "small", key: `undo ${id}` }),
    );
  return imports.length > 0 && h("section", h("h3", "Earlier imports"), rows(imports.map(line)));
}

function notesDialog(id) {
  let offset = 0;
  const turn = (label, to) => {
    const go = () => {
      offset = to;
      return list.refresh();
    };
    return button(label, go, { kind: "small", key: label });
  };
  const line = (note) =>
    row([noteLink(note.id, note.note), meta(note.imported_from && inert(note.imported_from), note.reason)]);
  const draw = ({ notes, total }) => [
    h("p", { role: "status" }, counted(total, "note")),
    rows(notes.map(line)),
    h(
      ".actions",
      offset > 0 && turn("Previous", offset - PAGE),
      offset + PAGE < total && turn("Next", offset + PAGE),
    ),
  ];
  const load = () => api.get(path`/imports/${id}/notes`, { offset, limit: PAGE });
  const list = region(load, draw, { on: ["memory"] });
  dialog("Imported notes", () => list);
}

function reportView({ summary, warnings, skipped, samples }) {
  const causes = Object.entries(skipped).map(([cause, count]) => `${cause} (${number(count)})`);
  return [
    h("p", { role: "status" }, h("strong", summary)),
    warnings.map((warning) => notice(warning)),
    samples.map((sample) => h("blockquote", h("p.clamped", { dir: "auto" }, sample))),
    causes.length > 0 && h("p.hint", `Skipped: ${causes.join(", ")}.`),
  ];
}
