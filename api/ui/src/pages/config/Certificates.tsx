import { BASE } from "../../api/client";
import type { Certificate, List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Facts } from "../../components/Facts";
import { Card } from "../../components/Page";
import { day, relative } from "../../format";

export const SOON_DAYS = 30;

export const expiresSoon = ({ not_after }: Certificate) =>
  Date.parse(not_after) - Date.now() < SOON_DAYS * 86_400_000;

export function Expiry({ certificate }: { certificate: Certificate }) {
  const { not_after } = certificate;
  const tone = Date.parse(not_after) < Date.now() ? "bad" : "warn";
  return (
    <>
      {day(not_after)}{" "}
      {expiresSoon(certificate) && <span class={`badge ${tone}`}>{relative(not_after)}</span>}
    </>
  );
}

function Use({ fingerprint }: Pick<Certificate, "fingerprint">) {
  type Row = { partner: string; message_id: string; at: string };
  const { data, error } = useResource<List<Row>>(`/certificates/${fingerprint}/use`, {
    once: true,
  });
  if (!data?.items.length)
    return <span class="muted">{data ? "No partner's latest message" : error?.message}</span>;
  return (
    <span class="row">
      {data.items.map(({ partner, message_id, at }) => (
        <a key={partner} href={`/messages/${message_id}`}>
          {partner} ({relative(at)})
        </a>
      ))}
    </span>
  );
}

export function Certificates({ role, name }: Pick<Certificate, "role" | "name">) {
  const all = useResource<List<Certificate>>("/certificates", { once: true }).data?.items ?? [];
  const own = all.filter((certificate) => certificate.role === role && certificate.name === name);
  if (own.length === 0) return null;
  return (
    <div class="form">
      <Card title="Certificates in force">
        <ul class="items">
          {own.map((certificate) => (
            <li key={certificate.fingerprint}>
              <div class="row">
                <b class="grow">{certificate.subject}</b>
                <a
                  class="button small"
                  href={`${BASE}/certificates/${certificate.fingerprint}`}
                  download
                >
                  Download
                </a>
              </div>
              <Facts
                facts={[
                  [
                    "Issuer",
                    certificate.issuer === certificate.subject ? "Self-signed" : certificate.issuer,
                  ],
                  [
                    "Valid",
                    <>
                      {day(certificate.not_before)} to <Expiry certificate={certificate} />
                    </>,
                  ],
                  ["SHA-256", <code>{certificate.fingerprint}</code>],
                  ["In use by", <Use fingerprint={certificate.fingerprint} />],
                ]}
              />
            </li>
          ))}
        </ul>
      </Card>
    </div>
  );
}
