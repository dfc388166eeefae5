import type { ComponentChildren } from "preact";
import { asApiError, BASE, send } from "../api/client";
import { Dialog, openDialog } from "./Dialog";
import { Failure } from "./Loaded";

/** Larger content is not held in the page. The browser fetches it again, straight to a file. */
const HELD_BYTES_MAX = 256 * 2 ** 20;
/** The browser needs the held content until it has started to save it. */
const HELD_MS = 60_000;

function fileName(response: Response): string {
  const disposition = response.headers.get("Content-Disposition") ?? "";
  const quoted = /^attachment; filename="(.*)"$/.exec(disposition)?.[1];
  if (quoted !== undefined) return quoted.replace(/\\(.)/g, "$1");
  return decodeURIComponent(/filename\*=UTF-8''(.*)/.exec(disposition)?.[1] ?? "");
}

function save(href: string, download: string) {
  Object.assign(document.createElement("a"), { href, download }).click();
}

async function fetchAndSave(path: string) {
  const response = await send("GET", path);
  if (Number(response.headers.get("Content-Length")) > HELD_BYTES_MAX) {
    await response.body?.cancel();
    return save(BASE + path, "");
  }
  // A partner's HTML must never become a page of the console's origin.
  const content = new Blob([await response.blob()], { type: "application/octet-stream" });
  const address = URL.createObjectURL(content);
  save(address, fileName(response));
  setTimeout(() => URL.revokeObjectURL(address), HELD_MS);
}

/** A browser shows nothing of why a download is refused, so this makes the request itself. */
export function Download({ path, children }: { path: string; children: ComponentChildren }) {
  async function start(event: MouseEvent) {
    event.preventDefault();
    try {
      await fetchAndSave(path);
    } catch (error) {
      openDialog(
        <Dialog title="The download has failed">
          <Failure error={asApiError(error)} />
        </Dialog>,
      );
    }
  }
  return (
    <a class="button" href={BASE + path} download onClick={(event) => void start(event)}>
      {children}
    </a>
  );
}
