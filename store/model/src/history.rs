//! A message's history: typed events with stable codes, which are put into words when they are read.

use std::fmt;

use rkyv::{Archive, Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{AlertKind, Fault, MessageId, QueueKey, Text, Time};

/// One line of history.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub at: Time,
    /// `None` where the hub acted by itself.
    pub user: Option<SmolStr>,
    /// That of the delivery, if the event is about one.
    pub queue: Option<QueueKey>,
    pub event: Event,
}

impl Line {
    pub fn text(&self) -> String {
        let text = match &self.queue {
            Some(queue) => format!("{queue}: {}", self.event),
            None => self.event.to_string(),
        };
        Text::from(text).into()
    }
}

/// Declares each event with its fields, its code and its wording.
macro_rules! events {
    ($($(#[$doc:meta])* $name:ident $({ $($field:ident: $type:ty),+ })? = $code:literal, $words:literal;)+) => {
        /// What has happened. Scripts rely on the codes, and the order of the variants is stored.
        #[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
        pub enum Event {
            $($(#[$doc])* $name $({ $($field: $type),+ })?,)+
        }

        impl Event {
            pub const CODES: &[&str] = &[$($code),+];

            pub fn code(&self) -> &'static str {
                match self {
                    $(Event::$name { .. } => $code,)+
                }
            }
        }

        impl fmt::Display for Event {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Event::$name $({ $($field),+ })? => write!(f, $words),)+
                }
            }
        }
    };
}

