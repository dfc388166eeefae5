//! The open alerts and the latest closed ones, within fixed bounds.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use consign_model::Time;
use serde::{Deserialize, Serialize};

use super::alert::{AlertCause, ConfigEntry, SystemAlert};
use super::alert_kind::SystemAlertKind;
use super::alert_merge::NUMBER_MAX;

pub(super) const CLOSED_MAX: usize = 200;
/// Of one kind, for one source, target or partner.
const OPEN_PER_ENTRY_MAX: usize = 100;
/// Beyond this, only a source, target or partner that has no alert of the kind gets one.
const OPEN_PER_KIND_MAX: usize = 1000;
const TEXT_CHARACTERS_MAX: usize = 2000;

/// The list as the control store holds it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct StoredAlerts {
    pub(super) last_number: u64,
    /// Oldest first.
    pub(super) alerts: Vec<SystemAlert>,
}

impl StoredAlerts {
    pub fn alerts(&self) -> &[SystemAlert] {
        &self.alerts
    }
}

#[derive(Default)]
pub(crate) struct AlertList {
    last_number: u64,
    /// By kind and subject.
    open: BTreeMap<SystemAlertKind, BTreeMap<String, SystemAlert>>,
    /// In the order in which they closed.
    closed: VecDeque<SystemAlert>,
    /// An alert has been raised, acknowledged or closed since the list was saved.
    pub is_unsaved: bool,
    /// Only in a node's replica: the cluster's list as it was last read.
    base: Option<Vec<SystemAlert>>,
}

impl From<StoredAlerts> for AlertList {
    fn from(stored: StoredAlerts) -> AlertList {
        let mut list = AlertList { last_number: stored.last_number, ..AlertList::default() };
        for alert in stored.alerts {
            if alert.closed_at.is_some() {
                list.closed.push_back(alert);
            } else {
                list.open.entry(alert.kind).or_default().insert(alert.subject.clone(), alert);
            }
        }
        list.closed.make_contiguous().sort_by_key(|alert| alert.closed_at);
        list
    }
}

impl AlertList {
    /// For a node of a cluster.
    pub fn replica_of(stored: StoredAlerts) -> AlertList {
        let base = Some(stored.alerts.clone());
        AlertList { last_number: NUMBER_MAX, base, ..stored.into() }
    }

    pub fn base(&self) -> &[SystemAlert] {
        self.base.as_deref().unwrap_or_default()
    }

    /// Makes a replica equal to `stored`, plus what has changed in it since it held `since`.
    pub fn rebase(&mut self, since: &[SystemAlert], mut stored: StoredAlerts) {
        self.base = Some(stored.alerts.clone());
        stored.merge(since, &self.select(|_| true));
        let merged = AlertList::from(stored);
        self.open = merged.open;
        self.closed = merged.closed;
    }

    pub fn to_stored(&self) -> StoredAlerts {
        StoredAlerts { last_number: self.last_number, alerts: self.select(|_| true) }
    }

    /// Open and closed ones, oldest first.
    pub fn select(&self, is_wanted: impl Fn(&SystemAlert) -> bool) -> Vec<SystemAlert> {
        let all = self.open.values().flat_map(BTreeMap::values).chain(&self.closed);
        let mut alerts: Vec<_> = all.filter(|alert| is_wanted(alert)).cloned().collect();
        alerts.sort_by_key(|alert| alert.number);
        alerts
    }

    pub fn open(&self, kind: SystemAlertKind) -> impl ExactSizeIterator<Item = &SystemAlert> {
        self.open.get(&kind).map(BTreeMap::values).unwrap_or_default()
    }

    pub fn find_open(&mut self, kind: SystemAlertKind, subject: &str) -> Option<&mut SystemAlert> {
        self.open.get_mut(&kind)?.get_mut(subject)
    }

    /// Opens an alert, or updates the text of the one that is open. `None` if there is no room.
    pub fn raise(&mut self, cause: AlertCause, now: Time) -> Option<&mut SystemAlert> {
        let AlertCause { kind, subject, entry, target, mut text } = cause;
        if let Some((end, _)) = text.char_indices().nth(TEXT_CHARACTERS_MAX) {
            text.truncate(end);
        }
        if let Some(is_changed) = self.find_open(kind, &subject).map(|open| open.text != text) {
            // Other nodes see a new text only once it is stored.
            self.is_unsaved |= is_changed && self.base.is_some();
            let alert = self.find_open(kind, &subject)?;
            alert.text = text;
            alert.entry = entry;
            return Some(alert);
        }
        if !self.has_room(kind, &entry) {
            return None;
        }
        tracing::warn!(alert = kind.name(), "{text}");
        self.last_number += 1;
        self.is_unsaved = true;
        let alert = SystemAlert {
            number: self.last_number,
            kind,
            subject: subject.clone(),
            entry,
            target,
            text,
            raised_at: now.0,
            acknowledged: None,
            closed_at: None,
            is_reported: false,
        };
        Some(self.open.entry(kind).or_default().entry(subject).or_insert(alert))
    }

