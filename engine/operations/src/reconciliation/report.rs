//! The report.

use std::cmp::Reverse;
use std::sync::Arc;

use consign_answers::{
    DeliveryId, FindingKind, MessageId, Reconciliation, ReconciliationCounts, ReconciliationFinding,
};
use consign_model as model;
use consign_search::{Duplicates, Sameness};

use super::cause::{FindingCause, FindingMember, Members, id_of};
use super::input::missing_fields;
use super::scan::Scan;
use crate::Operations;
use crate::error::Error;

/// The report shows at most so many findings of each kind.
pub(crate) const FINDINGS_MAX: usize = 200;
pub(crate) const MEMBERS_SHOWN_MAX: usize = 100;

fn show_finding(cause: FindingCause, members: Members) -> ReconciliationFinding {
    let shown = || members.messages.iter().take(MEMBERS_SHOWN_MAX);
    let delivery = |member: &FindingMember| {
        Some(DeliveryId(model::DeliveryId { message: member.id, index: member.delivery? }))
    };
    ReconciliationFinding {
        id: id_of(&cause),
        kind: cause.kind(),
        repair: cause.repair().into(),
        target: cause.target().map(ToString::to_string),
        partner: cause.partner().map(ToString::to_string),
        missing_fields: Vec::new(),
        count: members.messages.len() as u64,
        message_ids: shown().map(|member| MessageId(member.id)).collect(),
        delivery_ids: shown().filter_map(delivery).collect(),
        cause: members.text,
    }
}

fn show_duplicates(set: &Duplicates) -> Option<ReconciliationFinding> {
    let model::Facts { from, to, .. } = &set.entries.first()?.facts;
    let same = match &set.sameness {
        Sameness::Content => "the same content".into(),
        Sameness::ControlNumber(number) => format!("the control number {number}"),
    };
    Some(ReconciliationFinding {
        id: duplicates_id(set),
        kind: FindingKind::Duplicate,
        cause: format!("{} messages from {from} to {to} have {same}", set.messages),
        repair: "none, as they can be intended; to discard one that is not delivered yet, name it in `message_id`".into(),
        target: None,
        partner: None,
        missing_fields: Vec::new(),
        count: set.messages,
        message_ids: set.entries.iter().map(|entry| MessageId(entry.id)).collect(),
        delivery_ids: Vec::new(),
    })
}

pub(crate) fn duplicates_id(set: &Duplicates) -> String {
    id_of((&set.sameness, set.entries.first().map(|entry| entry.id)))
}

/// The counts of what waits, and the findings.
pub async fn get_reconciliation(ops: &Arc<Operations>) -> Result<Reconciliation, Error> {
    let Scan { waiting, findings } = Scan::take(&ops.hub).await?;
    let (duplicate, sets) =
        ops.search.query(|index| index.duplicates(FINDINGS_MAX, MEMBERS_SHOWN_MAX)).await?;
    let mut all: Vec<_> =
        findings.into_iter().map(|(cause, members)| show_finding(cause, members)).collect();
    all.sort_by_key(|finding| (finding.kind, Reverse(finding.count)));
    let members = |kind| all.iter().filter(|it| it.kind == kind).map(|it| it.count).sum();
    let counts = ReconciliationCounts {
        messages_waiting: waiting.messages,
        receipts_expected: waiting.receipts_expected,
        receipts_unmatched: waiting.receipts_unmatched,
        receipts_owed: waiting.receipts_owed,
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
        if let Some((_, facts)) = ops.hub.state_and_facts(first.0).await? {
            finding.missing_fields = missing_fields(&ops.hub.config(), target, &facts);
        }
    }
    all.extend(sets.iter().filter_map(show_duplicates));
    Ok(Reconciliation { counts, findings: all })
}
