//! A source's verdict on a message, and the deliveries that are created with it.

use consign_log::{Facts, MessageId, SmolStr, State, Verdict};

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

/// What a source hands in.
#[derive(Debug, Clone)]
pub struct Submission {
    /// Its hash is that of `facts.repeat_key`, if there is one.
    pub id: MessageId,
    pub facts: Facts,
    pub intake: Intake,
    /// History: how it came and, unless it is accepted, why not.
    pub lines: Vec<String>,
    pub user: Option<SmolStr>,
    pub group: Option<SmolStr>,
    /// The message that must be delivered first.
    pub after: Option<MessageId>,
    /// The partner to whom `facts.receipt` must be posted.
    pub owes_receipt_to: Option<SmolStr>,
    /// Makes it a test of the connection, which goes to this one of its routes' targets alone.
    pub test_target: Option<SmolStr>,
}

impl Submission {
    pub fn new(id: MessageId, facts: Facts, intake: Intake, line: impl Into<String>) -> Submission {
        let lines = vec![line.into()];
        Submission {
            id,
            facts,
            intake,
            lines,
            user: None,
            group: None,
            after: None,
            owes_receipt_to: None,
            test_target: None,
        }
    }

    pub(crate) fn first_state(&self) -> State {
        State::new(self.group.clone().unwrap_or(SmolStr::new_static(super::DEFAULT_GROUP)))
    }
}

impl Draft<'_> {
    pub fn admit(&mut self, submission: &Submission) -> Result<(), Rejection> {
        if self.state.verdict != Verdict::Pending {
            return Err(Rejection::Conflict("the message already has its verdict".into()));
        }
        submission.lines.iter().for_each(|line| self.say(line.as_str()));
        self.state.verdict = match submission.intake {
            Intake::Accept => Verdict::Accepted,
            Intake::Refuse => Verdict::Refused,
            Intake::Fail => Verdict::Failed,
            Intake::UnmatchedReceipt => Verdict::UnmatchedReceipt,
        };
        if submission.intake == Intake::Accept {
            self.state.holds_key = submission.facts.repeat_key.is_some();
            let is_routed = match &submission.test_target {
                Some(target) => self.dispatch_test(&submission.facts, target),
                None => self.dispatch(&submission.facts, "routed"),
            };
            if !is_routed {
                self.say("not routed: no route matches; add one, then redispatch the message");
            }
            if let Some(after) = submission.after {
                self.state.links.get_or_insert_default().after = Some(after);
                self.say(format!("waits until message {after} is delivered"));
            }
        }
        if let Some(partner) = &submission.owes_receipt_to {
            self.add_delivery(SmolStr::default(), partner.clone());
        }
        Ok(())
    }
}
