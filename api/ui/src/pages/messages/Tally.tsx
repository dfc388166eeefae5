import { useEffect, useState } from "preact/hooks";
import { asApiError, call } from "../../api/client";
import type { Resource } from "../../api/useResource";
import { MessageLink } from "../../components/MessageLink";
import { count, counted } from "../../format";

const EXAMPLES_MAX = 3;

export interface Tally {
  matched: number;
  count: number;
  skipped: number;
  needs_confirmation: number;
  skipped_examples: { message_id: string; detail: string }[];
}

/** What a bulk action would do. Without a body, nothing is asked. */
export function useDryRun(path: string, body?: object): Resource<Tally> {
  const request = JSON.stringify(body);
  const [state, setState] = useState<Resource<Tally> & { request: string }>();
  useEffect(() => {
    if (!request) return;
    const abort = new AbortController();
    const body = { ...(JSON.parse(request) as object), dry_run: true };
    call<Tally>("POST", path, { body, signal: abort.signal }).then(
      (data) => setState({ request, data }),
      (error) => abort.signal.aborted || setState({ request, error: asApiError(error) }),
    );
    return () => abort.abort();
  }, [path, request]);
  return state && state.request === request ? state : {};
}

export const outcome = (tally: Tally) =>
  `Changed ${counted(tally.count, "message")}${tally.skipped ? `; left ${count(tally.skipped)} alone` : ""}.`;

export function Forecast({ tally }: { tally: Tally }) {
  return (
    <div class={`notice ${tally.count ? "busy" : "warn"}`} role="status">
      <b>
        This will change {count(tally.count)} of {counted(tally.matched, "message")}.
      </b>
      <ul>
        {tally.skipped_examples.slice(0, EXAMPLES_MAX).map(({ message_id, detail }) => (
          <li key={message_id}>
            Not <MessageLink id={message_id} />: {detail}
          </li>
        ))}
      </ul>
    </div>
  );
}
