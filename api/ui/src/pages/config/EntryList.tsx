import { useMay } from "../../api/session";
import type { List } from "../../api/types";
import { useConfigSchema } from "../../api/useConfigSchema";
import { useResource } from "../../api/useResource";
import { Badge } from "../../components/Badge";
import { openDialog } from "../../components/Dialog";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { Nothing } from "../../components/Time";
import { asText, type Entry } from "../../forms/values";
import { path } from "../../router";
import { ImportDialog } from "./ImportDialog";
import { usePauses } from "./Pause";
import { inheritedBy, useDefaults } from "./partnerDefaults";
import { RouteTester } from "./RouteTester";
import type { Section } from "./sections";

const nameOf = (entry: Entry) => asText(entry.name);

export function EntryList({ section }: { section: Section }) {
  const { at, title, noun, lead } = section;
  const entries = useResource<List<Entry>>(at, { isSlow: true });
  const schema = useConfigSchema(section.schemaName);
  const mayEdit = useMay("admin");
  const defaults = useDefaults(section);
  const paused = new Set(usePauses(noun === "partner")?.map(({ partner }) => partner));
  const columns: Column<Entry>[] = [
    {
      title: "Name",
      cell: (entry) => (
        <>
          <a class="clip" href={at + path`/${nameOf(entry)}`}>
            {nameOf(entry)}
          </a>{" "}
          {paused.has(nameOf(entry)) && <Badge name="paused" />}
        </>
      ),
    },
    ...Object.entries(section.columns).map(([title, text]) => ({
      title,
      cell: (entry: Entry) =>
        text({ ...inheritedBy(entry, defaults), ...entry }, schema.data ?? {}) || <Nothing />,
    })),
  ];
  if (entries.data?.items.some((entry) => entry.file))
    columns.push({ title: "File", cell: (entry) => asText(entry.file) || "the main file" });
  const empty = (
    <>
      No {noun}s yet.{" "}
      {mayEdit ? <a href={`${at}/.new`}>Add the first.</a> : "An admin can add one."}
    </>
  );
  return (
    <Page
      title={title}
      lead={lead}
      actions={
        <>
          {noun === "partner" && (
            <a class="button" href={`${at}/.defaults`}>
              Defaults
            </a>
          )}
          {mayEdit && noun === "partner" && (
            <button onClick={() => openDialog(<ImportDialog />)}>Import a spreadsheet</button>
          )}
          {mayEdit && (
            <a class="button primary" href={`${at}/.new`}>
              Add a {noun}
            </a>
          )}
        </>
      }
    >
      <Card>
        <Loaded resource={schema.data ? entries : { error: schema.error }}>
          {({ items }) => (
            <Table label={title} rows={items} keyOf={nameOf} columns={columns} empty={empty} />
          )}
        </Loaded>
      </Card>
      {noun === "route" && <RouteTester />}
    </Page>
  );
}
