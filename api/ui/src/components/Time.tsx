import { now } from "../clock";
import { local, relative } from "../format";

export const Nothing = () => <span class="muted">–</span>;

/** Leaves out today's date. The title has the exact time in UTC. */
export function Time({ at, precise = false }: { at?: string | null; precise?: boolean }) {
  if (!at) return <Nothing />;
  const [date, clock = ""] = local(at).split("T");
  const isToday = local(now()).startsWith(`${date}T`);
  const text = `${isToday ? "" : `${date} `}${precise ? clock : clock.slice(0, 8)}`;
  return (
    <time class="nowrap" dateTime={at} title={at}>
      {text}
    </time>
  );
}

export function Ago({ at }: { at?: string | null }) {
  return at ? (
    <time class="nowrap" dateTime={at} title={at}>
      {relative(at)}
    </time>
  ) : (
    <Nothing />
  );
}
