//! Decides what one event does to one message. Nothing here waits, stores or looks at a clock.
//!
//! A [`Draft`] starts from the message's state. One of the methods in this module's files edits it
//! and adds history, and [`Draft::into_change`] draws the consequences.

mod ack;
mod action;
mod address;
mod attempt;
mod consequences;
mod correct;
mod dispatch;
mod end;
mod intake;
mod mailbox;
mod pause;
mod pickup;
mod readdress;
mod receipt;
mod receipt_wait;
mod redeliver;
mod second_copy;
mod select;
mod trial;
mod wait;

use consign_model::{
    Change, ChangeKind, Delivery, DeliveryState, Event, Facts, Fault, Line, MessageId, QueueKey,
    Resolution, SmolStr, State, Text, Ticket, Time,
};

use crate::Rules;

pub use ack::AckReport;
pub use action::{Action, ActionRequest, Amendment};
pub use attempt::{AttemptReport, ClaimedDelivery, Lease, Outcome, Preparation};
pub use consequences::{final_outcome, phase};
pub use intake::{Admission, Intake, PushBack, Submission};
pub use mailbox::{ClaimRequest, LEASE_EXPIRED, LeasedDelivery, Settlement};
pub use pickup::Pickup;
pub use receipt::{ReceiptReport, ReceiptVerdict, StoredReceipt};
pub use select::Selector;
pub use trial::{Trial, try_admission};

/// Why an action or an answer changes nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("{0}")]
    NotFound(String),
    /// It does not fit the state.
    #[error("{0}")]
    Conflict(String),
    /// It could make a second copy, and works once that is confirmed.
    #[error("{0}; repeat with confirm=true to go ahead")]
    NeedsConfirmation(String),
    /// The action was for an earlier revision of the message.
    #[error("the message has changed since it was counted; look at it again")]
    Changed,
    #[error("the lease has expired")]
    LeaseExpired,
}

/// A change in the making. An engine fills in what the decision needs, calls one deciding method,
/// and stores the result of [`Draft::into_change`].
pub struct Draft<'a> {
    pub id: MessageId,
    pub now: Time,
    pub rules: &'a dyn Rules,
    pub user: Option<SmolStr>,
    pub state: State,
    /// Present for the events that need them.
    pub facts: Option<&'a Facts>,
    pub new_facts: Option<Facts>,
    pub kind: ChangeKind,
    pub lines: Vec<Line>,
    /// The places that gates have given so far.
    pub tickets: &'a [(QueueKey, Ticket)],
    /// If there are any, the draft is void: get these tickets and decide again.
    pub tickets_wanted: Vec<QueueKey>,
    /// The deliveries with an attempt under way. A receipt can end one before its attempt ends.
    pub attempts_running: Vec<u16>,
    /// Queues that a person wants tried at once.
    pub queues_to_try: Vec<QueueKey>,
    /// Another message's change that must become durable together with this one.
    pub companion: Option<Change>,
}

fn conflict<T>(text: impl Into<String>) -> Result<T, Rejection> {
    Err(Rejection::Conflict(text.into()))
}

fn amended(field: &str, old: &str, new: &str) -> Event {
    Event::Amended { field: field.into(), change: format!("from {old} to {new}").into() }
}

/// Such as "the delivery to erp is retrying".
fn describe(delivery: &Delivery) -> String {
    let state = delivery.resolution.map_or(delivery.state.name(), Resolution::name);
    let state = state.replace('_', " ");
    match &delivery.queue {
        QueueKey::Receipts { partner } => format!("the receipt for {partner} is {state}"),
        QueueKey::Target { target, .. } => format!("the delivery to {target} is {state}"),
    }
}

