//! One message's way to one target.

use rkyv::{Archive, Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Attributes, Content};
use crate::Time;

named! {
    DeliveryState {
        Queued = "queued",
        Delivering = "delivering",
        Retrying = "retrying",
        AwaitingReceipt = "awaiting_receipt",
        Delivered = "delivered",
        Failed = "failed",
        Stalled = "stalled",
    }
}

named! {
    /// How a person ended a delivery.
    Resolution {
        Moved = "moved",
        Discarded = "discarded",
        /// A corrected copy took its place.
        Replaced = "replaced",
    }
}

named! {
    FaultKind {
        /// The message is whole and the target's work failed.
        Operation = "failed_operation",
        /// The message lacks what its target needs.
        Incomplete = "incomplete",
    }
}

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Delivery {
    /// Empty for an asynchronous receipt that we owe. That is retried like any delivery,
    /// but is no part of its message's status.
    pub target: SmolStr,
    /// With the target, names the queue. Empty unless it goes to an AS2 partner.
    pub partner: SmolStr,
    pub state: DeliveryState,
    pub resolution: Option<Resolution>,
    pub attempts: u32,
    /// `attempts` and the time at which the current retry budget began.
    pub budget_attempts: u32,
    pub budget_since: Time,
    /// Counts claims, so that an answer from an earlier one can be told apart.
    pub lease: u32,
    pub reminders: u32,
    /// By state: the next reminder, the next attempt, the receipt timeout.
    pub deadline: Option<Time>,
    /// Its place in line, or 0 in a queue that hands out none.
    pub ticket: u64,
    /// The deliveries of the same message that must be delivered first.
    pub follows: Box<[u16]>,
    pub last_error: Option<Box<Fault>>,
    pub progress: Option<Box<Progress>>,
    /// An attempt has reached the other side, or may have. It is never cleared.
    pub may_have_arrived: bool,
    /// The start of the first attempt that may have arrived, or else of the latest one.
    pub attempted_at: Time,
    /// How many attempts in a row were cut off by a crash.
    pub interruptions: u8,
    /// The document holds EDI of parties that the routes do not send to this target.
    pub is_misaddressed: bool,
    /// A test of the connection: it is tried once, and its failure needs no person.
    pub is_test: bool,
}

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub text: String,
}

/// What attempts have stored so that the next one makes no second copy.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, Default, PartialEq, Eq)]
pub struct Progress {
    pub files: Vec<StagedFile>,
    /// Oldest first. Earlier ones stay, as evidence and for late receipts.
    pub requests: Vec<Request>,
    /// The next attempt packs the message afresh, or may write its files afresh.
    pub repack: bool,
    pub posting: Posting,
}

/// How far a delivery that is not AS2 has come under its current idempotency key.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Posting {
    /// Tells the keys of one delivery apart. The first is 0.
    pub key_number: u32,
    /// So many documents, from the first on, have been accepted and are not sent again.
    pub parts_accepted: u16,
    /// The next document may have arrived without an answer.
    pub is_unanswered: bool,
    /// The latest attempt was refused for good.
    pub is_refused: bool,
}

/// A synced temporary file. Once its name is gone, it has been renamed and is delivered.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct StagedFile {
    pub temporary: String,
    pub destination: String,
    /// Identifies the directory that it was written in. Format 1 did not store this.
    pub directory: Option<String>,
}

/// An outbound AS2 request, stored before it is sent.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Request {
    pub message_id: String,
    /// Header lines, without credentials.
    pub headers: Content,
    pub body: Content,
    /// The MIC and its variants, in the AS2 crate's stored form.
    pub mics: Content,
    /// As [`Facts::trace`](super::Facts::trace), for what we signed.
    pub trace: Vec<Content>,
    /// A hash of the keys and algorithms it was packed with.
    pub profile: u64,
    /// An attempt may have reached the partner and got no receipt.
    pub unanswered: bool,
    /// The partner's MDN: its header lines, an empty line, its body.
    pub receipt: Option<Content>,
    pub details: Attributes,
}

impl Delivery {
    /// A queued delivery with no place in line yet.
    pub fn new(target: SmolStr, partner: SmolStr, now: Time) -> Delivery {
        Delivery {
            target,
            partner,
            state: DeliveryState::Queued,
            resolution: None,
            attempts: 0,
            budget_attempts: 0,
            budget_since: now,
            lease: 0,
            reminders: 0,
            deadline: None,
            ticket: 0,
            follows: Box::default(),
            last_error: None,
            progress: None,
            may_have_arrived: false,
            attempted_at: Time::default(),
            interruptions: 0,
            is_misaddressed: false,
            is_test: false,
        }
    }

    pub fn is_receipt(&self) -> bool {
        self.target.is_empty()
    }

    /// Failed, and no person has dealt with it.
    pub fn needs_a_person(&self) -> bool {
        self.state == DeliveryState::Failed && self.resolution.is_none()
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.state, DeliveryState::Delivered | DeliveryState::Failed)
            && !self.needs_a_person()
    }

    /// Whether the other side has the message or may have it, so that another would be a second copy.
    pub fn other_side_may_have_it(&self) -> bool {
        self.may_have_arrived
            || self.state == DeliveryState::AwaitingReceipt
            || !self.staged_files().is_empty()
    }

    pub fn posting(&self) -> Posting {
        self.progress.as_ref().map(|progress| progress.posting).unwrap_or_default()
    }

    pub fn next_attempt_at(&self) -> Option<Time> {
        self.deadline.filter(|_| self.state == DeliveryState::Retrying)
    }

    pub fn requests(&self) -> &[Request] {
        self.progress.as_ref().map_or(&[], |progress| &progress.requests)
    }

    pub fn staged_files(&self) -> &[StagedFile] {
        self.progress.as_ref().map_or(&[], |progress| &progress.files)
    }

    /// The stored request that the next attempt must repeat byte for byte.
    pub fn request_to_repeat(&self) -> Option<&Request> {
        self.progress.as_ref().filter(|progress| !progress.repack)?.requests.last()
    }

    /// The partner's latest receipt.
    pub fn receipt(&self) -> Option<&Content> {
        self.requests().iter().rev().find_map(|request| request.receipt.as_ref())
    }
}

impl Request {
    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        [&self.headers, &self.body, &self.mics].into_iter().chain(&self.receipt).chain(&self.trace)
    }

    pub fn contents_mut(&mut self) -> impl Iterator<Item = &mut Content> {
        let sent = [&mut self.headers, &mut self.body, &mut self.mics];
        sent.into_iter().chain(&mut self.receipt).chain(&mut self.trace)
    }
}
