import type { Certificate, List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Loaded } from "../../components/Loaded";
import { Card } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { words } from "../../format";
import { path } from "../../router";
import { Expiry, expiresSoon, SOON_DAYS } from "../config/Certificates";

const COLUMNS: Column<Certificate>[] = [
  {
    title: "Of",
    cell: ({ role, name }) => (
      <a href={path`/${role}s/${name}`}>
        {words(role)} {name}
      </a>
    ),
  },
  { title: "Subject", class: "wrap", cell: ({ subject }) => subject },
  {
    title: "Expires",
    class: "number",
    cell: (certificate) => <Expiry certificate={certificate} />,
  },
];

export function ExpiringCertificates() {
  const certificates = useResource<List<Certificate>>("/certificates", { isSlow: true });
  return (
    <Card title="Certificates about to expire">
      <Loaded resource={certificates}>
        {({ items }) => (
          <Table
            label="Certificates about to expire"
            columns={COLUMNS}
            rows={items.filter(expiresSoon).sort((a, b) => a.not_after.localeCompare(b.not_after))}
            keyOf={({ role, name, fingerprint }) => role + name + fingerprint}
            empty={`None expires within ${SOON_DAYS} days.`}
          />
        )}
      </Loaded>
    </Card>
  );
}
