import { useEffect, useState } from "preact/hooks";
import { asApiError, call } from "../../api/client";
import type { DryRun, Tally } from "../../api/types";
import type { Resource } from "../../api/useResource";
import { MessageLink } from "../../components/MessageLink";
import { count, counted } from "../../format";

const EXAMPLES_MAX = 3;

/** What a bulk action would do. Without a body, nothing is asked. A new `round` counts again. */
export function useDryRun(path: string, body: object | undefined, round: number): Resource<DryRun> {
  const request = JSON.stringify(body);
  const [state, setState] = useState<Resource<DryRun> & { request: string; round: number }>();
  useEffect(() => {
    if (!request) return;
    const abort = new AbortController();
    const body = { ...(JSON.parse(request) as object), dry_run: true };
    call<DryRun>("POST", path, { body, signal: abort.signal }).then(
      (data) => setState({ request, round, data }),
      (error) => abort.signal.aborted || setState({ request, round, error: asApiError(error) }),
    );
    return () => abort.abort();
  }, [path, request, round]);
  return state && state.request === request && state.round === round ? state : {};
}

export const outcome = (tally: Tally) =>
  `Changed ${counted(tally.count, "message")}${tally.skipped ? `; left ${count(tally.skipped)} alone` : ""}.`;

export function Skipped({ tally, most = EXAMPLES_MAX }: { tally: Tally; most?: number }) {
  return (
    <ul>
      {tally.skipped_examples.slice(0, most).map(({ message_id, detail }) => (
        <li key={message_id}>
          Not <MessageLink id={message_id} />: {detail}
        </li>
      ))}
    </ul>
  );
}

export function Forecast({ tally }: { tally: Tally }) {
  return (
    <div class={`notice ${tally.count ? "busy" : "warn"}`} role="status">
      <b>
        This will change {count(tally.count)} of {counted(tally.matched, "message")}.
      </b>
      <Skipped tally={tally} />
    </div>
  );
}
