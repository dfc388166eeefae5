//! The results of actions on one message or delivery.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::messages::{Delivery, MessageDetail};

/// Comes with the message or delivery as it is after an action.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Effect)]
pub struct ActionEffect {
    /// Whether the action changed anything, or in a dry run would.
    pub changed: bool,
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ActedMessage {
    #[serde(flatten)]
    pub message: MessageDetail,
    #[serde(flatten)]
    pub effect: ActionEffect,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ActedDelivery {
    #[serde(flatten)]
    pub delivery: Delivery,
    #[serde(flatten)]
    pub effect: ActionEffect,
}
