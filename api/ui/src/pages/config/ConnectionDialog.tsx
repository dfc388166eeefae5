import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../../api/client";
import { useMay } from "../../api/session";
import type { Service } from "../../api/types";
import { useTask } from "../../api/useTask";
import { Dialog, openDialog } from "../../components/Dialog";
import { toast } from "../../components/Toasts";
import { words } from "../../format";
import type { Entry } from "../../forms/values";
import { path, withQuery } from "../../router";
import { type Check, CheckList } from "./CheckList";

interface Offer {
  setting: string;
  value: string;
}

interface Report {
  node: string | null;
  has_failed: boolean;
  checks: Check[];
  offer: Offer | null;
}

interface Props extends Pick<Service, "role" | "name"> {
  /** A form that is not saved, to be tested in place of the settings in force. */
  form?: { entry: Entry; fillIn: (key: string, value: string) => void };
}

export function ConnectionTestButton(props: Props) {
  if (!useMay("operator")) return null;
  return (
    <button type="button" onClick={() => openDialog(<ConnectionDialog {...props} />)}>
      Test the connection
    </button>
  );
}

function ConnectionDialog({ role, name, form }: Props) {
  const [report, setReport] = useState<Report>();
  const [accepted, setAccepted] = useState<Entry>();
  const task = useTask();
  const ofService = (verb: string) => withQuery(path`/services/${name}/${verb}`, { role });

  async function test(changes = accepted) {
    setReport(undefined);
    const address = form ? path`/${role}s/${name}/test` : ofService("test");
    const body = form && { ...form.entry, ...changes, name };
    setReport(await call<Report>("POST", address, { body }));
  }

  async function accept(offer: Offer) {
    if (form) {
      form.fillIn(offer.setting, offer.value);
    } else {
      await call("POST", ofService("accept"), { body: offer });
      toast(`${words(offer.setting)} is saved.`);
    }
    const changes = { ...accepted, [offer.setting]: offer.value };
    setAccepted(changes);
    await test(changes);
  }

  // It moves no message and changes nothing, so it starts unasked.
  const start = useRef(() => task.run(test));
  useEffect(() => start.current(), []);

  return (
    <Dialog
      title={`Connection of ${role} ${name}`}
      submit="Run again"
      isDone
      task={task}
      onSubmit={test}
    >
      <div class="stack checks" role="status">
        {!report && task.isBusy && (
          <p class="muted">
            Trying {form ? "what is in the form" : "the saved settings"}, for up to 50 seconds. No
            message is moved…
          </p>
        )}
        {report && <Checks report={report} isUnsaved={!!form} />}
        {report?.offer && (
          <Offered offer={report.offer} onAccept={(offer) => task.run(() => accept(offer))} />
        )}
      </div>
    </Dialog>
  );
}

function Checks({ report, isUnsaved }: { report: Report; isUnsaved: boolean }) {
  const { node, has_failed, checks } = report;
  return (
    <>
      <p class={`notice ${has_failed ? "bad" : "plain"}`}>
        {has_failed ? "A check has failed." : "No check has failed."}
        {node && ` It was tried from node ${node}.`}
        {isUnsaved && " The form is not saved yet."}
      </p>
      <CheckList checks={checks} label={words} />
    </>
  );
}

function Offered({ offer, onAccept }: { offer: Offer; onAccept: (offer: Offer) => void }) {
  const mayAccept = useMay("admin");
  const noun = words(offer.setting).toLowerCase();
  return (
    <>
      <h3>The server's {noun}</h3>
      <p class="wrap">
        <code>{offer.value}</code>
      </p>
      <div class="row">
        <p class="advice muted">
          Accept it only once the server's owner has confirmed this fingerprint.
          {!mayAccept && " An admin can accept it."}
        </p>
        {mayAccept && (
          <button type="button" onClick={() => onAccept(offer)}>
            Accept this {noun}
          </button>
        )}
      </div>
    </>
  );
}
