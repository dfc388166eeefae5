import type { ComponentChildren } from "preact";
import type { Resource } from "../api/useResource";
import { HubText } from "./HubText";
import { Empty } from "./Page";

export function Failure({ error }: { error?: Error }) {
  return error ? (
    <p class="notice bad" role="alert">
      <HubText text={error.message} isSentence />
    </p>
  ) : null;
}

interface Props<T> {
  resource: Resource<T>;
  children: (data: T) => ComponentChildren;
}

/** Old data stays while the hub is away, which the frame says once for the whole page. */
export function Loaded<T>({ resource: { data, error }, children }: Props<T>) {
  if (data === undefined) return error ? <Failure error={error} /> : <Empty>Loading…</Empty>;
  return (
    <>
      <Failure error={error?.status ? error : undefined} />
      {children(data)}
    </>
  );
}
