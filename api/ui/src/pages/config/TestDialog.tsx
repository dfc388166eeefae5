import { useState } from "preact/hooks";
import { call } from "../../api/client";
import { useNames } from "../../api/useNames";
import { useTask } from "../../api/useTask";
import { Badge } from "../../components/Badge";
import { Dialog } from "../../components/Dialog";
import { Facts } from "../../components/Facts";
import { MessageLink } from "../../components/MessageLink";
import { Select } from "../../forms/inputs";
import { path } from "../../router";

const STEPS = {
  packing: "Signing and encrypting",
  connection: "Connection",
  tls: "TLS",
  http: "Their HTTP answer",
  signature: "Their receipt's signature",
  receipt: "Their receipt and its MIC",
};

interface Report {
  message_id: string;
  checks: { step: keyof typeof STEPS; result: string }[];
  detail: string;
}

export function TestDialog({ partner }: { partner: string }) {
  const stations = useNames("stations");
  const [chosen, setChosen] = useState<string>();
  const [report, setReport] = useState<Report>();
  const task = useTask();
  const from = chosen ?? stations[0];
  async function submit() {
    setReport(undefined);
    setReport(await call<Report>("POST", path`/partners/${partner}/test`, { body: { from } }));
  }
  return (
    <Dialog
      title={`Send a test message to ${partner}`}
      submit={report ? "Send again" : "Send"}
      task={task}
      onSubmit={submit}
    >
      <p>
        This sends them a short text file, <code>consign-test.txt</code>, by the routes and the
        saved profile.
      </p>
      {stations.length > 1 && (
        <Select label="From" options={stations} value={from ?? ""} onChange={setChosen} />
      )}
      <div class="stack" role="status">
        {task.isBusy && <p class="muted">Waiting for their answer…</p>}
        {report && (
          <>
            <Facts
              facts={report.checks.map(({ step, result }) => [
                STEPS[step],
                <Badge name={result} />,
              ])}
            />
            <p class="wrap">{report.detail}</p>
            <p>
              Its history: <MessageLink id={report.message_id} />
            </p>
          </>
        )}
      </div>
    </Dialog>
  );
}
