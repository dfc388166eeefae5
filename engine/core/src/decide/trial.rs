//! Makes a decision without storing it, to show a person what would happen.

use consign_model::{Change, Facts, MessageId, State, Time};

use super::{Action, ActionRequest, Draft, Intake, Rejection, Submission};
use crate::Rules;

/// A stored message, under one reading of the rules.
pub struct Trial<'a> {
    pub id: MessageId,
    pub state: &'a State,
    pub facts: &'a Facts,
    pub rules: &'a dyn Rules,
    pub now: Time,
}

impl Trial<'_> {
    fn draft(&self) -> Draft<'_> {
        let mut draft = Draft::new(self.id, self.state.clone(), self.rules, self.now);
        draft.facts = Some(self.facts);
        draft
    }

    /// Whether the action, unconfirmed, would change anything.
    pub fn act(&self, action: Action) -> Result<bool, Rejection> {
        self.draft().act(&ActionRequest::new(action, None))
    }

    /// Whether a corrected copy, unconfirmed, could take its place.
    pub fn replace(&self) -> Result<(), Rejection> {
        let copy = Submission::new(self.id, self.facts.clone(), Intake::Accept, Vec::new());
        self.draft().replace(&copy, false)
    }
}

/// The first change that a submission would make, if it is no repeat and no queue is full.
pub fn try_admission(submission: &Submission, rules: &dyn Rules, now: Time) -> Option<Change> {
    let mut draft = Draft::new(submission.id, submission.first_state(), rules, now);
    draft.admit(submission).ok()?;

    draft.into_change()
}
