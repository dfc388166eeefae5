//! The repairs. Each is an ordinary action, so the history has it with its user.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::finding::{Cause, FindingKind, Members, id_of};
use super::report::{FINDINGS_MAX, MEMBERS_SHOWN_MAX, duplicates_id};
use super::supply::Supply;
use super::survey::Survey;
use crate::actions::Manner;
use crate::actions::bulk::Everything;
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::jobs::plan::Plan;
use crate::jobs::request::{BulkAnswer, BulkOptions, answer};
use crate::jobs::step::{Step, StepKind};
use crate::jobs::{BulkAction, Job};
use crate::problem::{Problem, choices};
use crate::values::MessageId;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Subject {
    /// All findings of this kind.
    #[param(inline)]
    kind: Option<FindingKind>,
    /// The `id` of one finding.
    finding: Option<String>,
    /// Only this member.
    message_id: Option<MessageId>,
}

impl Subject {
    fn covers(&self, kind: FindingKind, id: &str) -> bool {
        self.kind.is_none_or(|it| it == kind) && self.finding.as_ref().is_none_or(|it| it == id)
    }
}

/// Repairs findings, as they stand now or as a dry run counted them.
///
/// `incomplete` needs `retry` or what is missing, and `duplicate` the one message to discard; `all=true`
/// leaves those alone. An `orphan` delivery is discarded, unless `to_target` or `to` says where it
/// goes instead.
#[utoipa::path(post, path = "/reconciliation/repair", params(Subject, Everything, Supply, Manner, BulkOptions),
    responses((status = 200, description = "What a dry run counted, or the job at its end", body = BulkAnswer),
        (status = 202, description = "With `wait=false`, the job at its start", body = Job)))]
pub(crate) async fn repair_findings(
    State(app): Shared,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Response, Problem> {
    answer(app, user, BulkAction::Repair, arguments, plan).await
}

async fn plan(app: Arc<App>, mut arguments: Arguments) -> Result<Plan, Problem> {
    let subject: Subject = arguments.take()?;
    let supply: Supply = arguments.take()?;
    let is_all = arguments.finish::<Everything>()?.all == Some(true);
    let is_named = subject.kind.is_some() || subject.finding.is_some();
    if !is_named && subject.message_id.is_none() && !is_all {
        return Err(Problem::bad_request(
            "give `kind`, `finding` or `message_id`, or all=true for every finding",
        ));
    }
    supply.check(&app.hub.config())?;
    let mut findings = Survey::take(&app.hub).await?.findings;
    findings.retain(|cause, members| {
        members.messages.retain(|member| subject.message_id.is_none_or(|it| it.0 == member.id));
        !members.messages.is_empty() && subject.covers(cause.kind(), &id_of(cause))
    });
    if is_named && findings.is_empty() && subject.kind.is_none_or(|it| it == FindingKind::Duplicate)
    {
        return discard_duplicate(&app, &subject, &supply).await;
    }

    // A message in several findings gets all their steps at one visit.
    let steps = steps(&findings, &supply, is_all)?;
    let mut by_message = BTreeMap::new();
    for (step, members) in &steps {
        for member in &members.messages {
            by_message
                .entry((member.id, member.revision, member.status))
                .or_insert_with(Vec::new)
                .push(step);
        }
    }
    let mut plan = Plan::default();
    for ((id, revision, status), steps) in by_message {
        let mut steps: Vec<Step> = steps.into_iter().cloned().collect();
        steps.dedup();
        plan.add(id, revision, status, &steps)?;
    }
    Ok(plan)
}

/// The step for each finding that can be repaired with what is supplied.
fn steps<'a>(
    findings: &'a BTreeMap<Cause, Members>,
    supply: &Supply,
    is_all: bool,
) -> Result<Vec<(Step, &'a Members)>, Problem> {
    let mut steps = Vec::new();
    let mut refusal = None;
    let mut renamed = BTreeSet::new();
    for (cause, members) in findings {
        let step = match cause {
            // With `all`, what is supplied is for the incomplete ones. It must not send orphans
            // somewhere unasked, and whoever gave it may not want them discarded.
            Cause::TargetGone { .. } | Cause::PartnerGone { .. }
                if is_all && !supply.is_empty() =>
            {
                None
            }
            Cause::Incomplete { .. } => supply.step(cause),
            _ if is_all => Supply::default().step(cause),
            _ => supply.step(cause),
        };
        let Some(step) = step else {
            let misfit = if supply.is_empty() {
                ""
            } else {
                "what is given does not apply; the repair is: "
            };
            refusal.get_or_insert_with(|| format!("{}: {misfit}{}", members.text, cause.repair()));
            continue;
        };
        if matches!(step.kind, StepKind::Readdress { .. }) {
            renamed.extend(cause.partner());
        }
        steps.push((step, members));
    }
    if renamed.len() > 1 {
        return Err(Problem::unprocessable(format_args!(
            "`to` would give the deliveries of several partners ({}) to one; name one `finding`",
            choices(renamed)
        )));
    }
    match refusal {
        Some(refusal) if !is_all && (supply.is_empty() || steps.is_empty()) => {
            Err(Problem::unprocessable(refusal))
        }
        _ => Ok(steps),
    }
}

async fn discard_duplicate(
    app: &Arc<App>,
    subject: &Subject,
    supply: &Supply,
) -> Result<Plan, Problem> {
    let (_, mut sets) =
        app.query(|catalog| catalog.duplicates(FINDINGS_MAX, MEMBERS_SHOWN_MAX)).await?;
    sets.retain(|set| subject.covers(FindingKind::Duplicate, &duplicates_id(set)));
    let mut plan = Plan::default();
    if sets.is_empty() {
        return Ok(plan);
    }
    let Some(MessageId(id)) = subject.message_id.filter(|_| supply.is_empty()) else {
        return Err(Problem::unprocessable(
            "duplicates can be intended, so name the one to discard in `message_id`, and supply nothing else",
        ));
    };
    if let Some(entry) = sets.iter().flat_map(|set| &set.entries).find(|entry| entry.id == id) {
        plan.add(
            id,
            entry.standing.revision,
            Some(entry.standing.status),
            &[Step::new(StepKind::Discard)],
        )?;
    }
    Ok(plan)
}
