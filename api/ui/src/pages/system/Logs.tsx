import { useState } from "preact/hooks";
import { toneOf } from "../../components/Badge";
import { HubText } from "../../components/HubText";
import { LiveDot } from "../../components/LiveDot";
import { MessageLink } from "../../components/MessageLink";
import { Card, Empty, Page } from "../../components/Page";
import { Segments } from "../../components/Segments";
import { Time } from "../../components/Time";
import { useSteady } from "../../components/useSteady";
import { type LogLine, useLog } from "./useLog";

const LEVELS: Record<string, string[] | undefined> = {
  all: undefined,
  warnings: ["warn", "error", "console"],
  errors: ["error", "console"],
};

const pairs = (fields: LogLine["fields"]) =>
  Object.entries(fields)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");

export function Logs() {
  const [levels, setLevels] = useState("all");
  const [text, setText] = useState("");
  const [isPaused, setPaused] = useState(false);
  const { lines, isConnected } = useLog();
  const { rows, isHeld, watch } = useSteady(lines, ({ number }) => String(number), isPaused);
  const hasText = ({ level, message, fields }: LogLine) =>
    `${level} ${message} ${pairs(fields)}`.toLowerCase().includes(text.trim().toLowerCase());
  const shown = rows.filter(
    (line) => (LEVELS[levels]?.includes(line.level) ?? true) && hasText(line),
  );
  return (
    <Page title="Logs" lead="The latest 500 lines, newest first, from LOG_STREAM_LEVEL up.">
      <Card>
        <header>
          <LiveDot held={isHeld ? "Held in place" : undefined} isConnected={isConnected} />
          <div class="row">
            <input
              class="small"
              aria-label="Filter the lines"
              placeholder="Filter"
              value={text}
              onInput={(event) => setText(event.currentTarget.value)}
            />
            <Segments
              label="Levels"
              options={Object.keys(LEVELS)}
              value={levels}
              onChange={setLevels}
            />
            <button onClick={() => setPaused(!isPaused)}>{isPaused ? "Resume" : "Pause"}</button>
          </div>
        </header>
        {shown.length === 0 && (
          <Empty>No line to show. New ones appear as the hub writes them.</Empty>
        )}
        <ol class="log mono" {...watch}>
          {shown.map((line) => (
            <Line key={line.number} line={line} />
          ))}
        </ol>
      </Card>
    </Page>
  );
}

function Line({ line: { at, level, message, fields } }: { line: LogLine }) {
  const { message_id, ...rest } = fields;
  return (
    <li>
      <span class="muted">
        <Time at={at} precise />
      </span>
      <b class={toneOf(level)}>{level}</b>
      <p>
        <HubText text={message} /> <span class="muted">{pairs(rest)}</span>{" "}
        {message_id && <MessageLink id={message_id} />}
      </p>
    </li>
  );
}
