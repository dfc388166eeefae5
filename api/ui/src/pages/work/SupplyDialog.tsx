import { useState } from "preact/hooks";
import { useNames, useParties } from "../../api/useNames";
import { useTask } from "../../api/useTask";
import { Dialog, openDialog } from "../../components/Dialog";
import { Select, TextInput } from "../../forms/inputs";
import { counted } from "../../format";
import { ActionDialog } from "../messages/ActionDialog";
import type { Finding } from "./Reconciliation";

/** Asks for what incomplete messages lack, then goes on to the repair's count. */
export function SupplyDialog({ finding }: { finding: Finding }) {
  const [values, setValues] = useState<Record<string, string>>({});
  const [parties, targets, task] = [useParties(), useNames("targets"), useTask()];
  const field = (key: string) => ({
    value: values[key] ?? "",
    placeholder: "Unchanged",
    onChange: (value: string) => setValues({ ...values, [key]: value }),
  });
  const given = Object.entries(values).filter(([, value]) => value);
  function next() {
    const body = { finding: finding.id, ...Object.fromEntries(given) };
    const effect = `With ${given.map(([key, value]) => `${key} = ${value}`).join(", ")}.`;
    openDialog(
      <ActionDialog
        verb="repair"
        subject={counted(finding.count, "message")}
        effect={effect}
        path="/reconciliation/repair"
        body={body}
        isBulk
      />,
    );
    return Promise.resolve();
  }
  return (
    <Dialog
      title="Supply what is missing"
      submit="Next"
      isReady={given.length > 0}
      task={task}
      onSubmit={next}
    >
      <p class="wrap">{finding.cause}</p>
      <Select label="From" options={parties} {...field("from")} />
      <Select label="To" options={parties} {...field("to")} />
      <TextInput label="File name" {...field("file_name")} />
      <Select label="Or hand them to another target" options={targets} {...field("to_target")} />
    </Dialog>
  );
}
