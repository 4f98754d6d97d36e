/** Markdown as elements. Raw HTML stays text, and an image is named but never fetched. */

import { lexer } from "../vendor/marked.js";
import { copyButton } from "./controls.js";
import { h, icon } from "./dom.js";
import { placeOf } from "./words.js";

const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };
const LINKABLE = ["http:", "https:", "mailto:"];
const BARE_COMMAND = /^bide (?:confirm(?: [\w-]+)?|wallet policy set FILE|[a-z]+(?: [a-z]+)?)$/;

export function markdown(text) {
  try {
    return nodes(lexer(text, { gfm: true, breaks: true }));
  } catch {
    // Nested deeper than the stack allows.
    return [h("p.verbatim", text)];
  }
}

const nodes = (tokens) => tokens.map((token) => (BUILDERS[token.type] ?? (() => token.raw))(token));
const inside = (tag) => (token) => h(tag, nodes(token.tokens));

const BUILDERS = {
  space: () => null,
  paragraph: (token) => h("p", { dir: "auto" }, nodes(token.tokens)),
  heading: (token) => h(token.depth < 3 ? "h2" : "h3", { dir: "auto" }, nodes(token.tokens)),
  blockquote: inside("blockquote"),
  strong: inside("strong"),
  em: inside("em"),
  del: inside("del"),
  hr: () => h("hr"),
  br: () => h("br"),
  escape: (token) => token.text,
  checkbox: (token) => (token.checked ? "☑ " : "☐ "),
  text: (token) => (token.tokens ? nodes(token.tokens) : decoded(token.text)),
  html: (token) => (token.block ? h("p.verbatim", token.raw.trimEnd()) : token.raw),
  codespan,
  code: (token) => h(".code", h("pre", { tabindex: 0 }, token.text), copyButton("Copy the code", token.text)),
  list: (token) =>
    h(token.ordered ? "ol" : "ul", { start: token.ordered && token.start }, token.items.map(inside("li"))),
  image: (token) => h("span.image", icon("image-off"), `Image not loaded: ${token.text} (${token.href})`),
  link,
  table,
};

/** A reply may be the daemon's own, or pass on its words. A link never hides what a command is given. */
function codespan({ text, inLink }) {
  const place = !inLink && placeOf(text);
  if (place && BARE_COMMAND.test(text)) return place;
  return [h("code", text), place && [" (", place, ")"]];
}

const linked = (token) => ({ ...token, inLink: true, tokens: token.tokens?.map(linked) });

/** The host is shown where the words do not give it, since a model may have been told what to link to. */
function link(token) {
  const url = URL.canParse(token.href) && new URL(token.href);
  if (!url || !LINKABLE.includes(url.protocol)) return token.raw;
  const anchor = h(
    "a",
    { href: url.href, target: "_blank", rel: "noopener noreferrer" },
    nodes(token.tokens.map(linked)),
  );
  const plain = !url.host || (token.text === token.href && token.text.startsWith(url.origin));
  return [anchor, !plain && h("span.host", ` (${url.host})`)];
}

function table(token) {
  const line = (cells, tag) =>
    h(
      "tr",
      cells.map((cell) => h(tag, { "--align": cell.align }, nodes(cell.tokens))),
    );
  const body = h(
    "tbody",
    token.rows.map((cells) => line(cells, "td")),
  );
  return h(".scrolls", { tabindex: 0 }, h("table", h("thead", line(token.header, "th")), body));
}

function decoded(text) {
  return text.replace(/&(?:#(\d{1,5})|(amp|lt|gt|quot|apos|nbsp));/g, (_, code, name) =>
    name ? ENTITIES[name] : String.fromCodePoint(Number(code)),
  );
}
