//! Counts what a bulk action did, or would do.

use consign_answers::{BulkCounts, MessageId, Skipped};
use consign_hub::{HubError, Rejection};
use consign_model as model;

const EXAMPLES_MAX: usize = 20;

/// What came of one message.
pub(crate) enum MessageOutcome {
    Changed,
    /// This and the next hold the reason.
    NeedsConfirmation(String),
    Skipped(String),
}

impl MessageOutcome {
    /// From the results of the message's steps.
    pub fn of(results: &[Result<bool, HubError>]) -> MessageOutcome {
        if results.iter().any(|result| matches!(result, Ok(true))) {
            return MessageOutcome::Changed;
        }
        let mut errors = results.iter().filter_map(|result| result.as_ref().err());
        let question = errors.clone().find_map(|error| match error {
            HubError::Rejected(Rejection::NeedsConfirmation(doubt)) => Some(doubt.clone()),
            _ => None,
        });
        match (question, errors.next()) {
            (Some(doubt), _) => MessageOutcome::NeedsConfirmation(doubt),
            (None, Some(error)) => MessageOutcome::Skipped(error.to_string()),
            (None, None) => MessageOutcome::Skipped("there is nothing to change".into()),
        }
    }

    pub fn add_to(self, counts: &mut BulkCounts, id: model::MessageId) {
        counts.remaining = counts.remaining.saturating_sub(1);
        let (detail, needs_confirmation) = match self {
            MessageOutcome::Changed => {
                counts.count += 1;
                return;
            }
            MessageOutcome::NeedsConfirmation(detail) => (detail, true),
            MessageOutcome::Skipped(detail) => (detail, false),
        };
        counts.skipped += 1;
        counts.needs_confirmation += usize::from(needs_confirmation);
        if counts.skipped_examples.len() < EXAMPLES_MAX {
            counts.skipped_examples.push(Skipped {
                message_id: MessageId(id),
                detail,
                needs_confirmation,
            });
        }
    }
}

/// The counts that a job starts with after a dry run. What that skipped stays skipped.
pub(crate) fn counts_before_acting(dry_run: &BulkCounts, confirm: bool) -> BulkCounts {
    let mut counts =
        BulkCounts { dry_run: false, count: 0, remaining: dry_run.count, ..dry_run.clone() };
    if confirm {
        counts.skipped -= dry_run.needs_confirmation;
        counts.remaining += dry_run.needs_confirmation;
        counts.needs_confirmation = 0;
        counts.skipped_examples.retain(|example| !example.needs_confirmation);
    }
    counts
}
