//! What is kept across restarts: how far the feed is read, and what is unsent.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use consign_config::Config;
use consign_control::{Collection, Control, ONLY};
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::notice::Notice;
use crate::outbox::Outbox;
use crate::recipient::{Channel, Recipient};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct NoticeState {
    /// `None` while nobody is to be told.
    pub cursors: Option<Cursors>,
    pub outboxes: Vec<Outbox>,
}

/// Times are in milliseconds since the Unix epoch.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cursors {
    /// The feed's; in any other, the sequence numbers mean nothing.
    pub epoch: u32,
    /// Alerts from before this time are the past, of which nobody is told.
    pub since: u64,
    /// For each partition of the feed, the next change to read.
    pub sequences: Vec<u64>,
    /// The number and the time of the latest system alert that was seen.
    pub system_alert: (u64, u64),
}

impl NoticeState {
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

pub(crate) struct SharedState {
    control: Control,
    state: Mutex<NoticeState>,
    cannot_save: AtomicBool,
}

impl SharedState {
    /// A damaged record must not keep the hub from starting; the alerts themselves are stored with their messages.
    pub fn open(control: Control) -> SharedState {
        let state = control.get(Collection::Notices, ONLY).inspect_err(|error| {
            tracing::error!("{error}; see `consign alerts` for any notices that are unsent");
        });
        let state = state.ok().flatten().unwrap_or_default();
        SharedState { control, state: Mutex::new(state), cannot_save: AtomicBool::new(false) }
    }

    pub fn lock(&self) -> MutexGuard<'_, NoticeState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// On a full disk, when they matter most, notices still go out from memory.
    pub fn save(&self) {
        let state = self.lock();
        let saved = self.control.put(Collection::Notices, ONLY, &*state);
        let has_failed_before = self.cannot_save.swap(saved.is_err(), Ordering::Relaxed);
        if let (Err(error), false) = (saved, has_failed_before) {
            tracing::error!("{error}; notices may be repeated after a restart");
        }
    }
}
