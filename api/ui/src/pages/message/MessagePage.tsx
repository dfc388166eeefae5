import { BASE } from "../../api/client";
import { useMay } from "../../api/session";
import type { MessageDetail } from "../../api/types";
import { useResource } from "../../api/useResource";
import { openDialog } from "../../components/Dialog";
import { Loaded } from "../../components/Loaded";
import { Page } from "../../components/Page";
import { words } from "../../format";
import { path } from "../../router";
import { ActionDialog, type Verb } from "../messages/ActionDialog";
import { Acknowledgements } from "./Acknowledgements";
import { Advice } from "./Advice";
import { Content } from "./Content";
import { Deliveries, isOpen } from "./Deliveries";
import { Details } from "./Details";
import { History } from "./History";
import { ReplaceDialog } from "./ReplaceDialog";

export function MessagePage({ id }: { id: string }) {
  const resource = useResource<MessageDetail>(path`/messages/${id}`);
  const { data } = resource;
  return (
    <Page
      title={data?.file_name ?? "Message"}
      lead={data && `${words(data.direction)} from ${data.from} to ${data.to}`}
      actions={data && <Actions message={data} />}
    >
      <Loaded resource={resource}>
        {(message) => (
          <>
            <Advice message={message} />
            <div class="with-aside">
              <div class="stack">
                <Deliveries message={message} />
                <Acknowledgements message={message} />
                <History lines={message.history} />
                <Content message={message} />
              </div>
              <Details message={message} />
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ message }: { message: MessageDetail }) {
  const { status, deliveries } = message;
  const at = path`/messages/${message.id}`;
  const mayAct = useMay("operator");
  const isStuck = deliveries.some(
    (delivery) => isOpen(delivery) && ["failed", "retrying", "stalled"].includes(delivery.state),
  );
  const lacksDeliveries = deliveries.length === 0 && ["not_routed", "error"].includes(status);
  const button = (verb: Verb, isMain = false) => (
    <button
      class={isMain ? "primary" : undefined}
      onClick={() =>
        openDialog(<ActionDialog verb={verb} subject="this message" path={`${at}/${verb}`} />)
      }
    >
      {words(verb)}
    </button>
  );
  return (
    <>
      {mayAct && isStuck && button("redeliver", true)}
      {mayAct &&
        (deliveries.length > 0 || status === "not_routed") &&
        button("redispatch", status === "not_routed")}
      {mayAct && lacksDeliveries && button("discard")}
      {mayAct && (isStuck || lacksDeliveries) && !message.replaced_by && (
        <button onClick={() => openDialog(<ReplaceDialog message={message} />)}>Replace</button>
      )}
      <a class="button" href={`${BASE}${at}/evidence`} download>
        Evidence
      </a>
    </>
  );
}
