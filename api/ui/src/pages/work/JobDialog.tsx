import { useEffect, useState } from "preact/hooks";
import { type ApiError, asApiError, call } from "../../api/client";
import { refresh } from "../../api/live";
import type { Job } from "../../api/types";
import { closeDialog, Dialog } from "../../components/Dialog";
import { Failure } from "../../components/Loaded";
import { toast } from "../../components/Toasts";
import { words } from "../../format";
import { path } from "../../router";
import { outcome, Skipped } from "../messages/Tally";
import { CancelJob, Progress } from "./Jobs";

const POLL_MS = 300;

/** Follows a job that has just begun. It stays open only if there is more to say than was counted. */
export function JobDialog({ started }: { started: Job }) {
  const [job, setJob] = useState(started);
  const [error, setError] = useState<ApiError>();
  useEffect(() => {
    const abort = new AbortController();
    const { signal } = abort;
    async function follow() {
      let latest = started;
      while (latest.state === "running") {
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
        // The job outlasts a restart of the hub, so a failed read is simply repeated.
        try {
          latest = await call<Job>("GET", path`/jobs/${started.id}`, { signal });
          setError(undefined);
        } catch (cause) {
          if (signal.aborted) return;
          setError(asApiError(cause));
        }
        setJob(latest);
      }
      refresh();
      if (latest.state !== "done" || latest.skipped > started.skipped) return;
      closeDialog();
      toast(outcome(latest));
    }
    void follow();
    return () => abort.abort();
  }, [started]);

  return (
    <Dialog title={`${words(job.action)}: ${job.state}`}>
      <Progress job={job} />
      <Failure error={error} />
      {job.state === "running" ? (
        <>
          <p>It goes on if you close this, and after a restart. You find it under Jobs.</p>
          <div class="row">
            <CancelJob job={job} />
          </div>
        </>
      ) : (
        <div class="notice warn" role="status">
          <b>{outcome(job)}</b>
          <Skipped tally={job} />
        </div>
      )}
    </Dialog>
  );
}
