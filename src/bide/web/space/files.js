/** One folder of the space. A file is shown as text or saved, and never opened by the browser. */

import { api, download } from "../core/api.js";
import { bytes, inert, number } from "../core/format.js";
import { session } from "../core/session.js";
import { button } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { h, icon } from "../ui/dom.js";
import { meta, row, rows, when } from "../ui/layout.js";
import { empty } from "../ui/notices.js";
import { region } from "../ui/region.js";

const SYMBOLS = { folder: "folder", link: "link" };

const folderLink = (path, name) =>
  h("a", { href: `#/space/${encodeURIComponent(path.toWellFormed())}` }, inert(name));

export function files(folder) {
  const names = folder.split("/").filter(Boolean);
  const trail = names.map((name, at) => [" / ", folderLink(names.slice(0, at + 1).join("/"), name)]);
  const draw = ({ entries, total }) => [
    entries.length
      ? rows(entries.map((entry) => line(entry, [...names, entry.name].join("/"))))
      : nothing(folder),
    total > entries.length && h("p.quiet", `And ${number(total - entries.length)} more.`),
  ];
  return h(
    "section.card.stack.files",
    h("h2", folder ? [folderLink("", "Home"), trail] : "Home"),
    region(() => api.get("/space/files", { path: folder }), draw, { on: ["space", "reply"] }),
  );
}

function nothing(folder) {
  if (folder) return h("p.quiet", "This folder is empty.");
  return empty(
    "folder",
    "No files yet",
    h(
      "p",
      `Ask ${session.me.name} to write something down or work something out, and its files appear here.`,
    ),
  );
}

function line(entry, path) {
  const name = {
    folder: () => folderLink(path, entry.name),
    file: () =>
      h("button.plain", { "data-key": path, onclick: () => preview(path, entry.name) }, inert(entry.name)),
  }[entry.kind]?.();
  const label = name ?? h("span.quiet", inert(entry.target ? `${entry.name} → ${entry.target}` : entry.name));
  return row(
    h(".file", icon(SYMBOLS[entry.kind] ?? "file"), label),
    meta(entry.kind === "file" && bytes(entry.size), when(entry.modified_at)),
  );
}

function preview(path, name) {
  const draw = ({ text, size, truncated }) => [
    text === null
      ? h("p.quiet", "This file is not text.")
      : h("pre.wraps", inert(text.replaceAll("\r\n", "\n"))),
    h(
      ".actions.sticky",
      button("Download", () => download("/space/file", { path }, name), { symbol: "download" }),
      meta(bytes(size), text !== null && truncated && "Only its start is shown"),
    ),
  ];
  dialog(inert(name), () => region(() => api.get("/space/text", { path }), draw), { wide: true });
}
