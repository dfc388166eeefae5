//! Partners' health, test messages and use of the store.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::pauses::Pause;
use crate::values::{MessageId, Status, Time};

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TestStep {
    /// We could sign and encrypt it.
    Packing,
    Connection,
    Tls,
    /// Their server took the request.
    Http,
    /// The signature of their receipt.
    Signature,
    /// Their receipt is positive, and its MIC matches.
    Receipt,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TestResult {
    Passed,
    Failed,
    /// The partner's profile has no such step, or a partner that does not know us could not sign.
    NotUsed,
    /// An earlier step failed.
    NotReached,
    /// Not known yet.
    Waiting,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub step: TestStep,
    pub result: TestResult,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PartnerHealth {
    pub name: String,
    pub last_inbound: Option<LatestMessage>,
    pub last_outbound: Option<LatestMessage>,
    /// They have sent nothing during hours in which they did in each of the last three weeks.
    pub unusually_silent: bool,
    /// Their messages that need a person, counted up to 100.
    pub inbound_errors: usize,
    /// The same of ours to them.
    pub outbound_errors: usize,
    /// Their messages since `refused_since`, 24 hours ago, that are Refused, counted up to 100.
    pub refused: usize,
    pub refused_since: Time,
    /// The alert `partner_refused` is open.
    pub is_refused: bool,
    /// Deliveries to them that are still to be sent or confirmed.
    pub backlog: u64,
    /// Those of them whose latest attempt failed.
    pub retrying: u64,
    /// When the oldest of those was produced.
    pub oldest_at: Option<Time>,
    pub down_since: Option<Time>,
    /// Null unless a person has paused deliveries to them.
    pub pause: Option<Pause>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LatestMessage {
    pub id: MessageId,
    pub at: Time,
    pub status: Status,
    pub needs_attention: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TestReport {
    pub message_id: MessageId,
    pub checks: Vec<Check>,
    /// The error, what it waits for, or the last line of its history.
    pub detail: String,
    /// What to change, where the error does not say.
    pub remedy: Option<String>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// Null for all names that are no partner's.
    pub partner: Option<String>,
    pub messages: u64,
    /// Of their stages. Histories, and the requests that we packed, come on top.
    pub bytes: u64,
    pub expiring_messages: u64,
    pub expiring_bytes: u64,
}
