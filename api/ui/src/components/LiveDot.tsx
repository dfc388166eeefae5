import { useIsLive } from "../api/live";

/** Says whether a list follows the hub. `held` says why it does not, though it could. */
export function LiveDot({ held, isConnected = true }: { held?: string; isConnected?: boolean }) {
  if (!useIsLive() || !isConnected) return <span class="dot muted bad">Not connected</span>;
  return <span class={`dot muted ${held ? "plain" : "good"}`}>{held ?? "Live"}</span>;
}
