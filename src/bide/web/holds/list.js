/** The list of a hold that is not a payment: what a yes applies to, and what the owner may add. */

import { inert } from "../core/format.js";
import { h } from "../ui/dom.js";

const words = ({ label, text }) => [
  h("span.hint", label),
  text && h("span.verbatim", { dir: "auto" }, inert(text)),
];

const list = (items) =>
  items.length > 0 &&
  h(
    "ul.listed",
    items.map((item) => h("li", words(item))),
  );

/** The element has `chosen()`, which gives the numbers of the ticked choices. */
export function holdList({ items, choices }) {
  const boxes = choices.map(() => h("input", { type: "checkbox" }));
  const choice = (one, at) =>
    h(
      "div",
      h("label.check", boxes[at], h("span.listed", words({ ...one, label: `${at + 1}. ${one.label}` }))),
      list(one.along),
    );
  const element = h(
    ".stack",
    list(items),
    choices.length > 0 &&
      h("fieldset.offers.stack", h("legend", "These stay, unless you tick them"), choices.map(choice)),
  );
  element.chosen = () => boxes.flatMap((box, at) => (box.checked ? [at + 1] : []));
  return element;
}
