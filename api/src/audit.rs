//! Who changed the configuration, a service, a user or a token, or took a backup. What is done to a
//! message is in that message's history.
//!
//! One JSON line each. A full file becomes the old file, and the one before that is dropped.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::app::Shared;
use crate::arguments::{Arguments, List, Paging};
use crate::problem::Problem;
use crate::users::accounts::{hand_to_owner, lock};
use crate::values::Time;

const FILE: &str = "audit.jsonl";
const OLD_FILE: &str = "audit.old.jsonl";
const FILE_BYTES_MAX: u64 = 2 << 20;
const DETAILS_MAX: usize = 100;

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct AuditEntry {
    /// Counts from 1.
    number: u64,
    at: Time,
    user: String,
    /// Such as `config_changed`, `service_stopped`, `user_added` or `token_revoked`.
    action: String,
    /// The name of what was changed.
    subject: String,
    /// For the configuration, the keys that changed; never their values.
    details: Vec<String>,
}

pub(crate) struct Audit {
    directory: PathBuf,
    file_bytes_max: u64,
}

/// These block.
impl Audit {
    pub fn new(directory: &Path) -> Audit {
        Audit { directory: directory.into(), file_bytes_max: FILE_BYTES_MAX }
    }

    /// The change has been made, so if the entry cannot be stored it goes to the log alone.
    pub fn record(&self, user: &str, action: &str, subject: &str, mut details: Vec<String>) {
        if details.len() > DETAILS_MAX {
            let more = details.drain(DETAILS_MAX..).count();
            details.push(format!("and {more} more"));
        }
        tracing::info!(user, subject, details = details.join(", "), "{}", action.replace('_', " "));
        let (at, [user, action, subject]) =
            (Time(consign_runtime::now()), [user, action, subject].map(Into::into));
        if let Err(error) =
            self.append(AuditEntry { number: 0, at, user, action, subject, details })
        {
            tracing::error!("cannot add that change to {FILE}: {error}");
        }
    }

    fn append(&self, mut entry: AuditEntry) -> io::Result<()> {
        let (directory, path) = (lock(&self.directory)?, self.directory.join(FILE));
        entry.number = newest_first(&self.content()?).next().map_or(1, |last| last.number + 1);
        if fs::metadata(&path).is_ok_and(|file| file.len() >= self.file_bytes_max) {
            fs::rename(&path, self.directory.join(OLD_FILE))?;
        }
        let mut file =
            OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(&path)?;
        let mut last = [b'\n'];
        file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
        // A crash can have cut the last line short.
        let start = if last == [b'\n'] { "" } else { "\n" };
        file.write_all(format!("{start}{}\n", serde_json::to_string(&entry)?).as_bytes())?;
        hand_to_owner(&self.directory, &path)?;
        file.sync_all()?;
        directory.sync_all()
    }

    fn content(&self) -> io::Result<Vec<u8>> {
        let read = |name| match fs::read(self.directory.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            other => other,
        };
        Ok([read(OLD_FILE)?, read(FILE)?].join(&b'\n'))
    }

    fn page(&self, before: Option<u64>, limit: usize) -> io::Result<List<AuditEntry>> {
        let content = lock(&self.directory).and_then(|_lock| self.content())?;
        let mut entries =
            newest_first(&content).filter(|it| before.is_none_or(|end| it.number < end));
        let items: Vec<_> = entries.by_ref().take(limit).collect();
        let next_cursor = entries.next().and(items.last()).map(|last| last.number.to_string());
        Ok(List { items, next_cursor })
    }
}

/// For `consign restore`: the new directory has the keys, and lacks all entries since the backup.
pub fn audit_restore(data: &Path, backup_taken_at: consign_log::Time, is_held: bool) {
    let details = vec![if is_held { "held" } else { "not held" }.to_owned()];
    let subject = format!("the backup of {backup_taken_at}");
    Audit::new(data).record("command line", "backup_restored", &subject, details);
}

fn newest_first(content: &[u8]) -> impl Iterator<Item = AuditEntry> {
    content.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
}

/// Who changed what, newest first.
#[utoipa::path(get, path = "/audit", params(Paging),
    responses((status = 200, description = "One page", body = List<AuditEntry>)))]
pub(crate) async fn list_audit(
    State(app): Shared,
    arguments: Arguments,
) -> Result<Json<List<AuditEntry>>, Problem> {
    let paging: Paging = arguments.finish()?;
    let (before, limit) = (paging.cursor()?, paging.limit()?);
    app.blocking(move |app| Ok(Json(app.audit.page(before, limit)?))).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_go_on_across_full_files_and_a_cut_line() {
        let directory = tempfile::tempdir().unwrap();
        let audit = Audit { directory: directory.path().into(), file_bytes_max: 500 };
        for _ in 0..30 {
            audit.record("ann", "user_added", "bo", Vec::new());
            let file = OpenOptions::new().append(true).open(directory.path().join(FILE));
            file.unwrap().write_all(b"{\"number\":9").unwrap();
        }
        let numbers =
            |page: &List<AuditEntry>| page.items.iter().map(|it| it.number).collect::<Vec<_>>();
        let first = audit.page(None, 2).unwrap();
        assert_eq!((numbers(&first), first.next_cursor.as_deref()), (vec![30, 29], Some("29")));
        let rest = audit.page(Some(29), 100).unwrap();
        assert_eq!((numbers(&rest), rest.next_cursor), ((21..=28).rev().collect(), None));
    }
}