impl<'a> Draft<'a> {
    pub fn new(id: MessageId, state: State, rules: &'a dyn Rules, now: Time) -> Draft<'a> {
        Draft {
            id,
            now,
            rules,
            user: None,
            state,
            facts: None,
            new_facts: None,
            kind: ChangeKind::Update,
            lines: Vec::new(),
            tickets: &[],
            tickets_wanted: Vec::new(),
            attempts_running: Vec::new(),
            queues_to_try: Vec::new(),
            companion: None,
        }
    }

    /// `None` if nothing has happened.
    pub fn into_change(mut self) -> Option<Change> {
        if self.lines.is_empty() {
            return None;
        }
        self.state.revision += 1;
        self.state.modified_at = self.now;
        self.state.modified_by = self.user.clone().unwrap_or(SmolStr::new_static("system"));
        self.draw_consequences();
        let Draft { id, kind, new_facts, state, lines, .. } = self;
        Some(Change { id, kind, facts: new_facts.map(Box::new), state, lines })
    }

    /// The state that [`Draft::into_change`] will have.
    pub fn state_once_stored(&self) -> State {
        let mut copy = Draft::new(self.id, self.state.clone(), self.rules, self.now);
        copy.user = self.user.clone();
        copy.lines = self.lines.clone();
        copy.into_change().map_or_else(|| self.state.clone(), |change| change.state)
    }

    /// Adds a line to the history.
    pub fn record(&mut self, event: Event) {
        self.lines.push(Line { at: self.now, user: self.user.clone(), queue: None, event });
    }

    /// As [`Draft::record`], about one delivery.
    fn record_for(&mut self, index: u16, event: Event) {
        let queue = Some(self.queue(index));
        self.lines.push(Line { at: self.now, user: self.user.clone(), queue, event });
    }

    fn delivery(&mut self, index: u16) -> &mut Delivery {
        &mut self.state.deliveries[usize::from(index)]
    }

    fn queue(&self, index: u16) -> QueueKey {
        self.state.deliveries[usize::from(index)].queue.clone()
    }

    fn check_no_attempt_runs(&self, index: u16) -> Result<(), Rejection> {
        let delivery = &self.state.deliveries[usize::from(index)];
        if let (Some(holder), Some(until)) = (delivery.holder(), delivery.lease_expires_at()) {
            return conflict(format!(
                "{}, since {holder} has claimed it; wait until that lease ends, by {until}",
                describe(delivery)
            ));
        }
        if delivery.state == DeliveryState::Delivering || self.attempts_running.contains(&index) {
            return conflict(format!("{}; wait until the attempt ends", describe(delivery)));
        }
        Ok(())
    }

    fn indexes(&self) -> std::ops::Range<u16> {
        0..self.state.deliveries.len() as u16
    }

    fn facts(&self) -> Result<&'a Facts, Rejection> {
        self.facts.ok_or_else(|| Rejection::Conflict("the message's facts are not at hand".into()))
    }

    /// Puts a delivery into a state. `draw_consequences` starts the reminders of a queued one.
    fn enter(&mut self, index: u16, state: DeliveryState, deadline: Option<Time>) {
        let delivery = self.delivery(index);
        delivery.state = state;
        delivery.deadline = deadline;
        delivery.ready_since = None;
    }

    /// Returns the fault again, for the history.
    fn set_last_error(&mut self, index: u16, fault: Fault) -> Box<Fault> {
        self.delivery(index).last_error.insert(Box::new(fault)).clone()
    }

    fn fail(&mut self, index: u16, fault: Fault) {
        self.enter(index, DeliveryState::Failed, None);
        let fault = self.set_last_error(index, fault);
        self.record_for(index, Event::Failed { fault });
    }

    fn deliver(&mut self, index: u16, how: Text) {
        self.enter(index, DeliveryState::Delivered, None);
        let now = self.now;
        let delivery = self.delivery(index);
        if delivery.first_delivered_at == Time::default() {
            delivery.first_delivered_at = now;
        }
        delivery.last_error = None;
        delivery.may_have_arrived = true;
        delivery.progress.take_if(|progress| progress.requests.is_empty());
        self.record_for(index, Event::Delivered { how });
        self.await_ack(index);
    }

    /// The other side may have the current request, and has not said so.
    fn mark_unanswered(&mut self, index: u16) {
        let delivery = self.delivery(index);
        if delivery.partner().is_none() {
            delivery.progress.get_or_insert_default().posting.is_unanswered = true;
            delivery.may_have_arrived = true;
            return;
        }
        // An AS2 request is stored before it is sent, so without one nothing has left.
        let progress = delivery.progress.as_mut().filter(|progress| !progress.starts_afresh);
        if let Some(request) = progress.and_then(|progress| progress.requests.last_mut()) {
            request.unanswered = true;
            delivery.may_have_arrived = true;
        }
    }

    /// Adds a queued delivery at the end of its line.
    fn add_delivery(&mut self, queue: QueueKey) -> u16 {
        self.state.deliveries.push(Delivery::new(queue, self.now));
        let index = self.indexes().end - 1;
        self.take_ticket(index);
        index
    }

    fn take_ticket(&mut self, index: u16) {
        let queue = self.queue(index);
        let given = self.tickets.iter().find(|(other, _)| *other == queue);
        self.delivery(index).ticket = given.map(|&(_, ticket)| ticket);
        if given.is_none() && self.rules.queue(&queue).needs_tickets() {
            self.tickets_wanted.push(queue);
        }
    }
}
