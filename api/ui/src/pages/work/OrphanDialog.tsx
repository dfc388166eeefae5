import { useState } from "preact/hooks";
import { useNames } from "../../api/useNames";
import { useTask } from "../../api/useTask";
import { Dialog, openDialog } from "../../components/Dialog";
import { Select } from "../../forms/inputs";
import { counted } from "../../format";
import { ActionDialog } from "../messages/ActionDialog";
import type { Finding } from "./Reconciliation";

const WAYS = {
  to: "Send them to the partner under its new name",
  to_target: "Move them to another target",
  discard: "Discard them, and keep their messages",
};
type Way = keyof typeof WAYS;

/** Asks what becomes of deliveries whose target or partner is gone, then goes on to the count. */
export function OrphanDialog({ finding }: { finding: Finding }) {
  const [way, setWay] = useState<Way>(finding.partner ? "to" : "to_target");
  const [name, setName] = useState("");
  const partners = useNames("partners");
  const targets = useNames("targets");
  const task = useTask();
  function next() {
    const isDiscard = way === "discard";
    openDialog(
      <ActionDialog
        verb="repair"
        subject={counted(finding.count, "message")}
        effect={`${WAYS[way]}${isDiscard ? "" : `: ${name}`}.`}
        path="/reconciliation/repair"
        body={{ finding: finding.id, ...(!isDiscard && { [way]: name }) }}
        isBulk
      />,
    );
    return Promise.resolve();
  }
  return (
    <Dialog
      title="What becomes of these deliveries?"
      submit="Next"
      isReady={way === "discard" || !!name}
      task={task}
      onSubmit={next}
    >
      <p class="wrap">{finding.cause}</p>
      <Select
        label="What to do"
        options={Object.keys(WAYS).filter((key) => key !== "to" || finding.partner)}
        show={(key) => WAYS[key as Way]}
        value={way}
        onChange={(key) => {
          setWay(key as Way);
          setName("");
        }}
      />
      {way !== "discard" && (
        <Select
          label={way === "to" ? "Partner" : "Target"}
          placeholder="Choose one"
          options={way === "to" ? partners : targets}
          value={name}
          onChange={setName}
        />
      )}
    </Dialog>
  );
}
