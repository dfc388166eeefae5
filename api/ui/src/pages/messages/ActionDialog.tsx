import { useState } from "preact/hooks";
import { ApiError, asApiError, call } from "../../api/client";
import type { Job } from "../../api/types";
import { useNames } from "../../api/useNames";
import { useTask } from "../../api/useTask";
import { closeDialog, Dialog, openDialog } from "../../components/Dialog";
import { Loaded } from "../../components/Loaded";
import { toast } from "../../components/Toasts";
import { Select, TextInput } from "../../forms/inputs";
import { words } from "../../format";
import { JobDialog } from "../work/JobDialog";
import { Forecast, useDryRun } from "./Tally";

export const EFFECTS = {
  redeliver: "Tries again at once, with a fresh attempt budget.",
  redispatch: "Matches the routes as they are now, and adds the deliveries that are missing.",
  move: "Ends the delivery and hands the message to another target.",
  discard: "Ends the delivery for good. The message, its content and its history stay.",
};
export type Verb = keyof typeof EFFECTS;

interface Props {
  verb: Verb | "repair";
  subject: string;
  /** In place of the verb's own. */
  effect?: string;
  path: string;
  body?: object;
  /** Counts first, and then acts on exactly what was counted. */
  isBulk?: boolean;
  onDone?: () => void;
}

export function ActionDialog({ verb, subject, effect, path, body, isBulk, onDone }: Props) {
  const [reason, setReason] = useState("");
  const [target, setTarget] = useState("");
  const [isSure, setSure] = useState(false);
  const [round, setRound] = useState(0);
  const targets = useNames("targets");
  const task = useTask();
  const confirm = isSure || task.error?.needsConfirming === true;
  const request = { ...body, confirm, ...(target && { to_target: target }) };
  const forecast = useDryRun(path, isBulk ? request : undefined, round);

  async function act() {
    const { changed } = await call<{ changed: boolean }>("POST", path, {
      body: { ...request, reason: reason.trim() || null },
    });
    closeDialog();
    onDone?.();
    toast(changed ? `${words(verb)}: done.` : "There was nothing to change.");
  }

  async function startJob() {
    const body = {
      selection: forecast.data?.selection,
      reason: reason.trim() || null,
      wait: false,
    };
    try {
      openDialog(<JobDialog started={await call<Job>("POST", path, { body })} />);
    } catch (error) {
      if (asApiError(error).status !== 410) throw error;
      setRound(round + 1);
      throw new ApiError(410, "The count was out of date, so nothing was done. Check the new one.");
    }
    onDone?.();
  }

  return (
    <Dialog
      title={`${words(verb)} ${subject}?`}
      submit={words(verb) + (confirm ? " anyway" : "")}
      isReady={!isBulk || !!forecast.data?.count}
      task={task}
      onSubmit={isBulk ? startJob : act}
    >
      <p class="wrap">{effect ?? (verb !== "repair" && EFFECTS[verb])}</p>
      {verb === "move" && (
        <Select
          label="To"
          placeholder="Its exception target"
          options={targets}
          value={target}
          onChange={setTarget}
        />
      )}
      <TextInput
        label="Reason"
        help="Goes into the history with your name."
        value={reason}
        onChange={setReason}
      />
      {isBulk && <Loaded resource={forecast}>{(tally) => <Forecast tally={tally} />}</Loaded>}
      {(isSure || !!forecast.data?.needs_confirmation) && (
        <label>
          <input type="checkbox" checked={isSure} onChange={() => setSure(!isSure)} /> Include those
          of which the partner could get a second copy
        </label>
      )}
    </Dialog>
  );
}
