import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Task } from "../api/useTask";
import { createStore, useStore } from "../store";
import { Failure } from "./Loaded";

// It lives outside the page, so that it stays when a live update removes the row that opened it.
const current = createStore<VNode | null>(null);

export const openDialog = (dialog: VNode) => current.set(dialog);
export const closeDialog = () => current.set(null);
export const DialogHost = () => useStore(current);

interface Props {
  title: string;
  /** The main button's label. Without it, the dialog can only be closed. */
  submit?: string;
  isReady?: boolean;
  task?: Task;
  onSubmit?: () => Promise<unknown>;
  children: ComponentChildren;
}

export function Dialog({ title, submit, isReady = true, task, onSubmit, children }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    const opener = document.activeElement;
    dialog?.showModal();
    return () => {
      dialog?.close();
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);

  function run(event: Event) {
    event.preventDefault();
    if (onSubmit && isReady) task?.run(onSubmit);
  }

  return (
    <dialog ref={element} aria-labelledby="dialog-title" onCancel={closeDialog}>
      <form class="stack" onSubmit={run}>
        <h2 id="dialog-title">{title}</h2>
        {children}
        <Failure error={task?.error?.problems.length ? undefined : task?.error} />
        <footer class="row">
          <button type="button" onClick={closeDialog}>
            {submit ? "Cancel" : "Close"}
          </button>
          {submit && (
            <button class="primary" disabled={!isReady} aria-busy={task?.isBusy}>
              {submit}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}
