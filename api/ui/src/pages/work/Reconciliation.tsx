import { useMay } from "../../api/session";
import { useResource } from "../../api/useResource";
import { Badge } from "../../components/Badge";
import { openDialog } from "../../components/Dialog";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { SteadyTable } from "../../components/SteadyTable";
import type { Column } from "../../components/Table";
import { Nothing } from "../../components/Time";
import { brief, count, counted, words } from "../../format";
import { withQuery } from "../../router";
import { ActionDialog } from "../messages/ActionDialog";
import { OrphanDialog } from "./OrphanDialog";
import { SupplyDialog } from "./SupplyDialog";

export interface Finding {
  id: string;
  kind: string;
  cause: string;
  repair: string;
  target: string | null;
  partner: string | null;
  count: number;
  message_ids: string[];
}

const WAITING = ["messages_waiting", "receipts_expected", "receipts_unmatched", "receipts_owed"];

const members = (finding: Finding) => withQuery("/messages", { ids: finding.message_ids.join() });

function Repair({ finding }: { finding: Finding }) {
  const { id, kind, repair } = finding;
  if (!useMay("operator")) return null;
  if (kind === "duplicate")
    return (
      <a class="button" href={members(finding)}>
        Compare
      </a>
    );
  const dialog =
    kind === "incomplete" ? (
      <SupplyDialog finding={finding} />
    ) : kind === "orphan" && finding.target ? (
      <OrphanDialog finding={finding} />
    ) : (
      <ActionDialog
        verb="repair"
        subject={counted(finding.count, "message")}
        effect={`${words(repair)}.`}
        path="/reconciliation/repair"
        body={{ finding: id }}
        isBulk
      />
    );
  return <button onClick={() => openDialog(dialog)}>Repair</button>;
}

/** The hub's own wording names the API's parameters. */
function remedy({ kind, target, partner, repair }: Finding) {
  if (kind === "incomplete") return "supply what is missing, or choose another target";
  if (partner) return "give the partner's new name, or move or discard the deliveries";
  return kind === "orphan" && target ? "move or discard the deliveries" : repair;
}

const COLUMNS: Column<Finding>[] = [
  { title: "Finding", class: "tight", cell: ({ kind }) => <Badge name={kind} /> },
  {
    title: "Count",
    class: "number",
    cell: (finding) =>
      finding.cause.startsWith("a stored receipt") ? (
        count(finding.count)
      ) : (
        <a href={members(finding)}>{count(finding.count)}</a>
      ),
  },
  { title: "Target", class: "nowrap", cell: ({ target }) => target ?? <Nothing /> },
  { title: "Cause", class: "prose", cell: ({ cause }) => cause },
  { title: "Repair", class: "remedy muted", cell: remedy },
  { title: "Actions", class: "actions", cell: (finding) => <Repair finding={finding} /> },
];

export function Reconciliation() {
  const report = useResource<{ counts: Record<string, number>; findings: Finding[] }>(
    "/reconciliation",
  );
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
                  {words(name)} <strong>{brief(counts[name] ?? 0)}</strong>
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
