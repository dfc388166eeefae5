//! A source's verdict on a message, and the deliveries that are created with it.

use consign_model::{Event, Facts, Fault, Message, MessageId, QueueKey, SmolStr, State, Verdict};

use super::dispatch::Routing;
use super::{Draft, Rejection};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intake {
    /// Route it, unless it is a repeat or a queue is at its high threshold.
    Accept,
    /// We decline it.
    Refuse,
    /// We could not take it in.
    Fail,
    /// Keep an asynchronous receipt that settled no delivery.
    UnmatchedReceipt,
}

/// When a message that is no repeat is turned away.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PushBack {
    /// If a queue that it would join is at its high threshold.
    AtThreshold,
    /// For the rest of a file that must be taken whole.
    Never,
    /// For the first message of such a file, if a later one would join this full queue.
    By(Box<QueueKey>),
}

/// What a source hands in.
#[derive(Debug, Clone)]
pub struct Submission {
    /// Its hash is that of `facts.repeat_key`, if there is one.
    pub id: MessageId,
    pub facts: Facts,
    pub intake: Intake,
    /// History: how it came and, unless it is accepted, why not.
    pub events: Vec<Event>,
    pub user: Option<SmolStr>,
    pub group: Option<SmolStr>,
    /// The message that must be delivered first.
    pub after: Option<MessageId>,
    /// The partner to whom `facts.receipt` must be posted.
    pub owes_receipt_to: Option<SmolStr>,
    /// Makes it a test of the connection, which goes to this one of its routes' targets alone.
    pub test_target: Option<SmolStr>,
    /// Has [`Admission::Stored`] hold the message, which spares reading it back.
    pub wants_message: bool,
    /// With [`Intake::Fail`]: why it has no receiver. Its sender will not send it again, so it takes
    /// its repeat key like an accepted message.
    pub fault: Option<Box<Fault>>,
    pub push_back: PushBack,
}

impl Submission {
    pub fn new(id: MessageId, facts: Facts, intake: Intake, events: Vec<Event>) -> Submission {
        Submission {
            id,
            facts,
            intake,
            events,
            user: None,
            group: None,
            after: None,
            owes_receipt_to: None,
            test_target: None,
            wants_message: false,
            fault: None,
            push_back: PushBack::AtThreshold,
        }
    }

    /// Whether it may be a repeat, and makes later messages with its key repeats.
    pub fn takes_key(&self) -> bool {
        self.facts.repeat_key.is_some() && (self.intake == Intake::Accept || self.fault.is_some())
    }

    /// The queue that turns it away whatever its routes are.
    pub fn pushed_back_by(&self) -> Option<QueueKey> {
        match &self.push_back {
            PushBack::By(queue) => Some(QueueKey::clone(queue)),
            PushBack::AtThreshold | PushBack::Never => None,
        }
    }

    pub fn first_state(&self) -> State {
        State::new(self.group.clone().unwrap_or(SmolStr::new_static(consign_model::DEFAULT_GROUP)))
    }
}

impl Draft<'_> {
    pub fn admit(&mut self, submission: &Submission) -> Result<(), Rejection> {
        if self.state.verdict != Verdict::Pending {
            return Err(Rejection::Conflict("the message already has its verdict".into()));
        }
        submission.events.iter().for_each(|event| self.record(event.clone()));
        self.state.verdict = match submission.intake {
            Intake::Accept => Verdict::Accepted,
            Intake::Refuse => Verdict::Refused,
            Intake::Fail => Verdict::Failed,
            Intake::UnmatchedReceipt => Verdict::UnmatchedReceipt,
        };
        self.state.holds_key = submission.takes_key();
        if let Some(fault) = &submission.fault {
            self.state.links.get_or_insert_default().intake_fault = Some(fault.clone());
        }
        if submission.intake == Intake::Accept {
            self.state.has_unapplied_acks = self.rules.holds_partners_acks(&submission.facts);
            let is_routed = match &submission.test_target {
                Some(target) => self.dispatch_test(&submission.facts, target),
                None => self.dispatch(&submission.facts, Routing::First),
            };
            if !is_routed {
                self.record(Event::NotRouted);
            }
        }
        let may_be_delivered = submission.intake == Intake::Accept || submission.fault.is_some();
        if let Some(after) = submission.after.filter(|_| may_be_delivered) {
            self.state.links.get_or_insert_default().after = Some(after);
            self.record(Event::WaitsFor { message: after });
        }
        if let Some(partner) = &submission.owes_receipt_to {
            self.add_delivery(QueueKey::Receipts { partner: partner.clone() });
        }
        Ok(())
    }
}

/// What became of a submission. Where nothing was stored it comes back, to be submitted again as
/// refused or to be abandoned.
#[derive(Debug)]
pub enum Admission {
    /// The message and its deliveries are durable.
    Stored(Option<Box<Message>>),
    /// An earlier message holds its key. The original's receipt, if it has one, is held in memory.
    Repeat { original: MessageId, facts: Box<Facts>, submission: Box<Submission> },
    /// A queue that it would join is at its high threshold.
    PushedBack { queue: QueueKey, submission: Box<Submission> },
}
