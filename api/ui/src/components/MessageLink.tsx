import { path } from "../router";

/** An ID starts with the time, so its end is what tells two apart. */
export function MessageLink({ id, name }: { id: string; name?: string | null }) {
  return (
    <a href={path`/messages/${id}`} class={name ? undefined : "mono nowrap"} title={name ?? id}>
      {name || `…${id.slice(-10)}`}
    </a>
  );
}
