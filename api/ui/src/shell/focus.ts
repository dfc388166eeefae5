// Keeps the keyboard's place when what has the focus is removed, as a resolved row is.

const CONTROLS = "a[href], button:not(:disabled), input, select";

/** The focused element and its ancestors, each with its position among its siblings. */
let trail: { element: Element; position: number }[] = [];

function remember({ target }: FocusEvent) {
  if (!(target instanceof Element) || target.closest("dialog")) return;
  trail = [];
  for (let element: Element | null = target; element; element = element.parentElement) {
    const siblings = [...(element.parentElement?.children ?? [])];
    trail.push({ element, position: siblings.indexOf(element) });
  }
}

/** Goes to the row that has taken its place, or else to the nearest part of the page that is left. */
function restore() {
  const focused = trail[0]?.element;
  const isHidden = focused?.isConnected && !focused.checkVisibility({ visibilityProperty: true });
  const hasFocus = document.activeElement !== document.body && !isHidden;
  if (!focused || hasFocus || (focused.isConnected && !isHidden)) return;
  if (document.querySelector("dialog[open]")) return;
  const depth = trail.findIndex(({ element }, depth) => depth > 0 && element.isConnected);
  const parent = trail[depth]?.element;
  const successor = parent?.children[trail[depth - 1]?.position ?? 0] ?? parent?.lastElementChild;
  const near = [successor, parent?.closest("tr, li"), parent?.closest("section")];
  const controls = near.flatMap((part) => [
    ...(part?.querySelectorAll<HTMLElement>(CONTROLS) ?? []),
  ]);
  const next = controls.find((control) => control.checkVisibility({ visibilityProperty: true }));
  (next ?? document.querySelector("main"))?.focus({ preventScroll: true });
}

/** Returns the function that stops it. */
export function keepFocus(): () => void {
  const observer = new MutationObserver(restore);
  observer.observe(document.body, { childList: true, subtree: true });
  addEventListener("focusin", remember);
  return () => {
    observer.disconnect();
    removeEventListener("focusin", remember);
  };
}
