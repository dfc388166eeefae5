import type { MessageDetail } from "../../api/types";
import { HubText } from "../../components/HubText";
import { Card } from "../../components/Page";
import { Time } from "../../components/Time";

/** Only for the dot's colour. What follows a line's second colon can be a partner's words. */
function toneOf(text: string): string {
  const start = text.split(": ", 2).join(": ");
  if (/attempt \d+ failed|stalled|^not routed|interrupted/.test(start)) return "warn";
  if (/(^|: )(failed|refused)/.test(start)) return "bad";
  return /(^|: )delivered/.test(start) ? "good" : "plain";
}

export function History({ lines }: { lines: MessageDetail["history"] }) {
  return (
    <Card title="History">
      <ol class="history">
        {lines.map(({ at, text, user }, index) => (
          <li key={index}>
            <span class="muted mono">
              <Time at={at} precise />
            </span>
            <p class={toneOf(text)}>
              <HubText text={text} /> {user && <span class="badge busy">{user}</span>}
            </p>
          </li>
        ))}
      </ol>
    </Card>
  );
}
