//! The report.

use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;

use axum::Json;
use axum::extract::State;
use consign_catalog::{Duplicates, Sameness};
use consign_log as log;
use serde::Serialize;
use utoipa::ToSchema;

use super::finding::{Cause, FindingKind, Member, Members, id_of};
use super::supply::missing_fields;
use super::survey::Survey;
use crate::app::Shared;
use crate::problem::Problem;
use crate::values::{DeliveryId, MessageId};

/// Of each kind.
pub(super) const FINDINGS_MAX: usize = 200;
pub(super) const MEMBERS_SHOWN_MAX: usize = 100;

#[derive(Serialize, ToSchema)]
pub(crate) struct Reconciliation {
    counts: Counts,
    /// By kind, and at most 200 of each: the largest, or of duplicates the newest.
    findings: Vec<Finding>,
}

#[derive(Serialize, ToSchema)]
struct Counts {
    /// Messages with a delivery that is on its way.
    messages_waiting: u64,
    receipts_expected: u64,
    receipts_unmatched: u64,
    /// Asynchronous receipts that we have yet to post.
    receipts_owed: u64,
    /// This and the next three count the members of all findings of that kind.
    ready: u64,
    incomplete: u64,
    failed_operation: u64,
    orphan: u64,
    /// Sets of duplicates.
    duplicate: u64,
}

#[derive(Serialize, ToSchema)]
struct Finding {
    /// Names it to a repair.
    id: String,
    kind: FindingKind,
    cause: String,
    repair: &'static str,
    target: Option<String>,
    /// The partner that is no longer configured.
    partner: Option<String>,
    /// For `incomplete`: which of `from` and `to` would supply what is missing.
    missing_fields: Vec<&'static str>,
    /// How many members it has.
    count: u64,
    /// The oldest 100, or of duplicates the newest. A stored receipt's ID is good only for its payload.
    message_ids: Vec<MessageId>,
    delivery_ids: Vec<DeliveryId>,
}

impl Finding {
    fn new(cause: Cause, members: Members) -> Finding {
        let shown = || members.messages.iter().take(MEMBERS_SHOWN_MAX);
        let delivery = |member: &Member| {
            Some(DeliveryId(log::DeliveryId { message: member.id, index: member.delivery? }))
        };
        Finding {
            id: id_of(&cause),
            kind: cause.kind(),
            repair: cause.repair(),
            target: cause.target().map(ToString::to_string),
            partner: cause.partner().map(ToString::to_string),
            missing_fields: Vec::new(),
            count: members.messages.len() as u64,
            message_ids: shown().map(|member| MessageId(member.id)).collect(),
            delivery_ids: shown().filter_map(delivery).collect(),
            cause: members.text,
        }
    }

    fn of_duplicates(set: &Duplicates) -> Option<Finding> {
        let log::Facts { from, to, .. } = &set.entries.first()?.facts;
        let same = match &set.sameness {
            Sameness::Content => "the same content".into(),
            Sameness::ControlNumber(number) => format!("the control number {number}"),
        };
        Some(Finding {
            id: duplicates_id(set),
            kind: FindingKind::Duplicate,
            cause: format!("{} messages from {from} to {to} have {same}", set.messages),
            repair: "none, as they can be intended; to discard one that is not delivered yet, name it in `message_id`",
            target: None,
            partner: None,
            missing_fields: Vec::new(),
            count: set.messages,
            message_ids: set.entries.iter().map(|entry| MessageId(entry.id)).collect(),
            delivery_ids: Vec::new(),
        })
    }
}

pub(super) fn duplicates_id(set: &Duplicates) -> String {
    id_of((&set.sameness, set.entries.first().map(|entry| entry.id)))
}

/// The counts of what waits, and the findings.
#[utoipa::path(get, path = "/reconciliation", responses((status = 200, description = "The report", body = Reconciliation)))]
pub(crate) async fn get_reconciliation(
    State(app): Shared,
) -> Result<Json<Reconciliation>, Problem> {
    let Survey { waiting, findings } = Survey::take(&app.hub).await?;
    let (duplicate, sets) =
        app.query(|catalog| catalog.duplicates(FINDINGS_MAX, MEMBERS_SHOWN_MAX)).await?;
    let mut all: Vec<_> =
        findings.into_iter().map(|(cause, members)| Finding::new(cause, members)).collect();
    all.sort_by_key(|finding| (finding.kind, Reverse(finding.count)));
    let members = |kind| all.iter().filter(|it| it.kind == kind).map(|it| it.count).sum();
    let counts = Counts {
        messages_waiting: waiting.messages.load(Relaxed),
        receipts_expected: waiting.receipts_expected.load(Relaxed),
        receipts_unmatched: waiting.receipts_unmatched.load(Relaxed),
        receipts_owed: waiting.receipts_owed.load(Relaxed),
        ready: members(FindingKind::Ready),
        incomplete: members(FindingKind::Incomplete),
        failed_operation: members(FindingKind::FailedOperation),
        orphan: members(FindingKind::Orphan),
        duplicate,
    };
    let mut seen = std::collections::BTreeMap::<FindingKind, usize>::new();
    all.retain(|finding| {
        *seen.entry(finding.kind).and_modify(|n| *n += 1).or_insert(1) <= FINDINGS_MAX
    });
    for finding in all.iter_mut().filter(|finding| finding.kind == FindingKind::Incomplete) {
        let (Some(first), Some(target)) = (finding.message_ids.first(), &finding.target) else {
            continue;
        };
        if let Some((_, facts)) = app.hub.state_and_facts(first.0).await? {
            finding.missing_fields = missing_fields(&app.hub.config(), target, &facts);
        }
    }
    all.extend(sets.iter().filter_map(Finding::of_duplicates));
    Ok(Json(Reconciliation { counts, findings: all }))
}
