import { useQuery } from "../router";

export function Pager({ next }: { next?: string | null }) {
  const [query, change] = useQuery();
  if (!next && !query.cursor) return null;
  function turn(cursor?: string | null) {
    change({ cursor });
    scrollTo(0, 0);
  }
  return (
    <footer class="row">
      <button class="small" disabled={!query.cursor} onClick={() => turn(null)}>
        First page
      </button>
      <button class="small" disabled={!next} onClick={() => turn(next)}>
        Next page
      </button>
    </footer>
  );
}
