import { api } from "../core/api.js";
import { session } from "../core/session.js";
import { applyTheme, theme, THEMES } from "../shell/theme.js";
import { button, field, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { card } from "../ui/layout.js";

export function browserSettings() {
  const themes = select("theme", theme(), THEMES, { onchange: () => applyTheme(themes.value) });
  const leave = (everywhere) => async () => {
    await api.delete("/sign-ins", { everywhere });
    // Drafts go too.
    sessionStorage.clear();
    session.end("You are signed out.");
  };
  const rights = session.operator ? "the operator's rights" : `the scopes ${session.scopes.join(", ")}`;
  return [
    card("Appearance", null, field("Theme", themes)),
    card(
      "Sign-in",
      `This browser has ${rights}, for 30 days from when it signed in.`,
      h(
        ".actions",
        button("Sign out", leave(false)),
        button("Sign out everywhere", leave(true), { kind: "wary" }),
      ),
    ),
  ];
}
