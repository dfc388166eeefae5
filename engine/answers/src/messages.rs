//! Messages, with their deliveries, history and allowed actions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::mailboxes::LeaseHolder;
use crate::pauses::Pause;
use crate::remedies::Remedy;
use crate::values::{
    AckStatus, DeliveryId, DeliveryState, Direction, MessageId, Resolution, Stage, Status, Time,
};

/// Both are null while the catalog is far behind.
#[derive(Serialize, Deserialize, ToSchema, Default)]
pub struct Acknowledgements {
    /// What this message, a 997, 999, TA1 or CONTRL, says of others.
    pub acknowledges: Option<Vec<Acknowledgement>>,
    /// What such messages say of this one.
    pub acknowledgements: Option<Vec<Acknowledgement>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Acknowledgement {
    /// The other message. Null if an acknowledgement answers nothing that is stored.
    pub message_id: Option<MessageId>,
    /// The acknowledgement's: `997`, `999`, `TA1` or `CONTRL`.
    pub document_type: String,
    /// What is acknowledged: `group` or `interchange`.
    pub level: String,
    /// That group's or interchange's.
    pub control_number: String,
    /// `accepted`, `accepted_with_errors`, `partly_accepted`, `rejected` or `received`.
    pub result: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Advice {
    pub text: String,
    /// Where the cause is mended, if that is not on the message itself.
    pub remedy: Option<Remedy>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = Verb)]
#[serde(rename_all = "snake_case")]
pub enum ActionKind {
    Redeliver,
    Redispatch,
    Move,
    Discard,
    Replace,
    SetNextAttempt,
    /// Listed only for a message whose acknowledgement is overdue or rejected.
    CloseAck,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AllowedAction {
    pub action: ActionKind,
    /// Null for an action on the whole message.
    pub delivery_id: Option<DeliveryId>,
    pub allowed: bool,
    /// It is allowed only with `confirm=true`.
    pub needs_confirmation: bool,
    /// Why it is not allowed, or needs confirming.
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Message {
    pub id: MessageId,
    pub status: Status,
    /// It has an error that nobody has dealt with, or is not routed and not discarded. An error that
    /// was moved, discarded or replaced keeps its status, and has false here.
    pub needs_attention: bool,
    pub direction: Direction,
    pub source: String,
    /// A name from the configuration, or the AS2 name of an unknown party.
    pub from: String,
    pub to: String,
    pub file_name: Option<String>,
    /// The Message-ID that it came with, or else the latest that it was sent under.
    pub as2_message_id: Option<String>,
    /// Every Message-ID that it was sent under.
    pub sent_message_ids: Vec<String>,
    pub content_type: Option<String>,
    /// Bytes of all parts, or of the HTTP body if it was never unpacked.
    pub size: u64,
    pub group: String,
    pub reference: Option<String>,
    /// The first EDI document's type, such as 850 or ORDERS.
    pub document_type: Option<String>,
    pub created_at: Time,
    pub created_by: String,
    pub modified_at: Time,
    pub modified_by: String,
    pub revision: u32,
    /// The targets that it has a delivery to.
    pub targets: Vec<String>,
    /// One document, or several attachments.
    pub parts: Vec<MessagePart>,
    /// Values that `q` finds it by, such as EDI control numbers.
    pub identifiers: BTreeMap<String, Vec<String>>,
    /// Values that are only shown, such as the MIC.
    pub details: BTreeMap<String, String>,
    /// The message that this one was refused as a repeat of.
    pub repeat_of: Option<MessageId>,
    /// The message that this one is a corrected copy of.
    pub replaces: Option<MessageId>,
    pub replaced_by: Option<MessageId>,
    /// The message that this one still waits for.
    pub after: Option<MessageId>,
    #[serde(flatten)]
    pub ack: Ack,
}

/// Where the EDI acknowledgement of a message that we sent stands. With several partners, it is the
/// most urgent one.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Ack {
    /// Null if none is awaited and none has come. It is no part of `status`.
    pub ack: Option<AckStatus>,
    /// The partner that answers.
    pub ack_partner: Option<String>,
    /// Null unless that partner's `expect_ack` asks for it.
    pub ack_due_at: Option<Time>,
    /// When the answer came that made it accepted or rejected.
    pub ack_answered_at: Option<Time>,
    /// What the partner found wrong, in words. An accepted message can have some too.
    #[serde(default)]
    #[schema(required = true)]
    pub ack_faults: Vec<String>,
    /// Who closed its alert.
    pub ack_closed_by: Option<String>,
    pub ack_closed_at: Option<Time>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Part)]
pub struct MessagePart {
    pub file_name: Option<String>,
    pub content_type: String,
    pub size: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct MessageDetail {
    #[serde(flatten)]
    pub message: Message,
    pub deliveries: Vec<Delivery>,
    /// The posting of the asynchronous receipt that we owe for it, if we do. Its target is empty.
    pub receipt_delivery: Option<Delivery>,
    /// Oldest first.
    pub history: Vec<HistoryLine>,
    /// The stages that it has.
    pub stages: Vec<Stage>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    pub id: DeliveryId,
    pub message_id: MessageId,
    pub target: String,
    /// Null unless it goes to an AS2 partner.
    pub partner: Option<String>,
    pub state: DeliveryState,
    pub attempts: u32,
    pub next_attempt_at: Option<Time>,
    /// When the delivery fails unless its receipt has come. A resend puts that off.
    pub receipt_due_at: Option<Time>,
    /// When the request goes again unless its receipt has come, if the partner has `resend`.
    pub resend_at: Option<Time>,
    pub last_error: Option<String>,
    /// The stable code of `last_error`.
    pub last_error_code: Option<String>,
    pub resolution: Option<Resolution>,
    #[serde(flatten)]
    pub holder: LeaseHolder,
    #[serde(flatten)]
    pub wait: WaitReason,
    /// The Message-ID of its latest AS2 request.
    pub as2_message_id: Option<String>,
    /// Of that request, such as the MIC.
    pub details: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Wait)]
pub struct WaitReason {
    /// What it waits for, in words.
    pub waiting_for: Option<String>,
    /// The same for programs: `stopped`, `paused`, `concurrency`, `claim`, `rate`, `receipt_cap`, `partner_down`,
    /// `order`, `after`, `then`, `next_attempt` or `failed`.
    pub hold: Option<String>,
    /// Null unless `hold` is `paused`.
    pub pause: Option<Pause>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct HistoryLine {
    pub at: Time,
    /// What happened. It is stable, while `text` may be reworded.
    pub code: String,
    /// Why, in a line about a failure.
    pub error_code: Option<String>,
    pub text: String,
    /// Null where the hub acted by itself.
    pub user: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LinkedMessage {
    #[serde(flatten)]
    pub detail: MessageDetail,
    #[serde(flatten)]
    pub acknowledgements: Acknowledgements,
    pub advice: Advice,
    /// Every action on the message and on each of its deliveries, allowed or not.
    pub actions: Vec<AllowedAction>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    /// All nine statuses.
    pub statuses: BTreeMap<String, u64>,
    /// The same for each direction.
    pub directions: BTreeMap<String, BTreeMap<String, u64>>,
    /// How many messages need a person.
    pub needs_attention: u64,
    /// The same for each of the nine statuses.
    pub needs_attention_by_status: BTreeMap<String, u64>,
    pub total: u64,
    #[serde(default)]
    #[schema(required = true)]
    pub acks: AckCounts,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct AckCounts {
    /// Messages that await an EDI acknowledgement. The count stops at 10,000.
    pub pending: u64,
    /// Open `ack_overdue` alerts.
    pub overdue: u64,
    /// Open `ack_rejected` alerts.
    pub rejected: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct HistoryEvent {
    pub message_id: MessageId,
    /// The message's, once the change that wrote this line was made.
    pub status: Status,
    pub revision: u32,
    #[serde(flatten)]
    pub line: HistoryLine,
}

/// Says that the event stream has left out lines.
#[derive(Serialize, Deserialize)]
pub struct ResetEvent {
    pub detail: String,
}

/// What `POST /messages` has made.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum PostedMessages {
    One(Box<MessageDetail>),
    /// With `to={edi_receiver}`: one for each interchange, in the order of the file.
    Split {
        items: Vec<MessageDetail>,
    },
}
