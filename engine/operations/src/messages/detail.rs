//! One message with its deliveries and history. It is read from the engine, never from the search index.

use std::sync::Arc;

use consign_answers::{
    Delivery, DeliveryId, DeliveryState, HistoryLine, LinkedMessage, MessageDetail, MessageId,
    Principal, Resolution, Role, Stage, Time, WaitReason,
};
use consign_connector_as2::RECEIPT_URL;
use consign_model as model;

use super::acknowledgements::find_acknowledgements;
use super::advice::advice_for;
use super::allowed::AllowedActions;
use super::view::{show_details, show_message};
use crate::Operations;
use crate::error::Error;
use crate::partners::pause::{describe_pause, show_pause};

pub(crate) fn wait_reason(
    ops: &Operations,
    queue: &model::QueueKey,
    reason: Option<consign_hub::WaitReason>,
) -> WaitReason {
    let rules = ops.hub.rules();
    let pause = rules.pause_of(queue).filter(|_| reason == Some(consign_hub::WaitReason::Paused));
    let may_name_others = ops.scope.messages.has_whole_queue(queue);
    WaitReason {
        waiting_for: reason.map(|reason| match pause {
            Some(pause) => format!("{reason}: {} is {}", queue.recipient(), describe_pause(pause)),
            None if matches!(reason, consign_hub::WaitReason::Order { .. }) && !may_name_others => {
                "a message that is ahead of it in its group".to_owned()
            }
            None => reason.to_string(),
        }),
        hold: reason.map(|it| it.name().into()),
        pause: pause.map(show_pause),
    }
}

pub(crate) fn show_history_line(line: model::Line) -> HistoryLine {
    HistoryLine {
        at: Time(line.at),
        code: line.event.code().into(),
        error_code: line.event.fault().map(|fault| fault.code.to_string()),
        text: line.text(),
        user: line.user.map(Into::into),
    }
}

pub(crate) async fn show_delivery(
    ops: &Operations,
    id: model::DeliveryId,
    delivery: &model::Delivery,
) -> Result<Delivery, Error> {
    let request = delivery.requests().last();
    Ok(Delivery {
        id: DeliveryId(id),
        message_id: MessageId(id.message),
        target: delivery.target().map(ToString::to_string).unwrap_or_default(),
        partner: delivery.partner().map(ToString::to_string),
        state: DeliveryState(delivery.state),
        attempts: delivery.attempts,
        next_attempt_at: delivery.next_attempt_at().map(Time),
        receipt_due_at: delivery.receipt_due_at().map(Time),
        resend_at: delivery.resend_at().map(Time),
        last_error: delivery.last_error.as_ref().map(|fault| fault.to_string()),
        last_error_code: delivery.last_error.as_ref().map(|fault| fault.code.to_string()),
        resolution: delivery.resolution.map(Resolution),
        holder: delivery.into(),
        wait: wait_reason(ops, &delivery.queue, ops.hub.wait_reason(id.message, delivery).await?),
        as2_message_id: request.map(|request| request.message_id.clone()),
        details: request.map(|request| show_details(&request.details)).unwrap_or_default(),
    })
}

pub(crate) async fn detail(ops: &Operations, id: model::MessageId) -> Result<MessageDetail, Error> {
    detail_of(ops, ops.message(id).await?).await
}

pub(super) async fn detail_of(
    ops: &Operations,
    message: model::Message,
) -> Result<MessageDetail, Error> {
    let id = message.id;
    let mut deliveries = Vec::new();
    let mut receipt_delivery = None;
    for (index, delivery) in (0..).zip(&message.state.deliveries) {
        let shown = show_delivery(ops, model::DeliveryId { message: id, index }, delivery).await?;
        match delivery.is_receipt() {
            true => receipt_delivery = Some(shown),
            false => deliveries.push(shown),
        }
    }
    let stages = message.stages().map(Stage).collect();
    Ok(MessageDetail {
        message: show_message(&message)?,
        deliveries,
        receipt_delivery,
        stages,
        history: message.history.into_iter().map(show_history_line).collect(),
    })
}

/// One message, with its deliveries, history, stages, EDI acknowledgements and allowed actions.
pub async fn get_message(
    ops: &Arc<Operations>,
    user: Principal,
    id: model::MessageId,
) -> Result<LinkedMessage, Error> {
    let message = ops.message(id).await?;
    let acknowledgements = find_acknowledgements(ops, &message).await;
    let receipt_url = message.facts.details.get(RECEIPT_URL).map(str::to_owned);
    let allowed = AllowedActions::of(&ops.hub, id, &message.state, &message.facts);
    let advice = advice_for(&ops.hub, &message, &allowed);
    let mut detail = detail_of(ops, message).await?;
    // Others see only its scheme and host.
    if let Some(url) = receipt_url.filter(|_| user.role == Role::Admin) {
        detail.message.details.insert(RECEIPT_URL.into(), url);
    }
    Ok(LinkedMessage { detail, acknowledgements, advice, actions: allowed.0 })
}
