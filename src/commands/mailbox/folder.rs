//! The folder that a mailbox is fetched into, and the record by which no file comes twice.
//!
//! A delivery's documents are staged and synced in a hidden directory. Then the record names them,
//! and only then are they renamed into the folder. So a recorded file that is no longer staged has
//! been published, even if another program has taken it since.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use consign_answers::{MailboxItem, MessageId, Time};
use consign_connector_files::{name_candidates, rename_new};
use consign_mime::safe_file_name;
use serde::{Deserialize, Serialize};

const HIDDEN: &str = ".consign-fetch";
const RECORD: &str = "record.json";
const STAGED: &str = "part";
/// A delivery that was written and could not be acknowledged is expected again for this long.
const REMEMBERED_FOR: Duration = Duration::from_hours(30 * 24);

/// A delivery that has been claimed, and that the hub is not known to count as delivered.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    message: MessageId,
    claimed_at: Time,
    /// `None` once the hub has refused it.
    pub lease: Option<String>,
    /// The names that its files should get. Empty until all of them are staged.
    names: Vec<String>,
}

impl Entry {
    pub fn is_written(&self) -> bool {
        !self.names.is_empty()
    }
}

pub struct Folder {
    path: PathBuf,
    staging: PathBuf,
    /// By idempotency key.
    pub entries: BTreeMap<String, Entry>,
    _lock: File,
}

/// Other text than a hub's key could name any path.
fn is_key(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn file_name(item: &MailboxItem, part: usize) -> String {
    let message = &item.message;
    match item.payload_url.split_once("?stage=") {
        Some((_, stage)) => safe_file_name(&format!("{}.{stage}", message.id.0)),
        None => message.parts.get(part).and_then(|it| safe_file_name(it.file_name.as_deref()?)),
    }
    .unwrap_or_else(|| message.id.0.to_string())
}

impl Folder {
    pub fn open(path: &Path, mailbox: &str) -> anyhow::Result<Folder> {
        let name = safe_file_name(mailbox).context("the mailbox's name is not one")?;
        let staging = path.join(HIDDEN).join(name);
        consign_durable::create_directory(&staging, 0o777)?;
        let lock = File::create(staging.join("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another fetch of this mailbox is writing there")
            }
            locked => locked?,
        }
        let record = staging.join(RECORD);
        let entries = match fs::read(&record) {
            Err(error) if error.kind() == ErrorKind::NotFound => BTreeMap::new(),
            bytes => serde_json::from_slice(&bytes?).with_context(|| {
                format!("{} is damaged; without it, some files may come twice", record.display())
            })?,
        };
        Ok(Folder { path: path.to_owned(), staging, entries, _lock: lock })
    }

    fn staged(&self, key: &str, part: usize) -> PathBuf {
        self.staging.join(format!("{key}.{part}.{STAGED}"))
    }

    /// Also makes the names of the staged files durable, before the record that relies on them.
    pub fn save(&mut self) -> io::Result<()> {
        let oldest = consign_model::Time::now() - REMEMBERED_FOR;
        self.entries.retain(|_, entry| {
            entry.lease.is_some() || entry.is_written() && entry.claimed_at.0 > oldest
        });
        consign_durable::sync(&self.staging)?;
        let record = serde_json::to_vec(&self.entries)?;
        consign_durable::replace_file(&self.staging.join(RECORD), &record)
    }

    /// Says whether the delivery has been written already.
    pub fn note_claim(&mut self, item: &MailboxItem) -> anyhow::Result<bool> {
        anyhow::ensure!(is_key(&item.idempotency_key), "the hub gave a key that is not one");
        let entry = self.entries.entry(item.idempotency_key.clone()).or_insert(Entry {
            message: item.message.id,
            claimed_at: Time(consign_model::Time::now()),
            lease: None,
            names: Vec::new(),
        });
        entry.lease = Some(item.lease.clone());
        Ok(entry.is_written())
    }

    /// The caller fills and syncs it.
    pub fn stage(&self, item: &MailboxItem, part: usize) -> io::Result<File> {
        File::create(self.staged(&item.idempotency_key, part))
    }

    /// For when all of its documents are staged.
    pub fn note_staged(&mut self, item: &MailboxItem) {
        if let Some(entry) = self.entries.get_mut(&item.idempotency_key) {
            entry.names = (0..item.payload_urls.len()).map(|part| file_name(item, part)).collect();
        }
    }

    /// Gives every file that the saved record names its place in the folder, oldest first, and
    /// removes what else is staged. Returns the new files.
    pub fn publish(&self) -> io::Result<Vec<(MessageId, PathBuf)>> {
        let mut published = Vec::new();
        for (key, entry) in &self.entries {
            for (part, name) in entry.names.iter().enumerate() {
                let staged = self.staged(key, part);
                if staged.try_exists()? {
                    published.push((entry.message, self.rename(&staged, name, entry.message)?));
                }
            }
        }
        consign_durable::sync(&self.path)?;
        for file in fs::read_dir(&self.staging)? {
            let path = file?.path();
            if path.extension().is_some_and(|extension| extension == STAGED) {
                fs::remove_file(path)?;
            }
        }
        consign_durable::sync(&self.staging)?;
        Ok(published)
    }

    fn rename(&self, staged: &Path, name: &str, message: MessageId) -> io::Result<PathBuf> {
        for path in name_candidates(&self.path.join(name), message.0) {
            match rename_new(staged, &path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                renamed => return renamed.map(|()| path),
            }
        }
        Err(io::Error::other(format!("every name for {name:?} is taken; empty the folder")))
    }
}
