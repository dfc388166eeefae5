import { useEffect, useState } from "preact/hooks";
import { asApiError, call } from "../../api/client";
import type { DryRun, Tally } from "../../api/types";
import type { Resource } from "../../api/useResource";
import { HubText } from "../../components/HubText";
import { MessageLink } from "../../components/MessageLink";
import { count, counted, words } from "../../format";

const EXAMPLES_MAX = 3;

/** What an action would do. Without a body, nothing is asked. A new `round` counts again. */
export function useDryRun<T>(path: string, body: object | undefined, round: number): Resource<T> {
  const request = JSON.stringify(body);
  const [state, setState] = useState<Resource<T> & { request: string; round: number }>();
  useEffect(() => {
    if (!request) return;
    const abort = new AbortController();
    const body = { ...(JSON.parse(request) as object), dry_run: true };
    call<T>("POST", path, { body, signal: abort.signal }).then(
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
          Not <MessageLink id={message_id} />: <HubText text={detail} />
        </li>
      ))}
    </ul>
  );
}

export function Forecast({ tally }: { tally: DryRun }) {
  const statuses = Object.entries(tally.statuses).map(
    ([status, messages]) => `${count(messages)} ${words(status)}`,
  );
  return (
    <div class={`notice ${tally.count ? "busy" : "warn"}`} role="status">
      <b>
        This will change {count(tally.count)} of {counted(tally.matched, "message")}.
      </b>
      {statuses.length > 0 && <p>By status: {statuses.join(", ")}.</p>}
      <Skipped tally={tally} />
    </div>
  );
}
