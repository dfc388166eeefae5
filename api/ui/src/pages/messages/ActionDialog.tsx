import { useState } from "preact/hooks";
import { ApiError, asApiError, call } from "../../api/client";
import type { DryRun, Job, List, Verb } from "../../api/types";
import { useIsLimited } from "../../api/session";
import { useNames } from "../../api/useNames";
import { useResource } from "../../api/useResource";
import { useTask } from "../../api/useTask";
import { closeDialog, Dialog, openDialog } from "../../components/Dialog";
import { HubText } from "../../components/HubText";
import { Failure, Loaded } from "../../components/Loaded";
import { toast } from "../../components/Toasts";
import { Select, TextInput } from "../../forms/inputs";
import { words } from "../../format";
import { JobDialog } from "../work/JobDialog";
import { Forecast, useDryRun } from "./Tally";

export const EFFECTS: Record<Verb, string> = {
  redeliver: "Tries again at once, with a fresh attempt budget.",
  redispatch: "Matches the routes as they are now, and adds the deliveries that are missing.",
  move: "Ends the delivery and hands the message to another target.",
  discard: "Ends the delivery for good. The message, its content and its history stay.",
  close_ack:
    "Closes the alert about an overdue or rejecting acknowledgement. Nothing is sent, and the message stays as it is.",
};

/** The last segment of an action's route. */
export const routeOf = (verb: Verb) => verb.replace("_", "-");

interface Props {
  verb: Verb | "repair";
  subject: string;
  /** In place of the verb's own. */
  effect?: string;
  path: string;
  body?: object;
  /** The target of the deliveries, if they all have the same. */
  target?: string | null;
  /** Counts first, and then acts on exactly what was counted. */
  isBulk?: boolean;
  onDone?: () => void;
}

/** The targets to move to, and the words for the exception target if there is one. */
function useDestinations(isMove: boolean, from?: string | null) {
  type Target = { name: string; exception_target?: string };
  const isLimited = useIsLimited();
  const { data, error } = useResource<List<Target>>(isMove && !isLimited ? "/targets" : undefined, {
    isSlow: true,
  });
  const known = useNames("targets", isMove && isLimited);
  // Such a user cannot read the targets, so the dry run says if there is no exception target.
  if (isLimited) {
    const options = known.options.filter((name) => name !== from);
    return { ...known, options, usual: "Its exception target" };
  }
  const all = data?.items ?? [];
  const own = all.find(
    ({ name, exception_target }) => exception_target && (!from || name === from),
  );
  const usual =
    own && (from ? `${own.exception_target}, its exception target` : "Its exception target");
  const options = all.map(({ name }) => name).filter((name) => name !== from);
  return { usual, options, loadError: error };
}

/** A dry run comes first, so that a refusal or a doubt shows before the person acts. */
export function ActionDialog(props: Props) {
  const { verb, subject, effect, path, body, isBulk, onDone } = props;
  const [reason, setReason] = useState("");
  const [destination, setDestination] = useState("");
  const [isSure, setSure] = useState(false);
  const [round, setRound] = useState(0);
  const { usual, ...destinations } = useDestinations(verb === "move", props.target);
  const task = useTask();
  const request = { ...body, confirm: isSure, ...(destination && { to_target: destination }) };
  const isComplete = verb !== "move" || !!destination || !!usual;
  const forecast = useDryRun<DryRun>(path, isComplete ? request : undefined, round);
  const refusal = task.error ?? forecast.error;
  const confirm = isSure || refusal?.needsConfirming === true;

  async function act() {
    const { changed } = await call<{ changed: boolean }>("POST", path, {
      body: { ...request, confirm, reason: reason.trim() || null },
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
      title={`${words(verb)}${verb === "close_ack" ? " for" : ""} ${subject}?`}
      submit={words(verb) + (confirm ? " anyway" : "")}
      isReady={isBulk ? !!forecast.data?.count : !!(forecast.data ?? forecast.error)}
      task={task}
      onSubmit={isBulk ? startJob : act}
    >
      <p class="wrap">
        <HubText text={effect ?? (verb === "repair" ? "" : EFFECTS[verb])} />
      </p>
      {verb === "move" && (
        <Select
          label="To"
          placeholder={usual ?? "Choose a target…"}
          {...destinations}
          value={destination}
          onChange={setDestination}
        />
      )}
      <TextInput
        label="Reason"
        help="Goes into the history with your name."
        value={reason}
        onChange={setReason}
      />
      {isBulk && isComplete && (
        <Loaded resource={forecast}>{(tally) => <Forecast tally={tally} />}</Loaded>
      )}
      {isBulk && forecast.error && (
        <button type="button" onClick={() => setRound(round + 1)}>
          Count again
        </button>
      )}
      {!isBulk && !task.error && <Failure error={forecast.error} />}
      {(isSure || (isBulk && !!forecast.data?.needs_confirmation)) && (
        <label>
          <input type="checkbox" checked={isSure} onChange={() => setSure(!isSure)} /> Include those
          of which the other side could get a second copy
        </label>
      )}
    </Dialog>
  );
}
