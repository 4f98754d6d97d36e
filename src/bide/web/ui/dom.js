/** Building elements. A string is always a text node: nothing on the page is parsed as HTML. */

import ICONS from "../vendor/lucide.js";

/** `h("p.quiet", {title: "…"}, "text", child, [more])`. The attributes are optional; so is any child. */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag || "div");
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.startsWith("aria-") || typeof value !== "boolean") element.setAttribute(name, value);
    else element.toggleAttribute(name, value);
  }
  for (const child of present(rest)) element.append(child);
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
}

/** Replaces the children. Focus moves to the new element that has the old one's `data-key`. */
export function fill(element, ...children) {
  const hadFocus = element.contains(document.activeElement);
  const key = document.activeElement?.dataset.key;
  element.replaceChildren(...present(children));
  if (!hadFocus || element.contains(document.activeElement)) return;
  const root = element.closest("dialog, main") ?? element;
  const heir = key && root.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!heir) element.tabIndex = -1;
  (heir || element).focus({ preventScroll: true });
}

/** Makes these the children, and leaves alone those that are in place, with their focus and selection. */
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

export function icon(name) {
  const shapes = ICONS[name].map(([tag, attributes]) => svg(tag, attributes));
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, shapes);
}

let lastId = 0;
export const uniqueId = () => `e${++lastId}`;
