import { createStore, useStore } from "../store";

const SHOWN_MS = 4000;
const FAILURE_SHOWN_MS = 10_000;

export const toasts = createStore<{ text: string; tone: "good" | "bad" }[]>([]);

export function toast(text: string, tone: "good" | "bad" = "good") {
  const added = { text, tone };
  toasts.set([...toasts.get(), added]);
  const remove = () => toasts.set(toasts.get().filter((other) => other !== added));
  setTimeout(remove, tone === "good" ? SHOWN_MS : FAILURE_SHOWN_MS);
}

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {useStore(toasts).map(({ text, tone }) => (
        <p class={`notice ${tone}`}>{text}</p>
      ))}
    </div>
  );
}
