import { useState } from "preact/hooks";
import { toneOf } from "../../components/Badge";
import { MessageLink } from "../../components/MessageLink";
import { Card, Empty, Page } from "../../components/Page";
import { Segments } from "../../components/Segments";
import { Time } from "../../components/Time";
import { useSteady } from "../../components/useSteady";
import { type LogLine, useLog } from "./useLog";

const LEVELS: Record<string, string[] | undefined> = {
  all: undefined,
  warnings: ["warn", "error"],
  errors: ["error"],
};

export function Logs() {
  const [levels, setLevels] = useState("all");
  const [text, setText] = useState("");
  const [isPaused, setPaused] = useState(false);
  const { rows, isHeld, watch } = useSteady(useLog(), ({ number }) => String(number), isPaused);
  const hasText = (line: LogLine) =>
    [line.message, ...Object.values(line.fields)]
      .join(" ")
      .toLowerCase()
      .includes(text.trim().toLowerCase());
  const shown = rows.filter(
    (line) => (LEVELS[levels]?.includes(line.level) ?? true) && hasText(line),
  );
  return (
    <Page title="Logs" lead="The latest 500 lines, newest first, from LOG_STREAM_LEVEL up.">
      <Card>
        <header>
          <span class={`dot muted ${isHeld ? "plain" : "good"}`}>
            {isHeld ? "Held in place" : "Live"}
          </span>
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
  const pairs = Object.entries(rest)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${value}`);
  return (
    <li>
      <span class="muted">
        <Time at={at} precise />
      </span>
      <b class={toneOf(level)}>{level}</b>
      <p>
        {message} <span class="muted">{pairs.join(" ")}</span>{" "}
        {message_id && <MessageLink id={message_id} />}
      </p>
    </li>
  );
}
