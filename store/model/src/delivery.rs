//! One message's way to one target.

use rkyv::{Archive, Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Ack, Attributes, Claim, Content, DeliveryId, Fault, QueueKey, Ticket, Time};

/// The name, among a request's details, of the end of its receipt timeout while a resend is due first.
pub const RECEIPT_DUE_AT: &str = "receipt_due_at";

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

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Delivery {
    /// Where it goes.
    pub queue: QueueKey,
    pub state: DeliveryState,
    pub resolution: Option<Resolution>,
    pub attempts: u32,
    /// `attempts` and the time at which the current retry budget began.
    pub budget_attempts: u32,
    pub budget_since: Time,
    /// Counts claims, so that an answer from an earlier one can be told apart.
    pub lease: u32,
    /// Since when a queued delivery could go. Its reminders count from here.
    pub ready_since: Option<Time>,
    /// By state: the next attempt; the end of an application's lease; or the next resend, else the
    /// receipt timeout.
    pub deadline: Option<Time>,
    /// `None` in a queue that keeps no order.
    #[rkyv(with = rkyv::with::Niche)]
    pub ticket: Option<Ticket>,
    /// The deliveries of the same message that must be delivered first.
    pub follows: Box<[u16]>,
    pub last_error: Option<Box<Fault>>,
    pub progress: Option<Box<Progress>>,
    /// An attempt has reached the other side, or may have. It is never cleared.
    pub may_have_arrived: bool,
    /// The start of the first attempt that may have arrived, or else of the latest one.
    pub attempted_at: Time,
    /// Zero until it is delivered. Delivering it again does not change it.
    pub first_delivered_at: Time,
    /// How many attempts in a row were cut off by a crash.
    pub interruptions: u8,
    /// The document holds EDI of parties that the routes do not send to this target.
    pub is_misaddressed: bool,
    /// A test of the connection: it is tried once, and its failure needs no person.
    pub is_test: bool,
    /// `None` unless an EDI acknowledgement is expected for it, or has come.
    #[rkyv(with = rkyv::with::Niche)]
    pub ack: Option<Box<Ack>>,
}

/// What attempts have stored so that the next one makes no second copy.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, Default, PartialEq, Eq)]
pub struct Progress {
    pub resume: Option<Resume>,
    /// Oldest first. Earlier ones stay, as evidence and for late receipts.
    pub requests: Vec<Request>,
    /// The next attempt packs a new request, or may redo what `resume` leaves in doubt.
    pub starts_afresh: bool,
    pub posting: Posting,
    /// Present once an application has claimed it from a mailbox.
    pub claim: Option<Claim>,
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

/// What a connector has stored for its next attempt, such as the names of staged files. The engine
/// never reads it, but assumes that the other side may have the message while there is one.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Resume {
    /// The `type` of the target that stored it. A target of another type is not shown it.
    pub kind: SmolStr,
    pub bytes: Vec<u8>,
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
    /// As [`Facts::trace`](crate::Facts::trace), for what we signed.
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
    /// A queued delivery with no ticket yet.
    pub fn new(queue: QueueKey, now: Time) -> Delivery {
        Delivery {
            queue,
            state: DeliveryState::Queued,
            resolution: None,
            attempts: 0,
            budget_attempts: 0,
            budget_since: now,
            lease: 0,
            ready_since: None,
            deadline: None,
            ticket: None,
            follows: Box::default(),
            last_error: None,
            progress: None,
            may_have_arrived: false,
            attempted_at: Time::default(),
            first_delivered_at: Time::default(),
            interruptions: 0,
            is_misaddressed: false,
            is_test: false,
            ack: None,
        }
    }

    pub fn restart_retry_budget(&mut self, now: Time) {
        self.budget_attempts = self.attempts;
        self.budget_since = now;
    }

    /// `None` for a receipt that we owe.
    pub fn target(&self) -> Option<&SmolStr> {
        self.queue.target()
    }

    /// `None` unless it goes to an AS2 partner.
    pub fn partner(&self) -> Option<&SmolStr> {
        self.queue.partner()
    }

    pub fn is_receipt(&self) -> bool {
        matches!(self.queue, QueueKey::Receipts { .. })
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
            || self.resume().is_some()
    }

    pub fn posting(&self) -> Posting {
        self.progress.as_ref().map(|progress| progress.posting).unwrap_or_default()
    }

    /// The same in every attempt at the delivery `id`, until a person asks for another copy.
    pub fn idempotency_key(&self, id: DeliveryId) -> String {
        match self.posting().key_number {
            0 => id.to_string(),
            number => format!("{id}-r{number}"),
        }
    }

    pub fn claim(&self) -> Option<&Claim> {
        self.progress.as_ref()?.claim.as_ref()
    }

    /// `None` unless an application holds it. An attempt by a connector has no deadline.
    pub fn lease_expires_at(&self) -> Option<Time> {
        self.deadline.filter(|_| self.state == DeliveryState::Delivering)
    }

    /// The user or token that holds its lease.
    pub fn holder(&self) -> Option<&SmolStr> {
        self.lease_expires_at().and(self.claim()).map(|claim| &claim.holder)
    }

    /// Whether a connector has an attempt under way, which ends if its process does.
    pub fn is_in_mid_attempt(&self) -> bool {
        self.state == DeliveryState::Delivering && self.deadline.is_none()
    }

    pub fn next_attempt_at(&self) -> Option<Time> {
        self.deadline.filter(|_| self.state == DeliveryState::Retrying)
    }

    /// When it fails unless its receipt has come. A resend puts that off.
    pub fn receipt_due_at(&self) -> Option<Time> {
        let deadline = self.deadline.filter(|_| self.state == DeliveryState::AwaitingReceipt)?;
        Some(self.timeout_after_resend().unwrap_or(deadline))
    }

    /// When its request goes again unless its receipt has come.
    pub fn resend_at(&self) -> Option<Time> {
        let is_awaiting = self.state == DeliveryState::AwaitingReceipt;
        self.deadline.filter(|_| is_awaiting && self.timeout_after_resend().is_some())
    }

    /// The end of the receipt timeout, if a resend was planned before it.
    pub fn timeout_after_resend(&self) -> Option<Time> {
        let text = self.requests().last()?.details.get(RECEIPT_DUE_AT)?;
        text.parse::<jiff::Timestamp>().ok().map(Time::from)
    }

    pub fn requests(&self) -> &[Request] {
        self.progress.as_ref().map_or(&[], |progress| &progress.requests)
    }

    pub fn resume(&self) -> Option<&Resume> {
        self.progress.as_ref()?.resume.as_ref()
    }

    pub fn starts_afresh(&self) -> bool {
        self.progress.as_ref().is_some_and(|progress| progress.starts_afresh)
    }

    /// The stored request that the next attempt must repeat byte for byte.
    pub fn request_to_repeat(&self) -> Option<&Request> {
        self.progress.as_ref().filter(|progress| !progress.starts_afresh)?.requests.last()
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
