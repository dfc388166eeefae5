//! What a message's state means, and what to do next. It names only actions that are allowed.

use consign_answers::{ActionKind, Advice, Remedy, RemedyAction};
use consign_hub::Hub;
use consign_model::{Ack, AckStatus, Delivery, DeliveryState, Message, Status};

use super::allowed::AllowedActions;
use crate::idle_reason::IdleReason;

fn advice(text: impl Into<String>, remedy: Option<Remedy>) -> Advice {
    Advice { text: text.into(), remedy }
}

pub(crate) fn advice_for(hub: &Hub, message: &Message, allowed: &AllowedActions) -> Advice {
    let Message { id, state, facts, .. } = message;
    if let Some(copy) = state.replaced_by() {
        return advice(format!("the corrected copy {copy} has taken its place"), None);
    }
    let mut open = (0..).zip(&state.deliveries).filter(|(_, delivery)| !delivery.is_finished());
    let failed = open.clone().find(|(_, delivery)| delivery.needs_a_person());
    let services = hub.services();
    let halted = open.clone().find_map(|(_, it)| {
        let reason = IdleReason::of(hub, &services, &it.queue)?;
        let is_due = matches!(it.state, DeliveryState::Queued | DeliveryState::Retrying);
        let is_busy = matches!(
            reason,
            IdleReason::Busy(_) | IdleReason::PartnerBusy(_) | IdleReason::Unclaimed(_)
        );
        (it.state == DeliveryState::Stalled || is_due && !is_busy).then_some(reason)
    });
    if let Some((index, delivery)) = failed {
        return of_failure(delivery, IdleReason::of(hub, &services, &delivery.queue), |verb| {
            allowed.allows(verb, Some(index))
        });
    }
    if let Some(reason) = halted {
        return advice(reason.describe(), Some(reason.remedy()));
    }
    if state.status() == Some(Status::Delivered)
        && let Some(text) = state.ack().and_then(of_ack)
    {
        return advice(text, None);
    }
    let is_unaddressed = state.intake_fault().is_some();
    match state.status() {
        None | Some(Status::Received) => advice(
            "it is on disk, with no verdict yet. If it stays so, a crash cut it off and the partner \
             will send it again; purge it in reconciliation",
            Some(Remedy::new(RemedyAction::SeeReconciliation)),
        ),
        Some(Status::InProgress | Status::Stalled) => {
            advice("it is on its way; each delivery shows what it waits for", None)
        }
        Some(Status::Retrying) => advice(
            "an attempt failed and will be repeated. Once the cause is mended, Redeliver tries at once",
            None,
        ),
        Some(Status::AwaitingReceipt) => advice(
            "the partner has the request and owes a receipt. It is not delivered until that comes; \
             if it is late, ask them",
            None,
        ),
        Some(Status::Delivered) => advice(
            "every target has it. There is nothing to do; its evidence gives the proof",
            None,
        ),
        Some(Status::Refused) => match facts.original {
            Some(first) => advice(
                format!(
                    "it repeats message {first}, so it was not delivered again. If it was meant as a \
                     new message, ask the partner for a new Message-ID"
                ),
                None,
            ),
            None => advice(
                "we declined it, and the history says why. Mend that on their side or in their \
                 profile, then have them send it again",
                (hub.config().partners.contains_key(&facts.from))
                    .then(|| Remedy::of(RemedyAction::EditPartner, &facts.from)),
            ),
        },
        Some(_) if state.dismissed => {
            advice("a person has discarded it; nothing is left to do", None)
        }
        Some(Status::NotRouted) if allowed.allows(ActionKind::Redispatch, None) => {
            advice("no route matched when it came, and one does now. Redispatch it", None)
        }
        Some(Status::NotRouted) => advice(
            "no route matches. Add or change one, and it can then be redispatched",
            Some(Remedy::of(RemedyAction::TestRoutes, id)),
        ),
        Some(Status::Error) if is_unaddressed && allowed.allows(ActionKind::Redispatch, None) => {
            advice("no partner had its EDI ID when it came, and one has now. Redispatch it", None)
        }
        Some(Status::Error) if state.target_deliveries().next().is_none() => advice(
            state.intake_fault().map_or(
                "it could not be taken in. Mend the cause in the history, and have it sent again",
                |fault| &fault.text,
            ),
            None,
        ),
        Some(Status::Error) if state.deliveries.iter().any(|it| it.is_test) => {
            advice("this test failed, and is not tried again. Its history says why", None)
        }
        Some(Status::Error) if open.any(|(_, delivery)| !delivery.is_receipt()) => {
            advice("a person has ended one delivery, and another is on its way", None)
        }
        Some(Status::Error) => {
            advice("a person has ended its failed delivery; nothing is left to do", None)
        }
    }
}

/// For a message that is delivered.
fn of_ack(ack: &Ack) -> Option<String> {
    let partner = &ack.partner;
    Some(match (ack.status?, &ack.closed) {
        (AckStatus::Accepted, _) => return None,
        (AckStatus::Pending, _) => format!("{partner} has it, and has yet to acknowledge it"),
        (status, Some((user, _))) => {
            format!("its acknowledgement is {status}, and {user} has closed the alert")
        }
        (AckStatus::Overdue, None) => ack.alert_text().into(),
        (AckStatus::Rejected, None) => format!(
            "{partner} has it, but has rejected all or a part. Correct that and send it anew{}",
            if ack.is_expected { ", then close the alert" } else { "" }
        ),
    })
}

fn of_failure(
    delivery: &Delivery,
    idle_reason: Option<IdleReason>,
    allows: impl Fn(ActionKind) -> bool,
) -> Advice {
    let action = if delivery.partner().is_some() {
        RemedyAction::EditPartner
    } else {
        RemedyAction::EditTarget
    };
    let entry = Remedy::of(action, delivery.queue.recipient());
    let Some(target) = delivery.target() else {
        let text = "our receipt did not reach the partner, who may take the message for lost. Mend \
                    the cause, and redeliver the receipt";
        return advice(text, Some(entry));
    };
    if let Some(reason) = idle_reason.filter(|reason| reason.is_removed()) {
        return advice(reason.describe(), Some(reason.remedy()));
    }
    let choices_left = [
        (ActionKind::Redeliver, "mend the cause and redeliver it"),
        (ActionKind::Move, "move it to another target"),
        (ActionKind::Discard, "discard it"),
    ];
    let choices_left: Vec<_> =
        choices_left.into_iter().filter(|&(verb, _)| allows(verb)).map(|(_, it)| it).collect();
    advice(
        format!("the delivery to {target} failed. You can {}", choices_left.join(", or ")),
        Some(entry),
    )
}
