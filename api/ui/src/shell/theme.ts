import { createStore } from "../store";

export const THEMES = ["auto", "light", "dark"] as const;
type Theme = (typeof THEMES)[number];

const stored = THEMES.find((name) => name === localStorage.getItem("theme")) ?? "auto";

/** Gets a new object whenever the colours may have changed. */
export const theme = createStore({ name: stored });

export function setTheme(name: Theme) {
  localStorage.setItem("theme", name);
  document.documentElement.dataset.theme = name;
  theme.set({ name });
}

export function followTheme() {
  setTheme(stored);
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => setTheme(theme.get().name));
}
