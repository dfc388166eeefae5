import { useState } from "preact/hooks";
import { call } from "../../api/client";
import { useIsLimited } from "../../api/session";
import { useNames } from "../../api/useNames";
import { useTask } from "../../api/useTask";
import { Badge } from "../../components/Badge";
import { Dialog } from "../../components/Dialog";
import { Facts } from "../../components/Facts";
import { HubText } from "../../components/HubText";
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
  remedy: string | null;
}

export function TestDialog({ partner }: { partner: string }) {
  const stations = useNames("stations");
  const [chosen, setChosen] = useState<string>();
  const [report, setReport] = useState<Report>();
  const task = useTask();
  // Such a user is offered only the stations that have a key.
  const isLimited = useIsLimited();
  const from = chosen ?? stations.options[0];
  async function submit() {
    setReport(undefined);
    setReport(await call<Report>("POST", path`/partners/${partner}/test`, { body: { from } }));
  }
  return (
    <Dialog
      title={`Send a test message to ${partner}`}
      submit={report ? "Send again" : "Send"}
      isReady={from !== undefined || isLimited}
      isDone={!!report}
      task={task}
      onSubmit={submit}
    >
      <p>
        This sends them a short text file, <code>consign-test.txt</code>, by the saved profile. It
        goes to no other target, and is tried once.
      </p>
      {(stations.options.length > 1 || stations.loadError) && (
        <Select label="From" {...stations} value={from ?? ""} onChange={setChosen} />
      )}
      <div class="stack" role="status">
        {task.isBusy && <p class="muted">Waiting for their answer, for up to 25 seconds…</p>}
        {report && (
          <>
            <Facts
              facts={report.checks.map(({ step, result }) => [
                STEPS[step],
                <Badge name={result} />,
              ])}
            />
            {report.remedy && (
              <p class="notice bad">
                <HubText text={report.remedy} isSentence />
              </p>
            )}
            <p class="wrap">
              <HubText text={report.detail} isSentence />
            </p>
            <p>
              Its history: <MessageLink id={report.message_id} />
            </p>
          </>
        )}
      </div>
    </Dialog>
  );
}
