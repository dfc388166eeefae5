import type { ComponentChildren } from "preact";
import { asApiError, BASE, send } from "../api/client";
import { Dialog, openDialog } from "./Dialog";
import { Failure } from "./Loaded";

/** A browser shows nothing of why a download is refused, so this asks first. */
export function Download({ path, children }: { path: string; children: ComponentChildren }) {
  async function start(event: MouseEvent) {
    event.preventDefault();
    try {
      await (await send("GET", path)).body?.cancel();
      Object.assign(document.createElement("a"), { href: BASE + path, download: "" }).click();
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
