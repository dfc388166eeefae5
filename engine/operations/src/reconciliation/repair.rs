//! The repairs. Each is an ordinary action, so the history has it with its user.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use consign_answers::{FindingKind, MessageId, choices};
use serde::Deserialize;
use utoipa::IntoParams;

use super::cause::{FindingCause, Members, id_of};
use super::input::RepairInput;
use super::report::{FINDINGS_MAX, MEMBERS_SHOWN_MAX, duplicates_id};
use super::scan::Scan;
use crate::Operations;
use crate::error::Error;
use crate::jobs::plan::Plan;
use crate::jobs::step::{Step, StepKind};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RepairFilter {
    /// All findings of this kind.
    #[param(inline)]
    pub kind: Option<FindingKind>,
    /// The `id` of one finding.
    pub finding: Option<String>,
    /// Only this member.
    pub message_id: Option<MessageId>,
}

impl RepairFilter {
    fn covers(&self, kind: FindingKind, id: &str) -> bool {
        self.kind.is_none_or(|it| it == kind) && self.finding.as_ref().is_none_or(|it| it == id)
    }
}

pub(crate) async fn plan_repair(
    ops: &Arc<Operations>,
    filter: RepairFilter,
    is_all: bool,
    input: RepairInput,
) -> Result<Plan, Error> {
    let is_named = filter.kind.is_some() || filter.finding.is_some();
    if !is_named && filter.message_id.is_none() && !is_all {
        return Err(Error::malformed(
            "give `kind`, `finding` or `message_id`, or all=true for every finding",
        ));
    }
    input.check(&ops.hub.config())?;
    let mut findings = Scan::take(&ops.hub).await?.findings;
    findings.retain(|cause, members| {
        members.messages.retain(|member| filter.message_id.is_none_or(|it| it.0 == member.id));
        !members.messages.is_empty() && filter.covers(cause.kind(), &id_of(cause))
    });
    if is_named && findings.is_empty() && filter.kind.is_none_or(|it| it == FindingKind::Duplicate)
    {
        return discard_duplicate(ops, &filter, &input).await;
    }

    // A message in several findings gets all their steps at one visit.
    let steps = steps(&findings, &input, is_all)?;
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
    findings: &'a BTreeMap<FindingCause, Members>,
    input: &RepairInput,
    is_all: bool,
) -> Result<Vec<(Step, &'a Members)>, Error> {
    let mut steps = Vec::new();
    let mut refusal = None;
    let mut renamed = BTreeSet::new();
    for (cause, members) in findings {
        let step = match cause {
            // With `all`, what is supplied is for the incomplete ones. It must not send orphans
            // somewhere unasked, and whoever gave it may not want them discarded.
            FindingCause::TargetGone { .. } | FindingCause::PartnerGone { .. }
                if is_all && !input.is_empty() =>
            {
                None
            }
            FindingCause::Incomplete { .. } => input.step(cause),
            _ if is_all => RepairInput::default().step(cause),
            _ => input.step(cause),
        };
        let Some(step) = step else {
            let misfit =
                if input.is_empty() { "" } else { "what is given does not apply; the repair is: " };
            refusal.get_or_insert_with(|| format!("{}: {misfit}{}", members.text, cause.repair()));
            continue;
        };
        if matches!(step.kind, StepKind::Readdress { .. }) {
            renamed.extend(cause.partner());
        }
        steps.push((step, members));
    }
    if renamed.len() > 1 {
        return Err(Error::invalid(format_args!(
            "`to` would give the deliveries of several partners ({}) to one; name one `finding`",
            choices(renamed)
        )));
    }
    match refusal {
        Some(refusal) if !is_all && (input.is_empty() || steps.is_empty()) => {
            Err(Error::invalid(refusal))
        }
        _ => Ok(steps),
    }
}

async fn discard_duplicate(
    ops: &Arc<Operations>,
    filter: &RepairFilter,
    input: &RepairInput,
) -> Result<Plan, Error> {
    let (_, mut sets) =
        ops.search.query(|index| index.duplicates(FINDINGS_MAX, MEMBERS_SHOWN_MAX)).await?;
    sets.retain(|set| filter.covers(FindingKind::Duplicate, &duplicates_id(set)));
    let mut plan = Plan::default();
    if sets.is_empty() {
        return Ok(plan);
    }
    let Some(MessageId(id)) = filter.message_id.filter(|_| input.is_empty()) else {
        return Err(Error::invalid(
            "duplicates can be intended, so name the one to discard in `message_id`, and supply nothing else",
        ));
    };
    if let Some(entry) = sets.iter().flat_map(|set| &set.entries).find(|entry| entry.id == id) {
        plan.add(
            id,
            entry.summary.revision,
            Some(entry.summary.status),
            &[Step::new(StepKind::Discard)],
        )?;
    }
    Ok(plan)
}
