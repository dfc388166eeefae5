// The answer of `/reports/partners`.
import type { ACKS } from "../../api/types";

export interface Times {
  mean: number;
  median: number;
  p95: number;
  max: number;
}

export interface Traffic {
  messages: number;
  bytes: number;
  delivered: number;
  errors: number;
  refused: number;
  not_routed: number;
  under_way: number;
  time_to_delivery: Times | null;
}

export const FLOWS = ["inbound", "outbound", "relayed"] as const;
export type Flow = (typeof FLOWS)[number];

export interface Figures extends Record<Flow, Traffic> {
  acknowledgements: Record<(typeof ACKS)[number], number> & {
    time_to_acknowledgement: Times | null;
  };
}

export type Point = { at: string } & Record<Flow | "failures", number>;

export interface Report {
  since: string | null;
  until: string | null;
  retained_since: string;
  reaches_past_retention: boolean;
  items: (Figures & { partner: string; is_configured: boolean })[];
  other: Figures | null;
  total: Figures;
  step: "hour" | "day" | "month";
  points: Point[];
}
