// Imports partners from a spreadsheet, after a preview of what that changes.
import { useEffect, useState } from "preact/hooks";
import { type ApiError, asApiError, call, type FieldProblem } from "../../api/client";
import { useTask } from "../../api/useTask";
import { Badge } from "../../components/Badge";
import { closeDialog, Dialog } from "../../components/Dialog";
import { FileButton } from "../../components/FileButton";
import { HubText } from "../../components/HubText";
import { Failure } from "../../components/Loaded";
import { type Column, Table } from "../../components/Table";
import { Nothing } from "../../components/Time";
import { toast } from "../../components/Toasts";
import { count, counted } from "../../format";
import { TextInput } from "../../forms/inputs";
import { withQuery } from "../../router";

const ROWS_SHOWN_MAX = 200;
/** So that one preview serves files that are chosen together, or a name that is being typed. */
const PREVIEW_DELAY_MS = 400;

interface Row {
  row: number;
  name: string;
  result: "added" | "changed" | "unchanged";
  changed_keys: string[];
}

interface Import {
  added: number;
  changed: number;
  unchanged: number;
  partners: Row[];
  warnings: FieldProblem[];
}

const summary = ({ added, changed, unchanged }: Import) =>
  `${count(added)} added, ${count(changed)} changed, ${count(unchanged)} unchanged`;

const ROWS: Column<Row>[] = [
  { title: "Row", class: "number", cell: ({ row }) => row },
  { title: "Partner", cell: ({ name }) => <span class="clip">{name}</span> },
  { title: "Result", cell: ({ result }) => <Badge name={result} /> },
  { title: "Keys", class: "prose", cell: (row) => row.changed_keys.join(", ") || <Nothing /> },
];

function Problems({ label, problems }: { label: string; problems: FieldProblem[] }) {
  if (problems.length === 0) return null;
  const columns: Column<FieldProblem>[] = [
    { title: "Row", class: "number", cell: ({ line }) => line ?? <Nothing /> },
    { title: "Column", cell: ({ key }) => key || <Nothing /> },
    { title: label, class: "prose", cell: ({ message }) => <HubText text={message} /> },
  ];
  const keyOf = (problem: FieldProblem) => JSON.stringify(problem);
  return <Table label={label} rows={problems} keyOf={keyOf} columns={columns} empty="" />;
}

function Preview({ result }: { result: Import }) {
  const touched = result.partners.filter((row) => row.result !== "unchanged");
  return (
    <>
      <p>
        <strong>{summary(result)}.</strong> Nothing is saved yet.
      </p>
      <Problems label="Warning" problems={result.warnings} />
      <Table
        label="Changes"
        rows={touched.slice(0, ROWS_SHOWN_MAX)}
        keyOf={({ name }) => name}
        columns={ROWS}
        empty="The spreadsheet changes nothing."
      />
      {touched.length > ROWS_SHOWN_MAX && (
        <p class="muted">And {count(touched.length - ROWS_SHOWN_MAX)} more.</p>
      )}
    </>
  );
}

/** A copy, so that what is imported is what the preview has shown. */
const copyOf = async (file: File) => new File([await file.arrayBuffer()], file.name);

function send(sheet: File, files: File[], into: string, isDryRun: boolean, signal?: AbortSignal) {
  const body = new FormData();
  for (const file of [sheet, ...files]) body.append("file", file);
  const address = withQuery("/partner-import", {
    dry_run: isDryRun || null,
    into: into.trim() || null,
  });
  return call<Import>("POST", address, { body, signal });
}

export function ImportDialog() {
  const [sheet, setSheet] = useState<File>();
  const [files, setFiles] = useState<File[]>([]);
  const [into, setInto] = useState("");
  const [preview, setPreview] = useState<{ result?: Import; error?: ApiError }>();
  const task = useTask();

  useEffect(() => {
    if (!sheet) return;
    const abort = new AbortController();
    const show = (shown: typeof preview) => abort.signal.aborted || setPreview(shown);
    const check = () =>
      send(sheet, files, into, true, abort.signal).then(
        (result) => show({ result }),
        (cause) => show({ error: asApiError(cause) }),
      );
    setPreview(undefined);
    const timer = setTimeout(() => void check(), PREVIEW_DELAY_MS);
    return () => {
      clearTimeout(timer);
      abort.abort();
    };
  }, [sheet, files, into]);

  const add = (file: File) =>
    setFiles((files) => [...files.filter(({ name }) => name !== file.name), file]);

  async function submit() {
    if (!sheet) return;
    const result = await send(sheet, files, into, false);
    closeDialog();
    toast(`The partners are imported: ${summary(result)}.`);
  }

  const { result, error } = preview ?? {};
  const mistakes = (result ? task.error : error)?.problems ?? [];
  return (
    <Dialog
      title="Import partners"
      submit="Import"
      isReady={!!result && result.added + result.changed > 0}
      task={task}
      onSubmit={submit}
    >
      <p class="import">
        Save the spreadsheet as CSV. Its columns are <code>name</code> and the keys of a partner,
        such as <code>as2_id</code>, <code>url</code>, <code>certificates</code> and{" "}
        <code>tags</code>. An empty cell changes nothing, and no partner is removed.
      </p>
      <div class="row">
        <FileButton
          label="Choose the spreadsheet"
          onFile={(file) => void copyOf(file).then(setSheet)}
        />
        <span class="clip">{sheet?.name}</span>
      </div>
      <div class="row">
        <FileButton
          label="Add the certificates that it names"
          multiple
          onFile={(file) => void copyOf(file).then(add)}
        />
        {files.length > 0 && counted(files.length, "file")}
      </div>
      <TextInput
        label="File for new partners"
        help="If the configuration includes further files: one of them, such as partners/{name}.toml."
        placeholder="the main file"
        value={into}
        onChange={setInto}
      />
      <div class="stack" role="status">
        {sheet && !preview && <p class="muted">Checking…</p>}
        <Failure error={error} />
        {mistakes.length > 1 && <Problems label="Mistake" problems={mistakes} />}
        {result && <Preview result={result} />}
      </div>
    </Dialog>
  );
}
