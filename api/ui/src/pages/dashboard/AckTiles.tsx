import { toneOf } from "../../components/Badge";
import { brief } from "../../format";

export type AckCounts = Record<"pending" | "overdue" | "rejected", number>;

/** The hub counts no further. */
const PENDING_COUNTED_MAX = 10_000;

const TILES = [
  ["pending", "Ack pending", "/messages?ack=pending"],
  ["overdue", "Ack overdue", "/alerts?kind=ack_overdue&state=open"],
  ["rejected", "Ack rejected", "/alerts?kind=ack_rejected&state=open"],
] as const;

/** A hub that awaits no acknowledgements has none of these. */
export function AckTiles({ counts }: { counts: AckCounts }) {
  if (!Object.values(counts).some(Boolean)) return null;
  return (
    <div class="tiles">
      {TILES.map(([ack, label, address]) => (
        <div key={ack} class={`card tile ${counts[ack] ? toneOf(ack) : "zero plain"}`}>
          <a href={address}>
            <span class="dot">{label}</span>{" "}
            <strong>
              {brief(counts[ack])}
              {ack === "pending" && counts[ack] >= PENDING_COUNTED_MAX && "+"}
            </strong>
          </a>
        </div>
      ))}
    </div>
  );
}
