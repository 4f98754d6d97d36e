import { lasting } from "../core/storage.js";

export const THEMES = { system: "As the system", light: "Light", dark: "Dark" };

export const theme = () => lasting.get("theme") ?? "system";

export function applyTheme(chosen) {
  if (chosen) lasting.set("theme", chosen);
  document.documentElement.dataset.theme = theme();
}
