import { useEffect, useRef, useState } from "preact/hooks";
import { useStore } from "../store";
import { toasts } from "./Toasts";

/**
 * Keeps a list's rows in their places while a person points at it or works in it by keyboard.
 * Rows still show their latest values; `isGone` tells those that have none. Spread `watch` on the
 * element around them.
 */
export function useSteady<T>(latest: T[], keyOf: (row: T) => string, isPinned = false) {
  const [isPointedAt, setPointedAt] = useState(false);
  const [hasFocus, setFocus] = useState(false);
  const shown = useRef(latest);
  const isHeld = (isPointedAt || hasFocus || isPinned) && shown.current.length > 0;
  const byKey = new Map(latest.map((row) => [keyOf(row), row]));
  shown.current = isHeld ? shown.current.map((row) => byKey.get(keyOf(row)) ?? row) : latest;

  const release = () => {
    setPointedAt(false);
    setFocus(false);
  };
  const watch = {
    onPointerMove: () => setPointedAt(true),
    onPointerLeave: () => setPointedAt(false),
    onFocusIn: ({ target }: Event) =>
      setFocus(
        target instanceof Element &&
          target.matches("a:focus-visible, input:focus-visible, button:focus-visible"),
      ),
    onFocusOut: () => setFocus(false),
  };
  const isGone = (row: T) => !byKey.has(keyOf(row));
  return { rows: shown.current, isGone, isHeld, watch, release };
}

/** As `useSteady`, but the rows move on after the person's own action, which a toast follows. */
export function useSteadyUntilAction<T>(latest: T[], keyOf: (row: T) => string) {
  const steady = useSteady(latest, keyOf);
  const latestToast = useStore(toasts).at(-1);
  useEffect(() => {
    if (latestToast) steady.release();
  });
  return steady;
}
