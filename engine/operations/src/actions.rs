//! What a person does to one message or delivery.

use std::sync::Arc;

use consign_answers::{
    ActedDelivery, ActedMessage, ActionEffect, Delivery, DeliveryId, MessageId, Principal,
};
use consign_hub::{Action, ActionRequest};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::Operations;
use crate::error::Error;
use crate::messages::detail::{detail, show_delivery};
use crate::validate::refuse_if_past;

/// Like all parameters of an action, these may also come as a JSON object in the body.
#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ActionOptions {
    /// Added to the history.
    pub reason: Option<String>,
    /// Go ahead although the partner could get a second copy.
    pub confirm: Option<bool>,
    /// Only say what would happen.
    pub dry_run: Option<bool>,
}

impl ActionOptions {
    pub(crate) fn is_dry_run(&self) -> bool {
        self.dry_run == Some(true)
    }

    fn request(&self, action: Action, user: &Principal) -> ActionRequest {
        ActionRequest {
            reason: self.reason.clone(),
            confirm: self.confirm == Some(true),
            dry_run: self.is_dry_run(),
            ..ActionRequest::new(action, Some(user.name.clone()))
        }
    }
}

pub async fn act_on_message(
    ops: &Arc<Operations>,
    user: Principal,
    MessageId(id): MessageId,
    action: Action,
    options: ActionOptions,
) -> Result<ActedMessage, Error> {
    let changed = ops.act(id, options.request(action, &user)).await?;
    let effect = ActionEffect { changed, dry_run: options.is_dry_run() };
    Ok(ActedMessage { message: detail(ops, id).await?, effect })
}

pub async fn get_delivery(ops: &Operations, DeliveryId(id): DeliveryId) -> Result<Delivery, Error> {
    let message = ops.message(id.message).await?;
    let missing = || Error::not_found(format_args!("the message has no delivery {}", id.index));
    let delivery = message.state.deliveries.get(usize::from(id.index)).ok_or_else(missing)?;
    show_delivery(ops, id, delivery).await
}

pub async fn act_on_delivery(
    ops: &Arc<Operations>,
    user: Principal,
    id: DeliveryId,
    action: Action,
    options: ActionOptions,
) -> Result<ActedDelivery, Error> {
    if let Action::SetNextAttempt { at, .. } = action {
        refuse_if_past("next_attempt_at", at)?;
    }
    let changed = ops.act(id.0.message, options.request(action, &user)).await?;
    let effect = ActionEffect { changed, dry_run: options.is_dry_run() };
    Ok(ActedDelivery { delivery: get_delivery(ops, id).await?, effect })
}
