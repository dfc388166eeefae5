// Pausing and resuming the deliveries to one partner.
import { useState } from "preact/hooks";
import { call } from "../../api/client";
import { useMay } from "../../api/session";
import type { List, PartnerPause, Pause } from "../../api/types";
import { useResource } from "../../api/useResource";
import { useTask } from "../../api/useTask";
import { now } from "../../clock";
import { Action } from "../../components/Action";
import { Badge } from "../../components/Badge";
import { closeDialog, Dialog, openDialog } from "../../components/Dialog";
import { Time } from "../../components/Time";
import { toast } from "../../components/Toasts";
import { problemAt } from "../../forms/Field";
import { TimeInput } from "../../forms/inputs";
import { path, withQuery } from "../../router";

/** Reads nothing unless `isWanted`. */
export const usePauses = (isWanted = true) =>
  useResource<List<PartnerPause>>(isWanted ? "/partner-pauses" : undefined).data?.items;

export const PauseEnd = ({ pause }: { pause: Pause }) => (
  <>until {pause.until ? <Time at={pause.until} /> : "resumed"}</>
);

export function ResumeButton({ partner, label = "Resume" }: { partner: string; label?: string }) {
  async function resume() {
    await call("POST", path`/partners/${partner}/resume`);
    return `Partner ${partner} is resumed.`;
  }
  return <Action label={label} run={resume} />;
}

function PauseDialog({ partner, pause }: { partner: string; pause?: Pause }) {
  const [openedAt] = useState(now);
  const [until, setUntil] = useState(pause?.until ?? "");
  const task = useTask();
  async function submit() {
    await call("POST", withQuery(path`/partners/${partner}/pause`, { until: until || null }));
    closeDialog();
    toast(`Partner ${partner} is paused.`);
  }
  return (
    <Dialog
      title={`Pause deliveries to ${partner}`}
      submit="Pause"
      task={task}
      fields={["until"]}
      onSubmit={submit}
    >
      <p>
        Their deliveries wait, without using attempts or stalling. What they send is still accepted.
      </p>
      <TimeInput
        label="Until"
        help="In your own time zone. Leave it empty to pause until you resume them."
        earliest={openedAt}
        error={problemAt(task.error, "until")}
        value={until}
        onChange={setUntil}
      />
    </Dialog>
  );
}

export function PauseButton({ partner, pause }: { partner: string; pause?: Pause }) {
  if (!useMay("operator")) return null;
  return (
    <button onClick={() => openDialog(<PauseDialog partner={partner} pause={pause} />)}>
      {pause ? "Change the end" : "Pause"}
    </button>
  );
}

export function PauseNotice({ partner, pause }: { partner: string; pause: Pause }) {
  return (
    <div class="form notice row plain">
      <Badge name="paused" />
      <p class="advice">
        {pause.user} has paused <a href={withQuery("/queues", { partner })}>their deliveries</a>{" "}
        <PauseEnd pause={pause} />.
      </p>
      <PauseButton partner={partner} pause={pause} />
      <ResumeButton partner={partner} />
    </div>
  );
}
