//! What is kept across restarts: how far the logs are read, and what is unsent.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use consign_config::Config;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::notice::Notice;
use crate::outbox::Outbox;
use crate::recipient::{Channel, Recipient};

const FILE_NAME: &str = "notices.json";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// `None` while nobody is to be told.
    pub cursors: Option<Cursors>,
    pub outboxes: Vec<Outbox>,
}

/// Times are in milliseconds since the Unix epoch.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cursors {
    /// The manifest's; in any other, the sequence numbers mean nothing.
    pub epoch: u32,
    /// Alerts from before this time are the past, of which nobody is told.
    pub since: u64,
    /// For each shard, the next change to read.
    pub sequences: Vec<u64>,
    /// The number and the time of the latest system alert that was seen.
    pub system_alert: (u64, u64),
}

impl Ledger {
    /// `except` is the subject of a recipient that is left out.
    pub fn add(&mut self, config: &Config, notice: &Notice, except: Option<&str>) {
        for channel in Channel::ALL {
            let is_left_out = except.is_some_and(|except| {
                let recipient = Recipient::of(config, channel, notice.cause.target.as_deref());
                recipient.is_some_and(|recipient| recipient.subject() == except)
            });
            if !is_left_out {
                self.address(config, channel, Digest::of(notice.clone()));
            }
        }
    }

    fn address(&mut self, config: &Config, channel: Channel, digest: Digest) {
        let Some(first) = digest.sample.first() else { return };
        let target = first.cause.target.as_deref();
        let Some(recipient) = Recipient::of(config, channel, target) else { return };
        if self.outbox(&recipient).is_none() {
            self.outboxes.push(Outbox::new(recipient.clone()));
        }
        if let Some(outbox) = self.outbox(&recipient) {
            outbox.add(digest);
        }
    }

    pub fn outbox(&mut self, recipient: &Recipient) -> Option<&mut Outbox> {
        self.outboxes.iter_mut().find(|outbox| outbox.recipient == *recipient)
    }

    /// A new configuration may have mended a server's name or an address, so all is tried again,
    /// and what waits for a list that is gone passes to its successor.
    pub fn follow(&mut self, config: &Config) {
        let current: Vec<_> = Recipient::all(config).collect();
        let is_gone = |outbox: &mut Outbox| !current.contains(&outbox.recipient);
        for outbox in self.outboxes.extract_if(.., is_gone).collect::<Vec<_>>() {
            self.address(config, outbox.recipient.channel(), outbox.into_unsent());
        }
        self.outboxes.iter_mut().for_each(Outbox::retry_at_once);
    }
}

pub(crate) struct SharedLedger {
    path: PathBuf,
    ledger: Mutex<Ledger>,
    cannot_save: AtomicBool,
}

impl SharedLedger {
    /// A damaged file must not keep the hub from starting; the alerts themselves are in the logs.
    pub fn open(data: &Path) -> SharedLedger {
        let path = data.join(FILE_NAME);
        let read = std::fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        let ledger = read.unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                let path = path.display();
                tracing::error!("cannot read {path}: {error}; see `consign alerts` for any unsent");
            }
            Ledger::default()
        });
        SharedLedger { path, ledger: Mutex::new(ledger), cannot_save: AtomicBool::new(false) }
    }

    pub fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// On a full disk, when they matter most, notices still go out from memory.
    pub fn save(&self) {
        let ledger = self.lock();
        let bytes = serde_json::to_vec(&*ledger).map_err(io::Error::from);
        let saved = bytes.and_then(|bytes| consign_runtime::replace_file(&self.path, &bytes));
        let has_failed_before = self.cannot_save.swap(saved.is_err(), Ordering::Relaxed);
        if let (Err(error), false) = (saved, has_failed_before) {
            let path = self.path.display();
            tracing::error!("cannot save {path}: {error}; notices may be repeated after a restart");
        }
    }
}
