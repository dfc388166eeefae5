import type { About } from "../../api/types";
import { useResource } from "../../api/useResource";
import { counted, local } from "../../format";

export function AboutHub() {
  const { data } = useResource<About>("/about", { isSlow: true });
  if (!data) return null;
  return (
    <p class="muted">
      Consign {data.version} has run{data.node && ` as node ${data.node}`} since{" "}
      {local(data.started_at)}, with {counted(data.shards, "shard")} on {data.io}.
    </p>
  );
}
