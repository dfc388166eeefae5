//! Who changed the configuration, a service, a user or a token, or took a backup. What is done to a
//! message is in that message's history.

use std::sync::Arc;

use consign_answers::{AuditEntry, List, Time};
use consign_control::{AuditRecord, Control};

use crate::Operations;
use crate::error::Error;
use crate::paging::Paging;

/// The user of what is done on the hub's own machine, past the API.
pub const COMMAND_LINE: &str = "command line";
const DETAILS_MAX: usize = 100;

pub struct Audit(pub Control);

impl Audit {
    /// The change has been made, so if the entry cannot be stored it goes to the log alone. It blocks.
    pub fn record(&self, user: &str, action: &str, subject: &str, mut details: Vec<String>) {
        if details.len() > DETAILS_MAX {
            let more = details.drain(DETAILS_MAX..).count();
            details.push(format!("and {more} more"));
        }
        tracing::info!(user, subject, details = details.join(", "), "{}", action.replace('_', " "));
        let record = AuditRecord {
            at: consign_model::Time::now(),
            user: user.into(),
            action: action.into(),
            subject: subject.into(),
            details,
        };
        if let Err(error) = self.0.store().add_to_audit(&record) {
            tracing::error!("cannot add that change to the audit list: {error}");
        }
    }
}

/// Who changed what, newest first.
pub async fn list_audit(ops: &Arc<Operations>, paging: Paging) -> Result<List<AuditEntry>, Error> {
    let before = paging.cursor()?;
    let limit = paging.limit()?;
    let records =
        ops.blocking(move |ops| Ok(ops.hub.control().store().audit(before, limit + 1)?));
    let mut entries = records.await?.into_iter().map(|(number, record)| {
        let AuditRecord { at, user, action, subject, details } = record;
        AuditEntry { number, at: Time(at), user, action, subject, details }
    });
    let items: Vec<_> = entries.by_ref().take(limit).collect();
    let next_cursor = entries.next().and(items.last()).map(|last| last.number.to_string());
    Ok(List { items, next_cursor })
}
