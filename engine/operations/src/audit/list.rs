//! Lists the audit entries that a filter selects.
//!
//! A cluster keeps them encrypted, so for either engine they are read in order and tested here.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use consign_answers::{AuditEntry, AuditKind, List, Time};
use consign_control::{self as control, AuditRecord};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::Operations;
use crate::error::Error;
use crate::paging::Paging;
use crate::validate::check_period;

const READ_ENTRIES_MAX: usize = 5000;
/// After this an answer has what was found so far, and a cursor.
const SEARCH_TIME_MAX: Duration = Duration::from_secs(10);
/// Entries are in the order of their times, but for a clock that was set back by up to so much.
const DISORDER_MAX: Duration = Duration::from_hours(24);

/// An entry must meet every condition that is given.
#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    #[param(inline)]
    pub kind: Option<AuditKind>,
    /// In any letter case. A token is `token:NAME`.
    pub user: Option<String>,
    /// Such as `login_failed`.
    pub action: Option<String>,
    /// Such as a message's ID.
    pub subject: Option<String>,
    /// The client's IP address.
    #[param(value_type = Option<String>)]
    pub address: Option<IpAddr>,
    /// A part of the user, the action, the subject or a detail, in any letter case.
    pub contains: Option<String>,
    /// At or after this time.
    pub since: Option<Time>,
    /// Before this time.
    pub until: Option<Time>,
}

const KINDS: [(AuditKind, control::AuditKind); 3] = [
    (AuditKind::Change, control::AuditKind::Change),
    (AuditKind::Login, control::AuditKind::Login),
    (AuditKind::Read, control::AuditKind::Read),
];

impl AuditFilter {
    /// All but `kind`, which the store selects by.
    fn matches(&self, record: &AuditRecord) -> bool {
        let AuditRecord { at, user, address, action, subject, details, .. } = record;
        let folded = |text: &str| text.trim().to_lowercase();
        let is = |wanted: &Option<String>, text| {
            wanted.as_deref().is_none_or(|it| folded(it) == folded(text))
        };
        self.since.is_none_or(|since| *at >= since.0)
            && self.until.is_none_or(|until| *at < until.0)
            && self.address.is_none_or(|wanted| Some(wanted.to_canonical()) == *address)
            && is(&self.user, user)
            && is(&self.action, action)
            && is(&self.subject, subject)
            && self.contains.as_deref().map(folded).is_none_or(|part| {
                [user, action, subject]
                    .into_iter()
                    .chain(details)
                    .any(|it| folded(it).contains(&part))
            })
    }
}

fn show_entry(number: u64, record: AuditRecord) -> AuditEntry {
    let AuditRecord { at, kind, user, address, action, subject, details } = record;
    let address = address.map(|address| address.to_string());
    AuditEntry {
        number,
        at: Time(at),
        kind: KINDS[kind as usize].0,
        user,
        address,
        action,
        subject,
        details,
    }
}

/// Newest first. A page may be short, or empty, and still have a next one.
pub async fn list_audit(
    ops: &Arc<Operations>,
    filter: AuditFilter,
    paging: Paging,
) -> Result<List<AuditEntry>, Error> {
    check_period(filter.since.map(|it| it.0), filter.until.map(|it| it.0))?;
    let (mut before, limit) = (paging.cursor::<u64>()?, paging.limit()?);
    let kind = filter.kind.map(|kind| KINDS[kind as usize].1);
    let is_past = move |at| filter.since.is_some_and(|since| at + DISORDER_MAX < since.0);
    ops.blocking(move |ops| {
        let (started, mut items, mut count) = (Instant::now(), Vec::<AuditEntry>::new(), limit + 1);
        while started.elapsed() < SEARCH_TIME_MAX {
            let records = ops.hub.control().store().audit(kind, before, count)?;
            let is_last = records.get(count - 1).is_none_or(|(_, record)| is_past(record.at));
            for (number, record) in records {
                if filter.matches(&record) {
                    if items.len() == limit {
                        return Ok(List { items, next_cursor: before.map(|it| it.to_string()) });
                    }
                    items.push(show_entry(number, record));
                }
                before = Some(number);
            }
            if is_last {
                return Ok(List { items, next_cursor: None });
            }
            count = READ_ENTRIES_MAX;
        }
        Ok(List { items, next_cursor: before.map(|it| it.to_string()) })
    })
    .await
}
