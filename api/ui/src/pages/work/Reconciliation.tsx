import { useResource } from "../../api/useResource";
import { Badge } from "../../components/Badge";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { SteadyTable } from "../../components/SteadyTable";
import type { Column } from "../../components/Table";
import { Nothing } from "../../components/Time";
import { brief, count, words } from "../../format";
import { path } from "../../router";
import { type Finding, Repair, repairWords } from "./Repair";

export interface Report {
  counts: Record<string, number>;
  findings: Finding[];
}

export const WAITING = [
  "messages_waiting",
  "receipts_expected",
  "receipts_unmatched",
  "receipts_owed",
];

const COLUMNS: Column<Finding>[] = [
  { title: "Finding", class: "tight", cell: ({ kind }) => <Badge name={kind} /> },
  {
    title: "Count",
    class: "number",
    cell: (finding) => <a href={path`/reconciliation/${finding.id}`}>{count(finding.count)}</a>,
  },
  {
    title: "Target",
    class: "nowrap",
    isLasting: true,
    cell: ({ target }) => target ?? <Nothing />,
  },
  {
    title: "Cause",
    class: "prose",
    isLasting: true,
    cell: ({ cause }) => <HubText text={cause} />,
  },
  { title: "Repair", class: "remedy muted", cell: repairWords },
  { title: "Actions", class: "actions", cell: (finding) => <Repair finding={finding} /> },
];

export function Reconciliation() {
  const report = useResource<Report>("/reconciliation");
  return (
    <Page
      title="Reconciliation"
      lead="What waits, and what does not add up. Each repair shows what it would change first."
    >
      <Loaded resource={report}>
        {({ counts, findings }) => (
          <>
            <div class="tiles">
              {WAITING.map((name) => (
                <div key={name} class={counts[name] ? "card tile" : "card tile zero"}>
                  <a href={`/reconciliation/${name}`}>
                    {words(name)} <strong>{brief(counts[name] ?? 0)}</strong>
                  </a>
                </div>
              ))}
            </div>
            <Card title="Findings">
              <SteadyTable
                label="Findings"
                rows={findings}
                keyOf={({ id }) => id}
                columns={COLUMNS}
                empty="Everything adds up. There is nothing to repair."
              />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
