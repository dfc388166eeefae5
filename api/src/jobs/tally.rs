//! Counts what a bulk action did, or would do.

use consign_log as log;
use consign_runtime::{HubError, Rejection};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::MessageId;

const EXAMPLES_MAX: usize = 20;

/// What came of one message.
pub(super) enum Outcome {
    Changed,
    /// With why, as has the next.
    NeedsConfirmation(String),
    Skipped(String),
}

impl Outcome {
    /// From the results of the message's steps.
    pub fn of(results: &[Result<bool, HubError>]) -> Outcome {
        if results.iter().any(|result| matches!(result, Ok(true))) {
            return Outcome::Changed;
        }
        let mut errors = results.iter().filter_map(|result| result.as_ref().err());
        let question = errors.clone().find_map(|error| match error {
            HubError::Rejected(Rejection::NeedsConfirmation(doubt)) => Some(doubt.clone()),
            _ => None,
        });
        match (question, errors.next()) {
            (Some(doubt), _) => Outcome::NeedsConfirmation(doubt),
            (None, Some(error)) => Outcome::Skipped(error.to_string()),
            (None, None) => Outcome::Skipped("there is nothing to change".into()),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Tally {
    pub(super) dry_run: bool,
    /// How many messages were selected: the sum of the next three.
    pub(super) matched: usize,
    /// How many of them were changed, or in a dry run would be.
    pub(super) count: usize,
    /// How many were left alone, because the action does not suit them or they have changed since
    /// the dry run.
    pub(super) skipped: usize,
    /// How many a job has not come to, because it is running or was cancelled.
    pub(super) remaining: usize,
    /// How many of the skipped ones `confirm=true` would include.
    needs_confirmation: usize,
    /// The first of the skipped ones, each with why.
    skipped_examples: Vec<Skipped>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
struct Skipped {
    message_id: MessageId,
    detail: String,
    needs_confirmation: bool,
}

impl Tally {
    pub(super) fn new(matched: usize) -> Tally {
        Tally { matched, remaining: matched, ..Tally::default() }
    }

    pub(super) fn add(&mut self, id: log::MessageId, outcome: Outcome) {
        self.remaining = self.remaining.saturating_sub(1);
        let (detail, needs_confirmation) = match outcome {
            Outcome::Changed => return self.count += 1,
            Outcome::NeedsConfirmation(detail) => (detail, true),
            Outcome::Skipped(detail) => (detail, false),
        };
        self.skipped += 1;
        self.needs_confirmation += usize::from(needs_confirmation);
        if self.skipped_examples.len() < EXAMPLES_MAX {
            self.skipped_examples.push(Skipped {
                message_id: MessageId(id),
                detail,
                needs_confirmation,
            });
        }
    }

    /// From a dry run's tally, the one to start with: what it skipped stays skipped.
    pub(super) fn before_acting(&self, confirm: bool) -> Tally {
        let mut tally = Tally { dry_run: false, count: 0, remaining: self.count, ..self.clone() };
        if confirm {
            tally.skipped -= self.needs_confirmation;
            tally.remaining += self.needs_confirmation;
            tally.needs_confirmation = 0;
            tally.skipped_examples.retain(|example| !example.needs_confirmation);
        }
        tally
    }
}
