//! Tries a plan without changing anything, and keeps what it counted as a selection.

use std::collections::BTreeMap;
use std::time::Instant;

use consign_runtime::{Hub, HubError, Rejection};
use futures_util::future::join_all;
use serde::Serialize;
use utoipa::ToSchema;

use super::AT_ONCE_MAX;
use super::plan::{Item, Plan};
use super::request::Work;
use super::selection::Selection;
use super::step::Terms;
use super::tally::{Outcome, Tally};
use crate::app::App;
use crate::auth::Principal;
use crate::problem::Problem;

/// How often a message is tried that keeps changing.
const TRIES_MAX: usize = 3;

#[derive(Serialize, ToSchema)]
pub(crate) struct DryRun {
    /// Send it to the same route as `selection` to act on exactly what was counted.
    selection: String,
    /// How many of the `count` have each status.
    statuses: BTreeMap<&'static str, usize>,
    #[serde(flatten)]
    tally: Tally,
}

pub(super) async fn dry_run(app: &App, user: &Principal, work: Work) -> Result<DryRun, Problem> {
    let confirm = work.settings.is_confirmed();
    let terms = Terms { user: user.name.clone(), reason: None, confirm, dry_run: true };
    let mut tally = work.tally.clone();
    tally.dry_run = true;
    let mut counted = Vec::new();
    let mut unconfirmed = Vec::new();
    for chunk in work.plan.items.chunks(AT_ONCE_MAX) {
        let trials: Vec<_> =
            chunk.iter().map(|&item| try_item(&app.hub, &work, &terms, item)).collect();
        for trial in join_all(trials).await {
            let (item, outcome) = trial?;
            match outcome {
                Outcome::Changed => counted.push(item),
                Outcome::NeedsConfirmation(_) => unconfirmed.push(item),
                Outcome::Skipped(_) => {}
            }
            tally.add(item.id, outcome);
        }
    }
    let mut statuses = BTreeMap::new();
    for status in counted.iter().filter_map(|item| item.status) {
        *statuses.entry(status.name()).or_default() += 1;
    }
    counted.shrink_to_fit();
    unconfirmed.shrink_to_fit();
    let id = app.hub.new_id(None).to_string();
    app.selections.keep(Selection {
        id: id.clone(),
        made_at: Instant::now(),
        action: work.action,
        parameters: work.parameters,
        settings: work.settings,
        counted: Plan { items: counted, step_lists: work.plan.step_lists },
        unconfirmed,
        tally: tally.clone(),
    });
    Ok(DryRun { selection: id, statuses, tally })
}

/// Returns the item with the revision that the outcome holds for.
async fn try_item(
    hub: &Hub,
    work: &Work,
    terms: &Terms,
    mut item: Item,
) -> Result<(Item, Outcome), HubError> {
    let mut tries = 0;
    loop {
        let mut results = Vec::new();
        for step in work.plan.steps(&item) {
            match step.take(hub, item.id, terms, Some(item.revision), None).await {
                Err(HubError::Stopping) => return Err(HubError::Stopping),
                result => results.push(result),
            }
        }
        tries += 1;
        // The hub may have retried or reminded it since it was listed.
        let is_stale =
            results.iter().any(|it| matches!(it, Err(HubError::Rejected(Rejection::Changed))));
        if is_stale
            && !work.checks_revisions
            && tries < TRIES_MAX
            && let Ok(Some(message)) = hub.message(item.id).await
        {
            item.revision = message.state.revision;
            item.status = message.state.status();
        } else {
            return Ok((item, Outcome::of(&results)));
        }
    }
}
