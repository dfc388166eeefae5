//! What a person does to one message or delivery, or to all that a filter selects.

pub(crate) mod bulk;
pub(crate) mod delivery;
pub(crate) mod message;

use consign_runtime::{Action, Order};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::auth::Principal;

/// Like all parameters of an action, these may also come as a JSON object in the body.
#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Manner {
    /// Added to the history.
    pub reason: Option<String>,
    /// Go ahead although the partner could get a second copy.
    pub confirm: Option<bool>,
    /// Only say what would happen.
    dry_run: Option<bool>,
}

impl Manner {
    pub fn is_dry_run(&self) -> bool {
        self.dry_run == Some(true)
    }

    fn order(&self, action: Action, user: &Principal) -> Order {
        Order {
            reason: self.reason.clone(),
            confirm: self.confirm == Some(true),
            dry_run: self.is_dry_run(),
            ..Order::new(action, Some(user.name.clone()))
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Destination {
    /// The target to hand the message to, in place of the `exception_target`.
    to_target: Option<String>,
}

/// Comes with the message or delivery as it is after an action.
#[derive(Serialize, ToSchema)]
pub(crate) struct Effect {
    /// Whether the action changed anything, or in a dry run would.
    changed: bool,
    dry_run: bool,
}
