import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../../api/client";
import { useMay } from "../../api/session";
import type { Certificate } from "../../api/types";
import { useTask } from "../../api/useTask";
import { Badge } from "../../components/Badge";
import { Dialog } from "../../components/Dialog";
import { Facts } from "../../components/Facts";
import { toast } from "../../components/Toasts";
import { day } from "../../format";
import { path, withQuery } from "../../router";
import { type Check, CheckList } from "./CheckList";

const STEPS = {
  name: "Name",
  connection: "Connection",
  tls: "TLS",
  http: "Their HTTP answer",
  login: "Login",
  our_signing: "Our key for signing",
  our_decryption: "Our key for decrypting",
  our_tls_client: "Our TLS client certificate",
  their_signing: "Theirs for verifying",
  their_encryption: "Theirs for encrypting",
  their_tls_client: "Their TLS client certificate",
};

type ServerCertificate = Omit<Certificate, "role" | "name" | "file" | "state" | "from"> & {
  pem: string;
};

interface Diagnosis {
  server: string | null;
  node: string | null;
  has_failed: boolean;
  checks: Check<keyof typeof STEPS>[];
  server_certificates: ServerCertificate[];
  is_pinned: boolean;
  pin_may_help: boolean;
}

export function DiagnosisDialog({ partner }: { partner: string }) {
  const [diagnosis, setDiagnosis] = useState<Diagnosis>();
  const task = useTask();

  async function diagnose() {
    setDiagnosis(undefined);
    setDiagnosis(await call<Diagnosis>("POST", path`/partners/${partner}/diagnose`));
  }

  async function pin({ fingerprint, pem }: ServerCertificate) {
    const body = new Blob([pem], { type: "application/octet-stream" });
    await call("POST", withQuery(path`/partners/${partner}/pin`, { fingerprint }), { body });
    toast("The certificate is pinned.");
    await diagnose();
  }

  // It sends no document and changes nothing, so it starts unasked.
  const start = useRef(() => task.run(diagnose));
  useEffect(() => start.current(), []);

  return (
    <Dialog
      title={`Diagnosis of ${partner}`}
      submit="Run again"
      isDone
      task={task}
      onSubmit={diagnose}
    >
      <div class="stack checks" role="status">
        {!diagnosis && task.isBusy && (
          <p class="muted">
            Checking the saved profile, for up to 50 seconds. No document is sent…
          </p>
        )}
        {diagnosis && (
          <>
            <Checks diagnosis={diagnosis} />
            <Chain diagnosis={diagnosis} onPin={(shown) => task.run(() => pin(shown))} />
          </>
        )}
      </div>
    </Dialog>
  );
}

function Checks({ diagnosis }: { diagnosis: Diagnosis }) {
  const { server, node, has_failed, checks } = diagnosis;
  return (
    <>
      <p class={`notice ${has_failed ? "bad" : "plain"}`}>
        {has_failed ? "A check has failed." : "No check has failed."}
        {server && ` The server is ${server}${node ? `, tried from node ${node}` : ""}.`}
      </p>
      <CheckList checks={checks} label={(step) => STEPS[step]} />
    </>
  );
}

function Chain(props: { diagnosis: Diagnosis; onPin: (shown: ServerCertificate) => void }) {
  const { server_certificates, is_pinned, pin_may_help } = props.diagnosis;
  const [own, ...others] = server_certificates;
  const mayPin = useMay("admin");
  if (!own) return null;
  return (
    <>
      <h3>Their server's certificate {is_pinned && <Badge name="pinned" />}</h3>
      <Facts
        facts={[
          ["Subject", own.subject],
          ["Issuer", own.issuer === own.subject ? "Self-signed" : own.issuer],
          ["Valid", `${day(own.not_before)} to ${day(own.not_after)}`],
          ["SHA-256", <code>{own.fingerprint}</code>],
          ["Sent along", others.length > 0 && others.map(({ subject }) => <p>{subject}</p>)],
        ]}
      />
      {!is_pinned && (
        <div class="row">
          <p class="advice muted">
            {pin_may_help
              ? "Pin it only once the partner has confirmed this fingerprint."
              : "A pin would mend nothing now."}{" "}
            With a pin, the system's authorities no longer count for this partner.
            {!mayPin && " An admin can pin it."}
          </p>
          {mayPin && (
            <button type="button" onClick={() => props.onPin(own)}>
              Pin this certificate
            </button>
          )}
        </div>
      )}
    </>
  );
}
