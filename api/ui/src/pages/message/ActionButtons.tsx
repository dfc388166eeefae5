import { useMay } from "../../api/session";
import type { AllowedAction } from "../../api/types";
import { openDialog } from "../../components/Dialog";
import { words } from "../../format";
import { ActionDialog, routeOf } from "../messages/ActionDialog";
import { NextAttemptDialog } from "./NextAttemptDialog";

interface Props {
  /** Those of one delivery, or of the whole message. */
  actions: AllowedAction[];
  messageId: string;
  /** Such as "the delivery to erp". */
  subject: string;
  target?: string | null;
  /** In place of Redeliver's own. */
  redeliverEffect?: string;
  onReplace?: () => void;
}

/** One button for each action that the hub allows now. */
export function ActionButtons(props: Props) {
  const { actions, messageId, subject, target, redeliverEffect, onReplace } = props;
  if (!useMay("operator")) return null;
  function open({ action, delivery_id }: AllowedAction) {
    const at = delivery_id ? `/deliveries/${delivery_id}` : `/messages/${messageId}`;
    if (action === "replace") return onReplace?.();
    if (action === "set_next_attempt")
      return openDialog(<NextAttemptDialog path={at} subject={subject} />);
    const effect = action === "redeliver" ? redeliverEffect : undefined;
    const path = `${at}/${routeOf(action)}`;
    openDialog(<ActionDialog verb={action} {...{ subject, effect, path, target }} />);
  }
  const offered = actions.filter(
    ({ allowed, action }) => allowed && (action !== "replace" || onReplace),
  );
  return (
    <>
      {offered.map((offer) => (
        <button
          key={offer.action}
          aria-label={offer.delivery_id ? `${words(offer.action)}: ${subject}` : undefined}
          onClick={() => open(offer)}
        >
          {words(offer.action)}
        </button>
      ))}
    </>
  );
}
