import { button, form } from "./controls.js";
import { h, uniqueId } from "./dom.js";

/** Shows a modal dialog. `draw` gets the function that closes it. */
export function dialog(title, draw, { wide = false } = {}) {
  const opener = document.activeElement?.dataset.key;
  const close = () => element.close();
  const heading = h("h2", { id: uniqueId() }, title);
  const element = h(
    "dialog",
    { class: wide ? "wide" : null, "aria-labelledby": heading.id },
    h("header", heading, button("Close", close, { kind: "bare", symbol: "x" })),
    h(".trouble"),
    h(".stack", draw(close)),
  );
  element.addEventListener("close", () => {
    element.remove();
    // What opened it may have been drawn anew since.
    if (opener && document.activeElement === document.body) {
      document.querySelector(`[data-key="${CSS.escape(opener)}"]`)?.focus();
    }
  });
  document.body.append(element);
  element.showModal();
  return element;
}

/** A form in a dialog, which closes when the work is done. */
export function formDialog(title, content, label, work, { kind = "primary" } = {}) {
  const element = dialog(title, (close) => {
    const cancel = button("Cancel", close, { key: "cancel" });
    const finish = async (...values) => {
      // Closing it now would look like a way to call the work off.
      const exits = element.querySelectorAll("header button, [data-key=cancel]");
      const lock = (locked) => {
        for (const exit of exits) exit.disabled = locked;
        element.setAttribute("closedby", locked ? "none" : "closerequest");
        element.oncancel = () => !locked;
      };
      lock(true);
      try {
        await work(...values);
      } finally {
        lock(false);
      }
      close();
    };
    return form(content, label, finish, { kind, beside: cancel });
  });
  (element.querySelector("input, textarea, select") ?? element.querySelector("[data-key=cancel]")).focus();
  return element;
}

/** Asks before something that cannot be undone. */
export function confirmDialog(title, content, label, work) {
  return formDialog(title, content, label, work, { kind: "danger" });
}