    fn has_room(&self, kind: SystemAlertKind, entry: &Option<ConfigEntry>) -> bool {
        // There is one for each queue at most, and each of them matters.
        if kind == SystemAlertKind::PartnerDown {
            return true;
        }
        let owned = self.open(kind).filter(|alert| alert.entry == *entry).count();
        owned == 0 || (owned < OPEN_PER_ENTRY_MAX && self.open(kind).len() < OPEN_PER_KIND_MAX)
    }

    pub fn close(&mut self, kind: SystemAlertKind, subject: &str, now: Time) {
        let Some(mut alert) = self.open.get_mut(&kind).and_then(|open| open.remove(subject)) else {
            return;
        };
        tracing::info!(alert = kind.name(), subject, "the alert is closed");
        alert.closed_at = Some(now.0);
        self.closed.push_back(alert);
        self.closed.drain(..self.closed.len().saturating_sub(CLOSED_MAX));
        self.is_unsaved = true;
    }

    pub fn close_where(&mut self, is_over: impl Fn(&SystemAlert) -> bool, now: Time) {
        let open = self.open.values().flat_map(BTreeMap::values);
        let over = open.filter(|alert| is_over(alert));
        let over: Vec<_> = over.map(|alert| (alert.kind, alert.subject.clone())).collect();
        for (kind, subject) in over {
            self.close(kind, &subject, now);
        }
    }
}

pub(crate) struct SystemAlerts {
    /// Never held during I/O, since shards take it.
    list: Mutex<AlertList>,
    /// A bit for each kind that has an open alert, so that clearing nothing takes no lock.
    open_kinds: AtomicU32,
    /// Keeps an older list from being written over a newer one. True after a failed write.
    pub saving: Mutex<bool>,
}

fn bit(kind: SystemAlertKind) -> u32 {
    1 << kind as u32
}

impl SystemAlerts {
    pub fn new(list: AlertList) -> SystemAlerts {
        let alerts = SystemAlerts {
            list: Mutex::new(list),
            open_kinds: AtomicU32::new(0),
            saving: Mutex::new(false),
        };
        alerts.change(|_| ());
        alerts
    }

    pub fn is_any_open(&self, kind: SystemAlertKind) -> bool {
        self.open_kinds.load(Ordering::Acquire) & bit(kind) != 0
    }

    pub fn lock(&self) -> MutexGuard<'_, AlertList> {
        self.list.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut AlertList) -> T) -> T {
        let mut list = self.lock();
        let result = change(&mut list);
        let open = SystemAlertKind::ALL.iter().filter(|&&kind| list.open(kind).len() > 0);
        self.open_kinds.store(open.map(|&kind| bit(kind)).sum(), Ordering::Release);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KIND: SystemAlertKind = SystemAlertKind::FileHeld;

    fn raise(list: &mut AlertList, subject: String) -> Option<u64> {
        let source = ConfigEntry::Source(subject.split('/').next().unwrap().into());
        let cause = AlertCause::new(KIND, subject, "held".into()).about(source);
        list.raise(cause, Time(1)).map(|alert| alert.number)
    }

    #[test]
    fn a_flood_is_bounded_and_hides_no_other_source() {
        let mut list = AlertList::default();
        for source in 0..20 {
            for file in 0..150 {
                raise(&mut list, format!("outbox-{source}/{file}.edi"));
            }
        }
        assert_eq!(list.open(KIND).len(), OPEN_PER_KIND_MAX + 10);
        assert_eq!(raise(&mut list, "outbox-0/0.edi".into()), Some(1));
        assert_eq!(raise(&mut list, "outbox-0/100.edi".into()), None);
        list.close_where(|_| true, Time(2));
        assert_eq!(list.select(|_| true).len(), CLOSED_MAX);
        assert_eq!(raise(&mut list, "outbox-0/100.edi".into()), Some(1011));
    }
}
