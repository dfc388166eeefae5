import { useEffect, useState } from "preact/hooks";
import { asApiError, send } from "../../api/client";
import type { Resource } from "../../api/useResource";
import { Loaded } from "../../components/Loaded";
import { size } from "../../format";
import { readable } from "./readable";

const PREVIEW_BYTES_MAX = 64 * 1024;

/** Stops reading early, since a message can have gigabytes. */
async function readStart(path: string, signal: AbortSignal) {
  const response = await send("GET", path, { signal });
  const reader = response.body?.getReader();
  const bytes = new Uint8Array(PREVIEW_BYTES_MAX + 1);
  let length = 0;
  while (reader && length < bytes.length) {
    const chunk = (await reader.read()).value?.subarray(0, bytes.length - length);
    if (!chunk) break;
    bytes.set(chunk, length);
    length += chunk.length;
  }
  await reader?.cancel();
  const { text, note } = readable(bytes.subarray(0, Math.min(length, PREVIEW_BYTES_MAX)));
  const cut =
    length > PREVIEW_BYTES_MAX ? `This is only the first ${size(PREVIEW_BYTES_MAX)}.` : "";
  return { text, note: `${note} ${cut}`.trim() };
}

export function Preview({ path }: { path: string }) {
  const [start, setStart] = useState<Resource<{ text: string; note: string }>>({});
  useEffect(() => {
    const abort = new AbortController();
    readStart(path, abort.signal).then(
      (data) => setStart({ data }),
      (error) => setStart({ error: asApiError(error) }),
    );
    return () => abort.abort();
  }, [path]);
  return (
    <Loaded resource={start}>
      {({ text, note }) => (
        <>
          <pre class="preview" tabIndex={0} role="group" aria-label="Preview">
            {text}
          </pre>
          {note && <footer class="muted">{note}</footer>}
        </>
      )}
    </Loaded>
  );
}
