import type { ComponentChildren } from "preact";
import type { ApiError } from "../api/client";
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

/** For a read that is repeated. The frame says once for the whole page that the hub is away. */
export const ReadFailure = ({ error }: { error?: ApiError }) => (
  <Failure error={error?.status ? error : undefined} />
);

interface Props<T> {
  resource: Resource<T>;
  children: (data: T) => ComponentChildren;
}

/** Old data stays while the hub is away. */
export function Loaded<T>({ resource: { data, error }, children }: Props<T>) {
  if (data === undefined) return error ? <Failure error={error} /> : <Empty>Loading…</Empty>;
  return (
    <>
      <ReadFailure error={error} />
      {children(data)}
    </>
  );
}
