import { session } from "../core/session.js";
import { h } from "../ui/dom.js";

const OPENERS = [
  ["Tell it about you", "My name is "],
  ["Have it keep something", "Remember that "],
  ["Set a reminder", "Remind me to stretch in 30 minutes"],
];

/** What an empty thread shows. */
export function welcome(suggest) {
  const opener = ([label, text]) =>
    h(
      "button.opener",
      { onclick: () => suggest(text) },
      h("strong", label),
      h("span.quiet", `“${text.trim()}${text.endsWith(" ") ? "…" : ""}”`),
    );
  return h(
    ".welcome",
    h("h2", `${session.me.name} is here.`),
    h(
      "p.lead",
      "There is one conversation, and it goes on for as long as you like. Lasting facts and what you come back to are kept. Passing remarks fade.",
    ),
    h(".openers", OPENERS.map(opener)),
    session.me.route.model.startsWith("local") &&
      h(
        "p.quiet",
        "It thinks with a small model on this machine, which is downloaded on first use. ",
        session.may("admin") && h("a", { href: "#/settings/route" }, "Choose another"),
      ),
  );
}
