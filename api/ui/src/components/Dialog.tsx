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
  /** It shows a result, so there is nothing to cancel. */
  isDone?: boolean;
  task?: Task;
  /** The keys whose mistakes the dialog's fields show. */
  fields?: string[];
  onSubmit?: () => Promise<unknown>;
  children: ComponentChildren;
}

export function Dialog(props: Props) {
  const { title, submit, isReady = true, isDone, task, fields, onSubmit, children } = props;
  const element = useRef<HTMLDialogElement>(null);
  const isChanged = useRef(false);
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

  function escape(event: Event) {
    event.preventDefault();
    if (!isChanged.current || confirm("Close this, and lose what you typed?")) closeDialog();
    // A browser lets a second Escape close it regardless.
    else setTimeout(() => element.current?.showModal());
  }

  const problems = task?.error?.problems ?? [];
  const isShownAtFields = problems.length > 0 && problems.every(({ key }) => fields?.includes(key));
  return (
    <dialog ref={element} aria-labelledby="dialog-title" onCancel={escape}>
      <form
        class="stack"
        onSubmit={run}
        onInput={({ target }) => (isChanged.current ||= target instanceof HTMLInputElement)}
      >
        <h2 id="dialog-title">{title}</h2>
        {children}
        <Failure error={isShownAtFields ? undefined : task?.error} />
        <footer class="row">
          <button type="button" onClick={closeDialog}>
            {submit && !isDone ? "Cancel" : "Close"}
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
