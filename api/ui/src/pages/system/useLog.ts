import { useEffect, useState } from "preact/hooks";
import { BASE } from "../../api/client";
import { now } from "../../clock";

const LINES_MAX = 500;
const TICK_MS = 1000;
const RECONNECT_TICKS = 2;

export interface LogLine {
  number: number;
  at: string;
  level: string;
  message: string;
  fields: Record<string, string>;
}

/** A line of the console's own among the hub's. */
const note = (message: string) =>
  JSON.stringify({ at: new Date(now()), level: "console", message, fields: {} });

/** The latest lines, newest first. Those from before a restart stay, since they may explain it. */
export function useLog(): { lines: LogLine[]; isConnected: boolean } {
  const [lines, setLines] = useState<LogLine[]>([]);
  const [isConnected, setConnected] = useState(true);
  useEffect(() => {
    let stream: EventSource | undefined;
    let kept: LogLine[] = [];
    let arrived: string[] = [];
    /** The latest that the hub has sent. Each connection starts with a tail that may repeat them. */
    let received: string[] = [];
    let repeats = new Set<string>();
    let wasOpen = false;
    let number = 0;
    let ticksUntilOpen = 0;

    function close(ticks: number) {
      stream?.close();
      stream = undefined;
      ticksUntilOpen = ticks;
    }

    function open() {
      stream = new EventSource(`${BASE}/logs?tail=${LINES_MAX}`);
      stream.onopen = () => {
        repeats = new Set(received);
        wasOpen = true;
        setConnected(true);
      };
      stream.onmessage = ({ data }: MessageEvent<string>) => {
        if (repeats.has(data)) return;
        arrived.push(data);
        received.push(data);
      };
      stream.addEventListener("lagged", () =>
        arrived.push(note("some lines came too fast to show")),
      );
      stream.onerror = () => {
        if (wasOpen) arrived.push(note("the connection to the hub was lost"));
        wasOpen = false;
        setConnected(false);
        close(RECONNECT_TICKS);
      };
    }

    // Only the lines that will be shown are parsed.
    function tick() {
      if (arrived.length > 0) {
        const parse = (json: string) => ({ ...(JSON.parse(json) as LogLine), number: number++ });
        kept = [...arrived.slice(-LINES_MAX).map(parse).reverse(), ...kept].slice(0, LINES_MAX);
        arrived = [];
        received = received.slice(-LINES_MAX);
        setLines(kept);
      }
      if (document.hidden) close(0);
      else if (!stream && --ticksUntilOpen <= 0) open();
    }

    open();
    const timer = setInterval(tick, TICK_MS);
    return () => {
      clearInterval(timer);
      close(0);
    };
  }, []);
  return { lines, isConnected };
}
