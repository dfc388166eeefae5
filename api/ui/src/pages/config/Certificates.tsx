import type { ComponentChildren } from "preact";
import type { Certificate, List } from "../../api/types";
import { useCertificates } from "../../api/useCertificates";
import { useResource } from "../../api/useResource";
import { now } from "../../clock";
import { Badge } from "../../components/Badge";
import { Download } from "../../components/Download";
import { Facts } from "../../components/Facts";
import { ReadFailure } from "../../components/Loaded";
import { Card } from "../../components/Page";
import { Time } from "../../components/Time";
import { day, relative } from "../../format";

export const SOON_DAYS = 30;

export const expiresSoon = ({ not_after }: Certificate) =>
  Date.parse(not_after) - now() < SOON_DAYS * 86_400_000;

export function Expiry({ certificate }: { certificate: Certificate }) {
  const { not_after } = certificate;
  const tone = Date.parse(not_after) < now() ? "bad" : "warn";
  return (
    <>
      {day(not_after)}{" "}
      {expiresSoon(certificate) && <span class={`badge ${tone}`}>{relative(not_after)}</span>}
    </>
  );
}

interface Use {
  partner: string;
  purposes: string[];
  message_id: string;
  at: string;
}

const PURPOSES: Record<string, string> = {
  they_encrypt: "they encrypt to it",
  they_sign: "they sign with it",
  they_sign_receipts: "they sign receipts with it",
  we_encrypt: "we encrypt to it",
  we_sign: "they accept our signature",
  we_sign_receipts: "we sign their receipts",
};

function Uses({ fingerprint }: Pick<Certificate, "fingerprint">) {
  const { data, error } = useResource<List<Use>>(`/certificates/${fingerprint}/use`, {
    isSlow: true,
  });
  if (!data?.items.length)
    return <span class="muted">{data ? "No partner, in either direction" : error?.message}</span>;
  return (
    <ul class="uses" tabIndex={data.items.length > 8 ? 0 : undefined}>
      {data.items.map(({ partner, purposes, message_id, at }) => (
        <li key={partner}>
          <b>{partner}</b>: {purposes.map((purpose) => PURPOSES[purpose]).join(", ")} (
          <a href={`/messages/${message_id}`}>{relative(at)}</a>)
        </li>
      ))}
    </ul>
  );
}

/** Enough of a fingerprint to tell keys with one subject apart. */
export const keyName = ({ fingerprint }: Certificate) => fingerprint.slice(0, 8);

export function CertificateItem(props: { certificate: Certificate; children?: ComponentChildren }) {
  const { certificate } = props;
  const { fingerprint, subject, issuer, state } = certificate;
  return (
    <li>
      <div class="row">
        <Badge name={state} />
        <b class="advice">
          {subject} <code>{keyName(certificate)}</code>
        </b>
        <Download path={`/certificates/${fingerprint}`}>Download</Download>
        {props.children}
      </div>
      <Facts
        facts={[
          ["Takes over", state === "scheduled" && <Time at={certificate.from} />],
          ["Issuer", issuer === subject ? "Self-signed" : issuer],
          [
            "Valid",
            <>
              {day(certificate.not_before)} to <Expiry certificate={certificate} />
            </>,
          ],
          ["SHA-256", <code>{fingerprint}</code>],
          ["In use by", <Uses fingerprint={fingerprint} />],
        ]}
      />
    </li>
  );
}

export function Certificates({ partner }: { partner: string }) {
  const { data, error } = useCertificates("partner", partner);
  if (!data?.items.length) return <ReadFailure error={error} />;
  return (
    <div class="wide-form">
      <Card title="Certificates in force">
        <ul class="items">
          {data.items.map((certificate, index) => (
            <CertificateItem key={certificate.fingerprint + index} certificate={certificate} />
          ))}
        </ul>
      </Card>
    </div>
  );
}
