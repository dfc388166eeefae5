import { useEffect, useRef } from "preact/hooks";
import { followEvents, useIsLive } from "../api/live";
import { type Principal, useMayOpen } from "../api/session";
import { closeDialog, DialogHost } from "../components/Dialog";
import { Toasts } from "../components/Toasts";
import { navigate, useAddress } from "../router";
import { keepFocus } from "./focus";
import { ClosedPage, pageAt } from "./pages";
import { Sidebar } from "./Sidebar";

/** `/` goes to the search box from anywhere. */
function focusSearch(event: KeyboardEvent) {
  const isTyping =
    event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (location.pathname !== "/messages") navigate("/messages");
  setTimeout(() => document.querySelector<HTMLElement>("[role=search] input")?.focus());
}

export function Frame({ user, isPaused }: { user: Principal; isPaused: boolean }) {
  const { pathname } = useAddress();
  const isLive = useIsLive();
  const mayOpen = useMayOpen();
  const main = useRef<HTMLElement>(null);
  useEffect(() => (isPaused ? undefined : followEvents()), [isPaused]);
  useEffect(keepFocus, []);
  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);
  useEffect(() => {
    if (!main.current?.contains(document.activeElement))
      main.current?.focus({ preventScroll: true });
    return closeDialog;
  }, [pathname]);

  return (
    <div class={isPaused ? "shell covered" : "shell"}>
      <a class="skip unseen" href="#main">
        Skip to the page
      </a>
      <Sidebar user={user} />
      <main id="main" key={pathname} ref={main} tabIndex={-1}>
        {!isLive && (
          <p class="notice warn" role="status">
            Live updates are interrupted, so this page may be out of date. Reconnecting…
          </p>
        )}
        {mayOpen(pathname) ? pageAt(pathname) : <ClosedPage />}
      </main>
      <DialogHost />
      <Toasts />
    </div>
  );
}
