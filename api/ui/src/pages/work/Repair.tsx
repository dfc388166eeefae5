import { useState } from "preact/hooks";
import { useMay } from "../../api/session";
import { useNames } from "../../api/useNames";
import { useTask } from "../../api/useTask";
import { Dialog, openDialog } from "../../components/Dialog";
import { HubText } from "../../components/HubText";
import { Select } from "../../forms/inputs";
import { sentence } from "../../format";
import { path } from "../../router";
import { ActionDialog } from "../messages/ActionDialog";

export interface Finding {
  id: string;
  kind: string;
  cause: string;
  repair: string;
  target: string | null;
  partner: string | null;
  missing_fields: string[];
  count: number;
}

/** One way to repair a finding: its words, the names that it asks for, and what else it sends. */
interface Option {
  words: string;
  fields: string[];
  body?: object;
}

const LABELS: Record<string, string> = { from: "From", to: "Partner", to_target: "Target" };

/** Only those that apply to it. There are none where it has one repair, which needs no choice. */
function optionsOf({ kind, target, partner, missing_fields }: Finding): Option[] {
  const move = { words: "Move them to another target", fields: ["to_target"] };
  if (kind === "incomplete" && target) {
    const retry = {
      words: "Try again, now that the cause is mended",
      fields: [],
      body: { retry: true },
    };
    const supply = { words: "Give them another sender or partner", fields: missing_fields };
    return missing_fields.length > 0 ? [retry, supply, move] : [retry, move];
  }
  if (kind !== "orphan" || !target) return [];
  const rename = { words: "Send them to the partner under its new name", fields: ["to"] };
  const discard = { words: "Discard them, and keep their messages", fields: [] };
  return partner ? [rename, move, discard] : [move, discard];
}

/** The hub's own wording names the API's parameters wherever there is a choice. */
export function repairWords(finding: Finding): string {
  if (finding.kind === "duplicate")
    return "They can be intended. To discard one that is not delivered yet, open it.";
  const options = optionsOf(finding).map(({ words }) => words);
  if (options.length > 0) return `${options.join(". Or: ")}.`;
  return sentence(finding.repair.replaceAll("`", ""));
}

function countFirst(finding: Finding, effect: string, body?: object) {
  openDialog(
    <ActionDialog
      verb="repair"
      subject="this finding"
      effect={effect}
      path="/reconciliation/repair"
      body={{ finding: finding.id, ...body }}
      isBulk
    />,
  );
}

export function Repair({ finding }: { finding: Finding }) {
  if (!useMay("operator")) return null;
  if (finding.kind === "duplicate")
    return (
      <a class="button" href={path`/reconciliation/${finding.id}`}>
        Compare
      </a>
    );
  // Without a receiver, they are mended in the configuration or by their producer.
  if (finding.kind === "incomplete" && !finding.target) return null;
  const options = optionsOf(finding);
  const open = () =>
    options.length > 0
      ? openDialog(<Choice finding={finding} options={options} />)
      : countFirst(finding, repairWords(finding));
  return <button onClick={open}>Repair</button>;
}

function Choice({ finding, options }: { finding: Finding; options: Option[] }) {
  const [chosen, setChosen] = useState(options[0]?.words ?? "");
  const [values, setValues] = useState<Record<string, string>>({});
  const targets = useNames("targets");
  const names = {
    from: useNames("stations"),
    to: useNames("partners"),
    to_target: { ...targets, options: targets.options.filter((name) => name !== finding.target) },
  };
  const task = useTask();
  const { fields = [], body } = options.find(({ words }) => words === chosen) ?? {};
  function next() {
    const given = fields.map((key) => [key, values[key]] as const);
    const effect = [chosen, given.map(([, name]) => name).join(" to ")].filter(Boolean).join(": ");
    countFirst(finding, `${effect}.`, { ...body, ...Object.fromEntries(given) });
    return Promise.resolve();
  }
  return (
    <Dialog
      title="What becomes of these deliveries?"
      submit="Next"
      isReady={fields.every((key) => values[key])}
      task={task}
      onSubmit={next}
    >
      <p class="wrap">
        <HubText text={finding.cause} isSentence />
      </p>
      <Select
        label="What to do"
        options={options.map(({ words }) => words)}
        value={chosen}
        onChange={setChosen}
      />
      {fields.map((key) => (
        <Select
          key={key}
          label={LABELS[key] ?? key}
          placeholder="Choose one"
          {...names[key as keyof typeof names]}
          value={values[key] ?? ""}
          onChange={(name) => setValues({ ...values, [key]: name })}
        />
      ))}
    </Dialog>
  );
}
