//! Decides what one event does to one message. Nothing here waits, stores or looks at a clock.
//!
//! A [`Draft`] starts from the message's state. One of the methods in this module's files edits it
//! and adds history, and [`Draft::into_change`] draws the consequences.

mod action;
mod attempt;
mod correct;
mod dispatch;
mod end;
mod intake;
mod readdress;
mod receipt;
mod redeliver;
mod select;
mod settle;
mod trial;
mod wait;

use consign_log::{
    Change, ChangeKind, Delivery, DeliveryState, Facts, Fault, FaultKind, Line, MessageId,
    Position, Resolution, SmolStr, State, Time,
};

use crate::{QueueKey, Rules};

pub(crate) const DEFAULT_GROUP: &str = "default";
pub use action::{Action, Amendment, Order};
pub use attempt::{Outcome, Preparation, Report};
pub use intake::{Intake, Submission};
pub use receipt::{Finding, ReceiptReport, StoredReceipt};
pub use select::Selector;
pub(crate) use settle::{fate, phase};
pub use trial::{Trial, try_admission};

/// A history line quotes partners and servers, and every later record repeats a last error.
const TEXT_BYTES_MAX: usize = 2000;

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

pub(crate) struct Draft<'a> {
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
    pub tickets: &'a [(QueueKey, u64)],
    /// If there are any, the draft is void: get these tickets and decide again.
    pub tickets_wanted: Vec<QueueKey>,
    /// The deliveries with an attempt under way. A receipt can end one before its attempt ends.
    pub attempts_running: Vec<u16>,
    /// Queues that a person wants tried at once.
    pub urged: Vec<QueueKey>,
    /// Another message's change that must become durable together with this one.
    pub companion: Option<Change>,
}

fn conflict<T>(text: impl Into<String>) -> Result<T, Rejection> {
    Err(Rejection::Conflict(text.into()))
}

/// Such as "the delivery to erp is retrying".
fn describe(delivery: &Delivery) -> String {
    let state = delivery.resolution.map_or(delivery.state.name(), Resolution::name);
    let state = state.replace('_', " ");
    match delivery.is_receipt() {
        true => format!("the receipt for {} is {state}", delivery.partner),
        false => format!("the delivery to {} is {state}", delivery.target),
    }
}

fn shortened(mut text: String) -> String {
    if text.len() > TEXT_BYTES_MAX {
        text.truncate(text.floor_char_boundary(TEXT_BYTES_MAX));
        text.push('…');
    }
    // A line stays one line, whatever it quotes.
    if text.contains(char::is_control) { text.replace(char::is_control, " ") } else { text }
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
            urged: Vec::new(),
            companion: None,
        }
    }

    /// `None` if nothing has happened.
    pub fn into_change(mut self, previous: Option<Position>) -> Option<Change> {
        if self.lines.is_empty() {
            return None;
        }
        self.state.revision += 1;
        self.state.modified_at = self.now;
        self.state.modified_by = self.user.clone().unwrap_or(SmolStr::new_static("system"));
        self.settle();
        let Draft { id, kind, new_facts, state, lines, .. } = self;
        Some(Change { id, kind, previous, facts: new_facts.map(Box::new), state, lines })
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.lines.push(Line {
            at: self.now,
            text: shortened(text.into()),
            user: self.user.clone(),
        });
    }

    /// A line about one delivery starts with its queue.
    fn say_of(&mut self, index: u16, text: impl std::fmt::Display) {
        self.say(format!("{}: {text}", self.queue(index)));
    }

    fn delivery(&mut self, index: u16) -> &mut Delivery {
        &mut self.state.deliveries[usize::from(index)]
    }

    fn queue(&self, index: u16) -> QueueKey {
        QueueKey::of(&self.state.deliveries[usize::from(index)])
    }

    fn check_no_attempt_runs(&self, index: u16) -> Result<(), Rejection> {
        let delivery = &self.state.deliveries[usize::from(index)];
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

    /// Puts a delivery into a state. `settle` gives a queued one its first reminder.
    fn enter(&mut self, index: u16, state: DeliveryState, deadline: Option<Time>) {
        let delivery = self.delivery(index);
        (delivery.state, delivery.deadline, delivery.reminders) = (state, deadline, 0);
    }

    fn blame(&mut self, index: u16, kind: FaultKind, text: &str) {
        let fault = Fault { kind, text: shortened(text.to_owned()) };
        self.delivery(index).last_error = Some(Box::new(fault));
    }

    fn fail(&mut self, index: u16, kind: FaultKind, text: &str) {
        self.enter(index, DeliveryState::Failed, None);
        self.blame(index, kind, text);
        self.say_of(index, format_args!("failed: {text}"));
    }

    fn deliver(&mut self, index: u16, text: &str) {
        self.enter(index, DeliveryState::Delivered, None);
        let delivery = self.delivery(index);
        delivery.last_error = None;
        delivery.may_have_arrived = true;
        delivery.progress.take_if(|progress| progress.requests.is_empty());
        self.say_of(index, format_args!("delivered: {text}"));
    }

    /// The other side may have the current request, and has not said so.
    fn mark_unanswered(&mut self, index: u16) {
        let delivery = self.delivery(index);
        if delivery.partner.is_empty() {
            delivery.progress.get_or_insert_default().posting.is_unanswered = true;
            delivery.may_have_arrived = true;
            return;
        }
        // An AS2 request is stored before it is sent, so without one nothing has left.
        let progress = delivery.progress.as_mut().filter(|progress| !progress.repack);
        if let Some(request) = progress.and_then(|progress| progress.requests.last_mut()) {
            request.unanswered = true;
            delivery.may_have_arrived = true;
        }
    }

    /// Adds a queued delivery at the end of its line.
    fn add_delivery(&mut self, target: SmolStr, partner: SmolStr) -> u16 {
        self.state.deliveries.push(Delivery::new(target, partner, self.now));
        let index = self.indexes().end - 1;
        self.join_line(index);
        index
    }

    fn join_line(&mut self, index: u16) {
        let queue = self.queue(index);
        let given = self.tickets.iter().find(|(other, _)| *other == queue);
        self.delivery(index).ticket = given.map_or(0, |&(_, ticket)| ticket);
        if given.is_none() && self.rules.queue(&queue).needs_tickets() {
            self.tickets_wanted.push(queue);
        }
    }
}
