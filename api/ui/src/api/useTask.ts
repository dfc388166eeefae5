import { useState } from "preact/hooks";
import { type ApiError, asApiError } from "./client";
import { refresh } from "./live";

export interface Task {
  isBusy: boolean;
  error?: ApiError;
  run: (work: () => Promise<unknown>) => void;
}

/** The state of a change that a person asks for. Afterwards every page reads again. */
export function useTask(): Task {
  const [state, setState] = useState<Omit<Task, "run">>({ isBusy: false });
  async function run(work: () => Promise<unknown>) {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      await work();
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, error: asApiError(error) });
    }
    // A refusal often means that what is shown is out of date.
    refresh();
  }
  return { ...state, run: (work) => void run(work) };
}
