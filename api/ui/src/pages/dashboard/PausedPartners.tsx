import type { PartnerPause } from "../../api/types";
import { Card } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { Ago } from "../../components/Time";
import { path } from "../../router";
import { PauseEnd, ResumeButton, usePauses } from "../config/Pause";

const name = ({ partner, is_configured }: PartnerPause) =>
  is_configured ? (
    <a class="clip" href={path`/partners/${partner}`}>
      {partner}
    </a>
  ) : (
    `${partner} (removed)`
  );

const COLUMNS: Column<PartnerPause>[] = [
  { title: "Partner", cell: name },
  { title: "Paused", cell: ({ pause }) => <PauseEnd pause={pause} /> },
  { title: "By", cell: ({ pause }) => pause.user },
  { title: "Began", cell: ({ pause }) => <Ago at={pause.since} /> },
  { title: "Actions", class: "actions", cell: ({ partner }) => <ResumeButton partner={partner} /> },
];

/** A pause raises no alert, so this keeps one from being forgotten. */
export function PausedPartners() {
  const pauses = usePauses();
  if (!pauses?.length) return null;
  return (
    <Card title="Paused partners">
      <Table
        label="Paused partners"
        rows={pauses}
        keyOf={({ partner }) => partner}
        columns={COLUMNS}
        empty=""
      />
    </Card>
  );
}
