//! A source's verdict on a message, and the deliveries that are created with it.

use consign_log::{DeliveryState, Facts, Links, MessageId, Resolution, SmolStr, State, Verdict};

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
            if !self.dispatch(&submission.facts, "routed") {
                self.say("not routed: no route matches; add one, then redispatch the message");
            }
            if let Some(after) = submission.after {
                self.state.links = Some(Box::new(Links { after: Some(after), replaced_by: None }));
                self.say(format!("waits until message {after} is delivered"));
            }
        }
        if let Some(partner) = &submission.owes_receipt_to {
            self.add_delivery(SmolStr::default(), partner.clone());
        }
        Ok(())
    }

    /// Adds the deliveries that the routes call for and the message lacks. Says whether any were.
    pub(super) fn dispatch(&mut self, facts: &Facts, verb: &str) -> bool {
        let plan = self.rules.route(facts, &self.state.group);
        let index_of = |state: &State, name: &str| {
            state.target_deliveries().find(|(_, d)| d.target == name).map(|(index, _)| index)
        };
        let is_missing =
            |target: &&crate::PlannedTarget| index_of(&self.state, &target.name).is_none();
        let missing: Vec<_> = plan.targets.iter().filter(is_missing).collect();
        if missing.is_empty() {
            return false;
        }
        // The group orders the deliveries, so it is fixed once there are any.
        if self.state.target_deliveries().next().is_none() {
            self.state.group = plan.group;
        }
        let first = self.indexes().end;
        for target in &missing {
            self.add_delivery(target.name.clone(), self.rules.partner(&target.name, facts));
        }
        for (index, target) in (first..).zip(&missing) {
            let follows = target.follows.iter().filter_map(|name| index_of(&self.state, name));
            self.delivery(index).follows = follows.collect();
        }
        self.state.dismissed = false;
        let names: Vec<_> = missing.iter().map(|target| target.name.as_str()).collect();
        self.say(format!("{verb} to {} by route {}", names.join(", "), plan.routes.join(", ")));
        true
    }

    /// Ends the unfinished deliveries and gives their places to a corrected copy, whose change
    /// becomes the companion. Where there are no deliveries to take over, there is no companion.
    pub fn replace(&mut self, copy: &Submission, confirm: bool) -> Result<(), Rejection> {
        if let Some(earlier) = self.state.replaced_by() {
            return Err(Rejection::Conflict(format!(
                "it is already replaced by message {earlier}"
            )));
        }
        let open = self.state.target_deliveries().filter(|(_, delivery)| !delivery.is_finished());
        let open: Vec<u16> = open.map(|(index, _)| index).collect();
        let needs_a_person =
            !self.state.alerts.is_empty() || self.state.verdict == Verdict::Refused;
        if open.is_empty() && !needs_a_person {
            return Err(Rejection::Conflict(
                "it has no unfinished delivery and no error to correct".into(),
            ));
        }
        open.iter().try_for_each(|&index| self.check_can_end(index, confirm))?;
        if open.is_empty() {
            self.state.dismissed = true;
        } else {
            self.companion = self.copy_taking_over(&open, copy);
        }
        for &index in &open {
            self.end(index, Resolution::Replaced);
        }
        self.state.links.get_or_insert_default().replaced_by = Some(copy.id);
        self.say(format!("replaced by the corrected copy {}", copy.id));
        Ok(())
    }

    fn copy_taking_over(&self, open: &[u16], copy: &Submission) -> Option<consign_log::Change> {
        let mut draft =
            Draft::new(copy.id, State::new(self.state.group.clone()), self.rules, self.now);
        draft.user = self.user.clone();
        draft.new_facts = Some(copy.facts.clone());
        draft.state.verdict = Verdict::Accepted;
        draft.state.links = self.state.links.clone();
        copy.lines.iter().for_each(|line| draft.say(line.as_str()));
        for &index in open {
            let old = &self.state.deliveries[usize::from(index)];
            let new = draft.add_delivery(old.target.clone(), old.partner.clone());
            let follows =
                old.follows.iter().filter_map(|other| open.iter().position(|i| i == other));
            let delivery = draft.delivery(new);
            (delivery.ticket, delivery.state) = (old.ticket, DeliveryState::Queued);
            delivery.follows = follows.map(|position| position as u16).collect();
            draft.say_of(new, format_args!("takes the place of message {}", self.id));
        }
        draft.into_change(None)
    }
}