events! {
    /// A line of format 1, which stored only words.
    Uncoded { text: Text } = "uncoded", "{text}";

    Receiving { how: Text } = "receiving", "{how}";
    Received { how: Text } = "received", "{how}";
    Refused { cause: Text } = "refused", "refused: {cause}";
    Repeat { original: MessageId } = "repeat_refused",
        "refused: a repeat of message {original}, which is not delivered a second time";
    RefusalsCounted { count: u64 } = "refusals_counted",
        "{count} refusals before this one were only counted";
    IntakeFailed { cause: Text } = "intake_failed", "could not be taken in: {cause}";
    ReceiptUnmatched { why: Text } = "receipt_unmatched", "{why}";

    Routed { targets: Text, routes: Text } = "routed", "routed to {targets} by route {routes}";
    Redispatched { targets: Text, routes: Text } = "redispatched",
        "redispatched to {targets} by route {routes}";
    NotRouted = "not_routed", "not routed: no route matches; add one, then redispatch the message";
    TargetSkipped { target: SmolStr, why: Text } = "target_skipped",
        "{target} is passed over: {why}";
    SenderSkipped { target: SmolStr, why: Text } = "sender_skipped",
        "sender {target} is passed over: {why}";

    WaitsFor { message: MessageId } = "waits_for_message",
        "waits until message {message} is delivered";
    PredecessorDelivered { message: MessageId } = "predecessor_delivered",
        "message {message} is delivered, so this one may go";
    PredecessorReplaced { message: Box<MessageId>, copy: MessageId } = "predecessor_replaced",
        "now waits for message {copy}, the corrected copy of {message}";
    PredecessorAbandoned { how: Text } = "predecessor_abandoned", "{how}";

    Stalled { reminders: u32 } = "stalled",
        "stalled after {reminders} reminders: the target is not running or cannot keep up; start \
         it, or raise its concurrency";

    AttemptStarted { attempt: u32 } = "attempt_started", "attempt {attempt} started";
    ProbeStarted = "probe_started", "probing whether the other side is back";
    /// The connector has stored what its next attempt must know.
    ProgressSaved { what: Text } = "progress_saved", "{what}";
    Packed { message_id: Text, bytes: u64 } = "packed", "packed as {message_id}, {bytes} bytes";
    AwaitingReceipt { answer: Text, until: Time } = "awaiting_receipt",
        "{answer}; awaiting the receipt until {until}";
    Delivered { how: Text } = "delivered", "delivered: {how}";
    AttemptFailed { attempt: u32, fault: Box<Fault>, next: Time } = "attempt_failed",
        "attempt {attempt} failed: {fault}; next attempt at {next}";
    ProbeFailed { fault: Box<Fault> } = "probe_failed", "the other side is still down: {fault}";
    RetryDue = "retry_due", "queued for its next attempt";
    Failed { fault: Box<Fault> } = "failed", "failed: {fault}";
    AttemptsExhausted { attempt: u32, fault: Box<Fault> } = "attempts_exhausted",
        "failed: {fault}; after attempt {attempt}, no attempts are left";
    RetriesExpired { attempt: u32, fault: Box<Fault> } = "retries_expired",
        "failed: {fault}; after attempt {attempt}, the retry policy's expiry has come";
    AttemptOvertaken { how: Text } = "attempt_overtaken",
        "the attempt ended after the receipt: {how}";
    AttemptCancelled = "attempt_cancelled", "the hub stops with the attempt still under way";
    AttemptInterrupted = "attempt_interrupted", "attempt interrupted: lease expired";
    ReceiptIgnored { which: Text, says: Text } = "receipt_ignored",
        "{which} changes nothing: {says}";

    RedeliveryRequested = "redelivery_requested", "redelivery requested";
    RepackRequested = "repack_requested",
        "redelivery requested, to be packed afresh under a new Message-ID";
    NextAttemptSet { at: Time } = "next_attempt_set", "next attempt set to {at}";
    Moved { to: SmolStr } = "moved", "moved to {to}";
    MoveMerged = "move_merged", "is on its way already, so the move adds no second copy";
    Discarded = "discarded", "discarded";
    Purged = "purged", "purged";
    AlertAcknowledged { kind: AlertKind } = "alert_acknowledged", "alert {kind} acknowledged";
    Amended { field: SmolStr, change: Text } = "amended", "{field} changed {change}";
    Reason { text: Text } = "reason", "reason: {text}";
    Note { text: Text } = "note", "{text}";

    CopySubmitted { original: MessageId } = "copy_submitted",
        "submitted as a corrected copy of message {original}";
    PartReplaced { part: u32 } = "part_replaced",
        "part {part} is replaced, and the others are the original's";
    TookOver { original: MessageId } = "took_over", "takes the place of message {original}";
    CopyWithheld { target: SmolStr } = "copy_withheld",
        "{target} does not get the copy, which is for other EDI parties";
    Replaced { copy: MessageId } = "replaced", "replaced by the corrected copy {copy}";

    Salvaged { loss: Text } = "salvaged", "salvaged from damaged storage: {loss}";
    Restored { taken_at: Time } = "restored",
        "restored from the backup of {taken_at}; what was unfinished then may have been delivered \
         since";

    ResendDue { resend: u32, times: u32 } = "resend_due",
        "the receipt is overdue, so the same request is queued again: resend {resend} of {times}";
    ResendFailed { fault: Box<Fault>, until: Time } = "resend_failed",
        "the resend failed: {fault}; the receipt is still awaited until {until}";

    AckAwaited { until: Time } = "ack_awaited", "awaiting the acknowledgement until {until}";
    AckAccepted { answer: MessageId, says: Text } = "ack_accepted", "{says}, in message {answer}";
    AckRejected { answer: MessageId, says: Text } = "ack_rejected", "{says}, in message {answer}";
    AckFault { fault: Text } = "ack_fault", "{fault}";
    AckOverdue { due_at: Time } = "ack_overdue", "the acknowledgement was due at {due_at}";
    AckClosed { kind: AlertKind } = "ack_closed", "alert {kind} closed";
    AckWaived = "ack_waived",
        "the acknowledgement is no longer awaited, since expect_ack no longer asks for it";
    /// In the history of the acknowledgement itself.
    AckApplied { answers: Text } = "ack_applied", "{answers}";

    Claimed { attempt: u32, holder: SmolStr, until: Time } = "claimed",
        "attempt {attempt}: claimed by {holder}, under a lease until {until}";
    Released = "released", "released by the application, and queued again";
}

impl Event {
    pub fn received(how: impl Into<Text>) -> Event {
        Event::Received { how: how.into() }
    }

    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Event::AttemptFailed { fault, .. }
            | Event::ProbeFailed { fault }
            | Event::Failed { fault }
            | Event::ResendFailed { fault, .. }
            | Event::AttemptsExhausted { fault, .. }
            | Event::RetriesExpired { fault, .. } => Some(fault),
            _ => None,
        }
    }
}
