// A station's keys, and the steps from an old one to a new one.
import { useState } from "preact/hooks";
import { call } from "../../api/client";
import { useMay } from "../../api/session";
import type { Certificate } from "../../api/types";
import { useCertificates } from "../../api/useCertificates";
import { useTask } from "../../api/useTask";
import { now } from "../../clock";
import { Action } from "../../components/Action";
import { closeDialog, Dialog, openDialog } from "../../components/Dialog";
import { Loaded } from "../../components/Loaded";
import { Card } from "../../components/Page";
import { toast } from "../../components/Toasts";
import { problemAt } from "../../forms/Field";
import { TimeInput } from "../../forms/inputs";
import { path, withQuery } from "../../router";
import { CertificateItem, keyName } from "./Certificates";

const addressOf = ({ name, fingerprint }: Certificate) =>
  path`/stations/${name}/keys/${fingerprint}`;

function nextStep(keys: Certificate[]): string {
  const find = (...states: string[]) => keys.find(({ state }) => states.includes(state));
  const standby = find("standby");
  const scheduled = find("scheduled");
  const old = find("superseded", "expired");
  if (scheduled)
    return `Step 3 of 4: signing switches to ${keyName(scheduled)} at the time below. Every partner needs its certificate by then.`;
  if (standby)
    return `Step 2 of 4: download the certificate of ${keyName(standby)}, and give it to every partner. It decrypts already, and “In use by” shows who has taken it up. Step 3 is to switch signing to it.`;
  if (old) return `Step 4 of 4: retire ${keyName(old)} once no partner encrypts to it.`;
  return "To change the key, start by making a new one. It signs nothing until you switch to it.";
}

function SwitchDialog({ certificate }: { certificate: Certificate }) {
  const [openedAt] = useState(now);
  const [from, setFrom] = useState("");
  const task = useTask();
  const confirm = task.error?.needsConfirming;
  async function submit() {
    await call("POST", withQuery(`${addressOf(certificate)}/switch`, { from, confirm }));
    closeDialog();
    toast(from ? "The switch is scheduled." : `Key ${keyName(certificate)} signs from now on.`);
  }
  return (
    <Dialog
      title={`Sign with key ${keyName(certificate)}?`}
      submit={confirm ? "Switch anyway" : "Switch"}
      task={task}
      fields={["from"]}
      onSubmit={submit}
    >
      <p>
        It will sign every message and receipt. You can switch back for as long as the old key is
        not retired.
      </p>
      <TimeInput
        label="From"
        help="In your own time zone. Leave it empty to switch now."
        earliest={openedAt}
        error={problemAt(task.error, "from")}
        value={from}
        onChange={setFrom}
      />
    </Dialog>
  );
}

function Steps({ certificate }: { certificate: Certificate }) {
  const { state } = certificate;
  const address = addressOf(certificate);
  const name = keyName(certificate);
  if (!useMay("admin") || state === "signing") return null;
  const callOff = () => call("POST", `${address}/standby`).then(() => "The switch is called off.");
  const retire = (confirm: boolean) =>
    call("DELETE", withQuery(address, { confirm })).then(() => `Key ${name} is retired.`);
  return (
    <>
      {state !== "expired" && state !== "encrypting" && (
        <button onClick={() => openDialog(<SwitchDialog certificate={certificate} />)}>
          Switch signing to it
        </button>
      )}
      {state === "scheduled" && <Action label="Call off the switch" role="admin" run={callOff} />}
      <Action
        label="Retire"
        role="admin"
        class="danger"
        warning={`Key ${name} will no longer decrypt. Its file stays beside the configuration.`}
        run={retire}
      />
    </>
  );
}

export function KeyRoll({ station }: { station: string }) {
  const keys = useCertificates("station", station);
  const items = keys.data?.items ?? [];
  const isUnderWay = items.some(({ state }) => state === "standby" || state === "scheduled");
  const make = () =>
    call("POST", path`/stations/${station}/keys`).then(
      () => "The key is made, and signs nothing yet.",
    );
  // A station without keys gets its first in the form.
  if (keys.data && items.length === 0) return null;
  return (
    <div class="wide-form">
      <Card
        title="Keys"
        actions={
          keys.data && !isUnderWay && <Action label="Make a new key" role="admin" run={make} />
        }
      >
        <Loaded resource={keys}>
          {() => (
            <ul class="items">
              <li>
                <p role="status">{nextStep(items)}</p>
              </li>
              {items.map((certificate, index) => (
                <CertificateItem key={certificate.fingerprint + index} certificate={certificate}>
                  <Steps certificate={certificate} />
                </CertificateItem>
              ))}
            </ul>
          )}
        </Loaded>
      </Card>
    </div>
  );
}
