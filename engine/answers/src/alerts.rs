//! Alerts, their groups, and the errors that need a person.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::messages::{AllowedAction, Message};
use crate::remedies::Remedy;
use crate::values::{CauseId, DeliveryId, MessageId, Time};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Alert {
    pub id: String,
    /// `message_failed`, `delivery_stalled`, `message_not_routed` or `receipt_undelivered`; or, about
    /// the hub itself, `certificate_expiring`, `config_refused`, `disk_low`, `file_held`,
    /// `notice_failed`, `partner_down`, `partner_refused`, `restore_held`, `retention_blocked`,
    /// `source_failed` or `target_failed`.
    pub kind: String,
    /// Shared by the alerts that one remedy ends.
    pub cause: CauseId,
    /// Null for an alert about the hub itself.
    pub message_id: Option<MessageId>,
    pub delivery_id: Option<DeliveryId>,
    pub target: Option<String>,
    /// The one that the delivery is for, the other party of the message, or the one that is at fault.
    pub partner: Option<String>,
    /// What an alert about the hub itself concerns.
    pub subject: Option<String>,
    pub text: String,
    pub raised_at: Time,
    pub acknowledged_by: Option<String>,
    pub acknowledged_at: Option<Time>,
    /// When its cause went away.
    pub closed_at: Option<Time>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Acknowledged {
    /// How many were open and not acknowledged yet.
    pub count: usize,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AlertGroup {
    /// A filter of `/alerts`, of `/messages` and of the bulk actions.
    pub cause: CauseId,
    pub kind: String,
    pub target: Option<String>,
    /// That of the newest alert.
    pub text: String,
    /// The newest alert's message. Null for alerts about the hub itself.
    pub message_id: Option<MessageId>,
    pub count: u64,
    pub unacknowledged: u64,
    pub oldest_at: Time,
    pub newest_at: Time,
    /// The ten with the most alerts.
    pub partners: Vec<PartnerCount>,
    /// How many further partners there are.
    pub more_partners: usize,
    /// The likeliest first.
    pub remedies: Vec<Remedy>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PartnerCount {
    pub name: String,
    pub count: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AlertGroups {
    pub items: Vec<AlertGroup>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
    /// This and the next two cover all pages.
    pub groups: usize,
    pub unacknowledged: u64,
    pub newest_at: Option<Time>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ListedAlert {
    #[serde(flatten)]
    pub alert: Alert,
    /// That of its message.
    pub file_name: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UnresolvedError {
    pub alert_id: String,
    /// `message_failed`, or `receipt_undelivered` for an asynchronous receipt that we owe.
    pub kind: String,
    pub message_id: MessageId,
    /// Null if the message could not be taken in.
    pub delivery_id: Option<DeliveryId>,
    /// Also null for a receipt.
    pub target: Option<String>,
    pub cause: String,
    pub failed_at: Time,
    /// Where its content is.
    pub payload_url: String,
    pub message: Message,
    /// What can be done to its delivery or, if it has none, to the message.
    pub actions: Vec<AllowedAction>,
}
