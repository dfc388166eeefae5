//! Partners whose deliveries a person has paused.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::Time;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Pause {
    pub since: Time,
    /// Null if it lasts until a person resumes the partner.
    pub until: Option<Time>,
    /// Who last paused the partner.
    pub user: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PartnerPause {
    pub partner: String,
    /// False for a partner that has been removed. Its pause applies again if it is put back.
    pub is_configured: bool,
    /// Null unless the partner is paused.
    pub pause: Option<Pause>,
}
