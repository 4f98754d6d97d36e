/** The pieces that screens are put together from. */

import { moment, relative } from "../core/format.js";
import { h } from "./dom.js";
import { worded } from "./words.js";

export function screen(title, subtitle, actions, ...content) {
  const heading = h("div", h("h1", { tabindex: -1 }, title), h("p.quiet", subtitle));
  return h(".screen", h("header.screen-head", heading, actions && h(".actions", actions)), content);
}

export function card(title, about, ...content) {
  return h("section.card.stack", h("header", h("h2", title), about && h("p.quiet", worded(about))), content);
}

export const rows = (items) => h("ul.rows", items);

export function row(content, ...actions) {
  return h("li.row", h(".row-main", content), h(".row-actions", actions));
}

/** Small facts in a line, with dots between. */
export function meta(...facts) {
  return h(
    "p.meta",
    facts.filter(Boolean).map((fact) => h("span", fact)),
  );
}

/** `tone` is good, warn, bad or a tier's name. */
export const badge = (text, tone) => h("span.badge", { "data-tone": tone }, text);

/** A bar that is `share` full, from 0 to 1. The words beside it say the same, so it is for the eye alone. */
export function bar(share, tone) {
  return h("span.bar", {
    "aria-hidden": true,
    "data-tone": tone,
    "--share": Math.min(1, Math.max(0, share)),
  });
}

export const when = (stamp) => h("time", { datetime: stamp, title: moment(stamp) }, relative(stamp));

/** `pairs` maps terms to their values. Those without one are left out. */
export function facts(pairs) {
  const shown = Object.entries(pairs).filter(([, value]) => value);
  return h(
    "dl.facts",
    shown.map(([term, value]) => h("div", h("dt", term), h("dd", value))),
  );
}

export function table(label, heads, lines) {
  const head = h(
    "thead",
    h(
      "tr",
      heads.map((text) => h("th", { scope: "col" }, text)),
    ),
  );
  const body = h(
    "tbody",
    lines.map((cells) =>
      h(
        "tr",
        cells.map((cell) => h("td", cell)),
      ),
    ),
  );
  return h(".scrolls", { tabindex: 0, role: "group", "aria-label": label }, h("table", head, body));
}

export function progress({ label, done, total }) {
  const percent = total ? ` ${Math.floor((100 * done) / total)}%` : "";
  return h("label.progress", `${label}…${percent}`, h("progress", total ? { value: done, max: total } : {}));
}
