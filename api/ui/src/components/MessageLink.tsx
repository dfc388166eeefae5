import { shortId } from "../format";
import { path } from "../router";

export function MessageLink({ id, name }: { id: string; name?: string | null }) {
  return (
    <a href={path`/messages/${id}`} class={name ? "wrap" : "mono nowrap"} title={id}>
      {name || shortId(id)}
    </a>
  );
}
