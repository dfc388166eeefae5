import { useEffect, useState } from "preact/hooks";
import { BASE } from "../../api/client";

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

/** The latest lines, newest first. Only those that a tick will show are parsed. */
export function useLog(): LogLine[] {
  const [lines, setLines] = useState<LogLine[]>([]);
  useEffect(() => {
    let stream: EventSource | undefined;
    let kept: LogLine[] = [];
    let arrived: string[] = [];
    let number = 0;
    let ticksUntilOpen = 0;

    function close(ticks: number) {
      stream?.close();
      [stream, ticksUntilOpen] = [undefined, ticks];
    }

    function open() {
      stream = new EventSource(`${BASE}/logs?tail=${LINES_MAX}`);
      // Each connection starts with the tail, which replaces what is shown.
      stream.onopen = () => ([kept, arrived] = [[], []]);
      stream.onmessage = ({ data }: MessageEvent<string>) => arrived.push(data);
      stream.onerror = () => close(RECONNECT_TICKS);
    }

    function tick() {
      if (arrived.length > 0) {
        const added = arrived
          .splice(0)
          .slice(-LINES_MAX)
          .map((json) => ({ ...(JSON.parse(json) as LogLine), number: number++ }));
        kept = [...added.reverse(), ...kept].slice(0, LINES_MAX);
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
  return lines;
}
