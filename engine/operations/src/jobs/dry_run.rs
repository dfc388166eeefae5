//! Tries a plan without changing anything, and keeps what it counted as a selection.

use std::collections::BTreeMap;
use std::sync::Arc;

use consign_answers::{DryRun, Principal};
use consign_hub::{Hub, HubError, Rejection};
use futures_util::future::join_all;

use super::counts::MessageOutcome;
use super::plan::{Plan, PlanItem};
use super::selection::Selection;
use super::step::{StepOptions, is_outage};
use super::work::BulkWork;
use crate::error::Error;
use crate::{CONCURRENT_MESSAGES_MAX, Operations};

/// A message that keeps changing during a dry run is tried this often.
const TRIES_MAX: usize = 3;

pub(crate) async fn dry_run(
    ops: &Arc<Operations>,
    user: &Principal,
    work: BulkWork,
) -> Result<DryRun, Error> {
    let confirm = work.settings.is_confirmed();
    let options = StepOptions { user: user.name.clone(), reason: None, confirm, dry_run: true };
    let mut counts = work.counts.clone();
    counts.dry_run = true;
    let mut counted = Vec::new();
    let mut unconfirmed = Vec::new();
    for chunk in work.plan.items.chunks(CONCURRENT_MESSAGES_MAX) {
        let trials: Vec<_> =
            chunk.iter().map(|&item| try_item(&ops.hub, &work, &options, item)).collect();
        for trial in join_all(trials).await {
            let (item, outcome) = trial?;
            match outcome {
                MessageOutcome::Changed => counted.push(item),
                MessageOutcome::NeedsConfirmation(_) => unconfirmed.push(item),
                MessageOutcome::Skipped(_) => {}
            }
            outcome.add_to(&mut counts, item.id);
        }
    }
    let mut statuses = BTreeMap::new();
    for status in counted.iter().filter_map(|item| item.status) {
        *statuses.entry(status.name().to_owned()).or_default() += 1;
    }
    counted.shrink_to_fit();
    unconfirmed.shrink_to_fit();
    let id = ops.hub.new_id(None).to_string();
    let selection = Selection {
        id: id.clone(),
        action: work.action,
        partners: user.partners.clone(),
        parameters: work.parameters,
        settings: work.settings,
        counted: Plan { items: counted, step_lists: work.plan.step_lists },
        unconfirmed,
        counts: counts.clone(),
    };
    ops.blocking(move |ops| ops.selections.keep(selection)).await?;
    Ok(DryRun { selection: id, statuses, counts })
}

/// Returns the item with the revision that the outcome holds for.
async fn try_item(
    hub: &Hub,
    work: &BulkWork,
    options: &StepOptions,
    mut item: PlanItem,
) -> Result<(PlanItem, MessageOutcome), HubError> {
    let mut tries = 0;
    loop {
        let mut results = Vec::new();
        for step in work.plan.steps(&item) {
            match step.take(hub, item.id, options, Some(item.revision), None).await {
                Err(HubError::Stopping) => return Err(HubError::Stopping),
                Err(error) if is_outage(&error) => return Err(error),
                result => results.push(result),
            }
        }
        tries += 1;
        // The hub may have retried or stalled it since it was listed.
        let is_stale =
            results.iter().any(|it| matches!(it, Err(HubError::Rejected(Rejection::Changed))));
        if is_stale && !work.checks_revisions && tries < TRIES_MAX {
            match hub.message(item.id).await {
                Ok(Some(message)) => {
                    item.revision = message.state.revision;
                    item.status = message.state.status();
                    continue;
                }
                Err(error) if is_outage(&error) => return Err(error),
                _ => {}
            }
        }
        return Ok((item, MessageOutcome::of(&results)));
    }
}
