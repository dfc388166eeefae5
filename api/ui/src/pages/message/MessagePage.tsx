import type { MessageDetail } from "../../api/types";
import { useResource } from "../../api/useResource";
import { openDialog } from "../../components/Dialog";
import { Download } from "../../components/Download";
import { Loaded } from "../../components/Loaded";
import { Page } from "../../components/Page";
import { words } from "../../format";
import { path } from "../../router";
import { Acknowledgements } from "./Acknowledgements";
import { ActionButtons } from "./ActionButtons";
import { Advice } from "./Advice";
import { Content } from "./Content";
import { Deliveries } from "./Deliveries";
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
  // Move and Discard stand beside the delivery that they end.
  const isBesideDelivery = (action: string) =>
    message.deliveries.length > 0 && ["move", "discard"].includes(action);
  const actions = message.actions.filter(
    ({ action, delivery_id }) => !delivery_id && !isBesideDelivery(action),
  );
  return (
    <>
      <ActionButtons
        actions={actions}
        messageId={message.id}
        subject="this message"
        onReplace={() => openDialog(<ReplaceDialog message={message} />)}
      />
      <Download path={path`/messages/${message.id}/evidence`}>Evidence</Download>
    </>
  );
}
