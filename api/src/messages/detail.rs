//! One message with its deliveries and history. It is read from the log, never from the catalog.

use std::collections::BTreeMap;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use consign_connectors::RECEIPT_URL;
use consign_log as log;
use consign_runtime::{Hold, Hub};
use serde::Serialize;
use utoipa::ToSchema;

use super::acknowledgements::Acknowledgements;
use super::advice::{self, Advice};
use super::allowed::{AllowedAction, AllowedActions};
use super::view::{Message, details};
use crate::app::{App, Shared};
use crate::auth::{Caller, Role};
use crate::problem::Problem;
use crate::values::{DeliveryId, DeliveryState, MessageId, Resolution, Stage, Time};

#[derive(Serialize, ToSchema)]
pub(crate) struct MessageDetail {
    #[serde(flatten)]
    message: Message,
    deliveries: Vec<Delivery>,
    /// The posting of the asynchronous receipt that we owe for it, if we do. Its target is empty.
    receipt_delivery: Option<Delivery>,
    /// Oldest first.
    history: Vec<HistoryLine>,
    /// The stages that it has.
    stages: Vec<Stage>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Delivery {
    id: DeliveryId,
    message_id: MessageId,
    target: String,
    /// Null unless it goes to an AS2 partner.
    partner: Option<String>,
    state: DeliveryState,
    attempts: u32,
    next_attempt_at: Option<Time>,
    /// When an awaited receipt is overdue.
    receipt_due_at: Option<Time>,
    last_error: Option<String>,
    resolution: Option<Resolution>,
    #[serde(flatten)]
    wait: Wait,
    /// The Message-ID of its latest AS2 request.
    as2_message_id: Option<String>,
    /// Of that request, such as the MIC.
    details: BTreeMap<String, String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Wait {
    /// What it waits for, in words.
    waiting_for: Option<String>,
    /// The same for programs: `stopped`, `concurrency`, `rate`, `receipt_cap`, `partner_down`,
    /// `order`, `after`, `then`, `next_attempt` or `failed`.
    hold: Option<&'static str>,
}

impl From<Option<Hold>> for Wait {
    fn from(hold: Option<Hold>) -> Wait {
        Wait { waiting_for: hold.map(|hold| hold.to_string()), hold: hold.map(Hold::name) }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct HistoryLine {
    at: Time,
    text: String,
    /// Null where the hub acted by itself.
    user: Option<String>,
}

impl From<log::Line> for HistoryLine {
    fn from(line: log::Line) -> HistoryLine {
        HistoryLine { at: Time(line.at), text: line.text, user: line.user.map(Into::into) }
    }
}

pub(crate) fn unless_empty(name: &str) -> Option<String> {
    (!name.is_empty()).then(|| name.to_owned())
}

impl Delivery {
    pub async fn of(
        hub: &Hub,
        id: log::DeliveryId,
        delivery: &log::Delivery,
    ) -> Result<Delivery, Problem> {
        let is_awaiting = delivery.state == log::DeliveryState::AwaitingReceipt;
        let request = delivery.requests().last();
        Ok(Delivery {
            id: DeliveryId(id),
            message_id: MessageId(id.message),
            target: delivery.target.to_string(),
            partner: unless_empty(&delivery.partner),
            state: DeliveryState(delivery.state),
            attempts: delivery.attempts,
            next_attempt_at: delivery.next_attempt_at().map(Time),
            receipt_due_at: delivery.deadline.filter(|_| is_awaiting).map(Time),
            last_error: delivery.last_error.as_ref().map(|fault| fault.text.clone()),
            resolution: delivery.resolution.map(Resolution),
            wait: hub.hold(id.message, delivery).await?.into(),
            as2_message_id: request.map(|request| request.message_id.clone()),
            details: request.map(|request| details(&request.details)).unwrap_or_default(),
        })
    }
}

impl App {
    pub async fn detail(&self, id: log::MessageId) -> Result<Json<MessageDetail>, Problem> {
        self.detail_of(self.message(id).await?).await
    }

    async fn detail_of(&self, message: log::Message) -> Result<Json<MessageDetail>, Problem> {
        let (id, mut deliveries, mut receipt_delivery) = (message.id, Vec::new(), None);
        for (index, delivery) in (0..).zip(&message.state.deliveries) {
            let shown =
                Delivery::of(&self.hub, log::DeliveryId { message: id, index }, delivery).await?;
            match delivery.is_receipt() {
                true => receipt_delivery = Some(shown),
                false => deliveries.push(shown),
            }
        }
        let stages = message.stages().map(Stage).collect();
        Ok(Json(MessageDetail {
            message: Message::of(&message)?,
            deliveries,
            receipt_delivery,
            stages,
            history: message.history.into_iter().map(Into::into).collect(),
        }))
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct LinkedMessage {
    #[serde(flatten)]
    detail: MessageDetail,
    #[serde(flatten)]
    acknowledgements: Acknowledgements,
    advice: Advice,
    /// Every action on the message and on each of its deliveries, allowed or not.
    actions: Vec<AllowedAction>,
}

/// One message, with its deliveries, history, stages, EDI acknowledgements and allowed actions.
#[utoipa::path(get, path = "/messages/{id}", params(("id" = MessageId, Path)),
    responses((status = 200, description = "The message", body = LinkedMessage)))]
pub(crate) async fn get_message(
    State(app): Shared,
    Extension(user): Caller,
    Path(MessageId(id)): Path<MessageId>,
) -> Result<Json<LinkedMessage>, Problem> {
    let message = app.message(id).await?;
    let acknowledgements = Acknowledgements::of(&app, &message).await;
    let receipt_url = message.facts.details.get(RECEIPT_URL).map(str::to_owned);
    let allowed = AllowedActions::of(&app.hub, id, &message.state, &message.facts);
    let advice = advice::of(&app.hub, &message, &allowed);
    let Json(mut detail) = app.detail_of(message).await?;
    if let Some(url) = receipt_url.filter(|_| user.role == Role::Admin) {
        detail.message.show_receipt_url(url);
    }
    Ok(Json(LinkedMessage { detail, acknowledgements, advice, actions: allowed.0 }))
}
