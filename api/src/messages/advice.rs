//! What a message's state means, and what to do next. It names only actions that are allowed.

use consign_log::{Delivery, DeliveryState, Message, Status};
use consign_runtime::Hub;
use serde::Serialize;
use utoipa::ToSchema;

use super::allowed::{AllowedActions, Verb};
use crate::alerts::remedy::{Remedy, RemedyAction, Standstill};

#[derive(Serialize, ToSchema)]
pub(crate) struct Advice {
    text: String,
    /// Where the cause is mended, if that is not on the message itself.
    remedy: Option<Remedy>,
}

fn advice(text: impl Into<String>, remedy: Option<Remedy>) -> Advice {
    Advice { text: text.into(), remedy }
}

pub(super) fn of(hub: &Hub, message: &Message, allowed: &AllowedActions) -> Advice {
    let Message { id, state, facts, .. } = message;
    if let Some(copy) = state.replaced_by() {
        return advice(format!("the corrected copy {copy} has taken its place"), None);
    }
    let mut open = (0..).zip(&state.deliveries).filter(|(_, delivery)| !delivery.is_finished());
    let failed = open.clone().find(|(_, delivery)| delivery.needs_a_person());
    let services = hub.services();
    let standstill = |it: &Delivery| Standstill::of(hub, &services, &it.target, &it.partner);
    let halted = open.clone().map(|(_, delivery)| delivery).find(|it| {
        let is_due = matches!(it.state, DeliveryState::Queued | DeliveryState::Retrying);
        it.state == DeliveryState::Stalled
            || is_due && !it.is_receipt() && standstill(it) != Standstill::Busy
    });
    if let Some((index, delivery)) = failed {
        return of_failure(delivery, standstill(delivery), |verb| {
            allowed.allows(verb, Some(index))
        });
    }
    if let Some(delivery @ Delivery { target, partner, .. }) = halted {
        let standstill = standstill(delivery);
        return advice(standstill.describe(target, partner), Some(standstill.remedy(target)));
    }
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
        Some(Status::NotRouted) if allowed.allows(Verb::Redispatch, None) => {
            advice("no route matched when it came, and one does now. Redispatch it", None)
        }
        Some(Status::NotRouted) => advice(
            "no route matches. Add or change one, and it can then be redispatched",
            Some(Remedy::of(RemedyAction::TestRoutes, id)),
        ),
        Some(Status::Error) if state.target_deliveries().next().is_none() => advice(
            "it could not be taken in. Mend the cause in the history, and have it sent again",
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

fn of_failure(
    delivery: &Delivery,
    standstill: Standstill,
    allows: impl Fn(Verb) -> bool,
) -> Advice {
    let Delivery { target, partner, .. } = delivery;
    let entry = match partner.is_empty() {
        true => Remedy::of(RemedyAction::EditTarget, target),
        false => Remedy::of(RemedyAction::EditPartner, partner),
    };
    if delivery.is_receipt() {
        let text = "our receipt did not reach the partner, who may take the message for lost. Mend \
                    the cause, and redeliver the receipt";
        return advice(text, Some(entry));
    }
    if matches!(standstill, Standstill::TargetRemoved | Standstill::PartnerRemoved) {
        return advice(standstill.describe(target, partner), Some(standstill.remedy(target)));
    }
    let ways = [
        (Verb::Redeliver, "mend the cause and redeliver it"),
        (Verb::Move, "move it to another target"),
        (Verb::Discard, "discard it"),
    ];
    let ways: Vec<_> =
        ways.into_iter().filter(|&(verb, _)| allows(verb)).map(|(_, it)| it).collect();
    advice(format!("the delivery to {target} failed. You can {}", ways.join(", or ")), Some(entry))
}
