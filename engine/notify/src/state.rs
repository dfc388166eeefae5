//! What is kept across restarts: how far the feed is read, and what is unsent.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use consign_config::Config;
use consign_control::{Collection, ControlError, ONLY};
use consign_hub::{Duty, Hub, Session};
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
    /// In a cluster, the ID of the latest [`Claim`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    claim: Option<String>,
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

/// A node's right to the state, from when it gets the lease until it loses it.
///
/// The stored state names the latest claim, and a save checks that in the same update. So a node that
/// has frozen just before a save cannot overwrite what its successor has stored.
struct Claim {
    id: String,
    session: Session,
    has_ended: AtomicBool,
}

pub(crate) struct SharedState {
    hub: Hub,
    state: Mutex<NoticeState>,
    cannot_save: AtomicBool,
    /// `None` on an embedded hub.
    claim: Option<Claim>,
}

/// A damaged record must not keep the hub from starting; the alerts themselves are stored with their messages.
fn or_empty(stored: Result<Option<NoticeState>, ControlError>) -> NoticeState {
    let stored = stored.inspect_err(|error| {
        tracing::error!("{error}; see `consign alerts` for any notices that are unsent");
    });
    stored.ok().flatten().unwrap_or_default()
}

fn decode(bytes: Option<Vec<u8>>) -> Result<Option<NoticeState>, ControlError> {
    bytes.map(|bytes| consign_control::decode(Collection::Notices, &bytes)).transpose()
}

impl SharedState {
    /// For an embedded hub.
    pub fn open(hub: &Hub) -> SharedState {
        SharedState::new(hub, or_empty(hub.control().get(Collection::Notices, ONLY)), None)
    }

    /// For a node of a cluster. `None` if it does not hold the lease.
    pub fn claim(hub: &Hub) -> Result<Option<SharedState>, ControlError> {
        let Some(cluster) = hub.cluster() else { return Ok(None) };
        let id = hub.new_id(None).to_string();
        let claim = Claim { id, session: cluster.session(), has_ended: AtomicBool::new(false) };
        let mut claimed = None;
        hub.control().store().update(Collection::Notices, ONLY, &mut |stored| {
            claimed = cluster
                .holds(&Duty::Notices)
                .then(|| NoticeState { claim: Some(claim.id.clone()), ..or_empty(decode(stored)) });
            consign_control::encode(claimed.as_ref()?).ok()
        })?;
        Ok(claimed.map(|state| SharedState::new(hub, state, Some(claim))))
    }

    fn new(hub: &Hub, state: NoticeState, claim: Option<Claim>) -> SharedState {
        let cannot_save = AtomicBool::new(false);
        SharedState { hub: hub.clone(), state: Mutex::new(state), cannot_save, claim }
    }

    /// Whether this process may collect and send. Once false it stays so, since another node may
    /// have changed the stored state.
    pub fn is_ours(&self) -> bool {
        let Some((claim, cluster)) = self.claim.as_ref().zip(self.hub.cluster()) else {
            return true;
        };
        if cluster.session() != claim.session || !cluster.holds(&Duty::Notices) {
            self.give_up();
        }
        !claim.has_ended.load(Ordering::Relaxed)
    }

    pub fn give_up(&self) {
        if let Some(claim) = &self.claim {
            claim.has_ended.store(true, Ordering::Relaxed);
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, NoticeState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// On a full disk, when they matter most, notices still go out from memory.
    pub fn save(&self) {
        let state = self.lock();
        let saved = match self.claim {
            None => self.hub.control().put(Collection::Notices, ONLY, &*state),
            // A node that stops hands its leases on at once. Its last save counts if it comes
            // before the next claim.
            Some(_) if self.is_ours() || self.hub.is_draining() => self.save_if_claimed(&state),
            Some(_) => return,
        };
        let has_failed_before = self.cannot_save.swap(saved.is_err(), Ordering::Relaxed);
        if let (Err(error), false) = (saved, has_failed_before) {
            tracing::error!("{error}; notices may be repeated after a restart");
        }
    }

    /// Otherwise the next holder of the lease would repeat what was sent during the outage.
    pub fn save_again_after_outage(&self) {
        let is_up = self.hub.cluster().is_some_and(|it| it.database_trouble().is_none());
        if is_up && self.cannot_save.load(Ordering::Relaxed) {
            self.save();
        }
    }

    fn save_if_claimed(&self, state: &NoticeState) -> Result<(), ControlError> {
        let bytes = consign_control::encode(state)?;
        self.hub.control().store().update(Collection::Notices, ONLY, &mut |stored| {
            if decode(stored).ok().flatten().is_some_and(|stored| stored.claim == state.claim) {
                return Some(bytes.clone());
            }
            self.give_up();
            None
        })
    }
}
