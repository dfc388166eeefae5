//! What a person can do about a fault.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A step towards the end of a fault.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Remedy {
    pub action: RemedyAction,
    /// What the action is for, if it takes a name.
    pub name: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RemedyAction {
    /// This and the next four are the bulk actions, with the filter `cause`.
    Redeliver,
    Redispatch,
    Move,
    Discard,
    CloseAck,
    /// Ask why the message of this ID is not routed.
    TestRoutes,
    TestPartner,
    /// This and the next: run the connection test of that source or target.
    TestSource,
    TestTarget,
    ResumePartner,
    StartTarget,
    /// This and the next three: look at that entry of the configuration.
    EditPartner,
    EditStation,
    EditSource,
    EditTarget,
    EditFile,
    EditMail,
    SeeQueue,
    /// The messages of this partner that were refused.
    SeeRefused,
    SeeServices,
    SeeStorage,
    SeeReconciliation,
    SeeCluster,
    SeeTokens,
}

impl Remedy {
    pub fn new(action: RemedyAction) -> Remedy {
        Remedy { action, name: None }
    }

    pub fn of(action: RemedyAction, name: impl ToString) -> Remedy {
        Remedy { action, name: Some(name.to_string()) }
    }
}
