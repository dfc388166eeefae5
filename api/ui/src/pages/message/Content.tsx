import { useState } from "preact/hooks";
import type { MessageDetail } from "../../api/types";
import { Download } from "../../components/Download";
import { Card, Empty } from "../../components/Page";
import { Segments } from "../../components/Segments";
import { withQuery } from "../../router";
import { Preview } from "./Preview";

export function Content({ message: { id, stages, parts } }: { message: MessageDetail }) {
  const [chosen, setChosen] = useState<string>();
  const [part, setPart] = useState("0");
  const stage = chosen ?? stages[0];
  if (!stage)
    return (
      <Card title="Content">
        <Empty>None was stored. The history says why.</Empty>
      </Card>
    );
  const hasParts = stage === "unpacked" && parts.length > 1;
  const payload = withQuery(`/messages/${id}/payload`, { stage, part: hasParts ? part : null });
  const controls = (
    <>
      <Segments label="Stage" options={stages} value={stage} onChange={setChosen} />
      {hasParts && (
        <select
          class="small clip"
          aria-label="Attachment"
          value={part}
          onChange={(event) => setPart(event.currentTarget.value)}
        >
          {parts.map(({ file_name }, index) => (
            <option key={index} value={index}>
              {file_name ?? `Part ${index + 1}`}
            </option>
          ))}
        </select>
      )}
      <Download path={payload}>Download</Download>
    </>
  );
  return (
    <Card title="Content" actions={controls}>
      <Preview key={payload} path={payload} />
    </Card>
  );
}
