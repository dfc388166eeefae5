//! What an application gets from a mailbox.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::messages::Message;
use crate::values::Time;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct MailboxItems {
    /// In the order of the queue. Empty if nothing came within `wait`.
    pub items: Vec<MailboxItem>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct MailboxItem {
    /// An opaque string, with which to acknowledge, release or fail the delivery.
    pub lease: String,
    pub lease_expires_at: Time,
    /// The same in every claim of this delivery, until a person asks for another copy.
    pub idempotency_key: String,
    /// Counts the claims of this delivery from 1.
    pub attempt: u32,
    pub message: Message,
    /// The path, from the hub's root, of the first document.
    pub payload_url: String,
    /// That of each document. There are several if the message has attachments.
    pub payload_urls: Vec<String>,
}

/// What has become of each lease in a request.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SettledLeases {
    /// Those that have ended as asked, now or by an earlier request.
    pub settled: Vec<String>,
    /// Those for which nothing was done. If there are any, the status is 409.
    pub refused: Vec<RefusedLease>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RefusedLease {
    pub lease: String,
    pub reason: String,
}

/// Both are null unless an application has claimed the delivery from a mailbox, and still holds it.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct LeaseHolder {
    /// The user or token that holds the lease.
    pub claimed_by: Option<String>,
    pub lease_expires_at: Option<Time>,
}

impl From<&consign_model::Delivery> for LeaseHolder {
    fn from(delivery: &consign_model::Delivery) -> LeaseHolder {
        LeaseHolder {
            claimed_by: delivery.holder().map(ToString::to_string),
            lease_expires_at: delivery.lease_expires_at().map(Time),
        }
    }
}
