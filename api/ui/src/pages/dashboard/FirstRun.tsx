// Leads a hub that has delivered nothing yet to its first passed test.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useMay } from "../../api/session";
import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { openDialog } from "../../components/Dialog";
import { Download } from "../../components/Download";
import { Card } from "../../components/Page";
import { asText, type Entry } from "../../forms/values";
import { path } from "../../router";
import { EntryForm } from "../config/EntryForm";
import { SECTIONS } from "../config/sections";
import { TestDialog } from "../config/TestDialog";
import { OwnAddressForm } from "./OwnAddressForm";

/** With more, and none delivered, the hub is in use and in trouble. */
const MESSAGES_MAX = 50;

const PARTNERS = SECTIONS.find(({ noun }) => noun === "partner");

function Step(props: { title: string; isDone: boolean; children: ComponentChildren }) {
  return (
    <li class={props.isDone ? "good" : "busy"}>
      <h3>
        {props.title}
        {props.isDone && <span class="muted"> · done</span>}
      </h3>
      {props.children}
    </li>
  );
}

export function FirstRun({ total, delivered }: { total: number; delivered: number }) {
  // It stays for its last step once the test has passed.
  const [isNew] = useState(delivered === 0 && total <= MESSAGES_MAX);
  const isAdmin = useMay("admin");
  if (!isNew) return null;
  if (isAdmin) return <Guide hasDelivered={delivered > 0} />;
  return total === 0 ? (
    <p class="notice busy">No messages yet. An admin can set the hub up.</p>
  ) : null;
}

function Guide({ hasDelivered }: { hasDelivered: boolean }) {
  const useEntries = (at: string) => useResource<List<Entry>>(at, { isSlow: true }).data?.items;
  const stations = useEntries("/stations");
  const sources = useEntries("/sources");
  const partners = useEntries("/partners");
  if (!stations || !sources || !partners) return null;
  const [station] = stations;
  const receiver = sources.find(({ type }) => type === "as2-receiver");
  const partner = partners.find(({ url }) => url) ?? partners[0];
  const partnerName = asText(partner?.name);
  return (
    <Card title="Set up your first partner">
      <ol class="items steps">
        <Step title="Say who you are" isDone={!!station && !!receiver?.public_url}>
          {!station || !receiver ? (
            <p>
              Add a <a href="/stations">station</a>, and a <a href="/sources">source</a> of the type
              as2-receiver.
            </p>
          ) : receiver.public_url ? (
            <p>
              You are <a href={path`/stations/${asText(station.name)}`}>{asText(station.as2_id)}</a>
              , at{" "}
              <a href={path`/sources/${asText(receiver.name)}`}>{asText(receiver.public_url)}</a>.
            </p>
          ) : (
            <OwnAddressForm station={station} receiver={receiver} />
          )}
        </Step>
        <Step title="Exchange profiles" isDone={!!partner}>
          <div class="row">
            <p>Send your partner your AS2 ID, URL and certificate, and ask for theirs.</p>
            {station && (
              <Download path={path`/stations/${asText(station.name)}/profile`}>
                Download your profile
              </Download>
            )}
          </div>
        </Step>
        <Step title="Add the partner" isDone={!!partner}>
          {partner ? (
            <p>
              <a href={path`/partners/${partnerName}`}>{partnerName}</a> is added. Messages are
              signed and encrypted both ways, unless you change that on its page.
            </p>
          ) : (
            PARTNERS && <EntryForm section={PARTNERS} isShort />
          )}
        </Step>
        <Step title="Pass a test" isDone={hasDelivered}>
          {hasDelivered ? (
            <p>
              A message has been delivered, so the hub works. <a href="/routes">Routes</a> decide
              where messages go, and a <a href="/sources">source</a> can send the files of a folder.
            </p>
          ) : (
            <div class="row">
              <p>
                {partner && !partner.url
                  ? "Give the partner a URL to send to."
                  : "Once they have added you, send a test. It shows which step fails, if any."}
              </p>
              {partner?.url && (
                <button
                  class="primary"
                  onClick={() => openDialog(<TestDialog partner={partnerName} />)}
                >
                  Send a test message
                </button>
              )}
            </div>
          )}
        </Step>
      </ol>
    </Card>
  );
}
