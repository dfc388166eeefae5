//! Brings a node's changes to the alerts into the cluster's list.
//!
//! Each node changes a replica, with no I/O, and saving is a three-way merge. Only the stored list
//! gives numbers. Until then a new alert has a provisional one, which nobody is shown.

use std::collections::BTreeMap;

use consign_model::Time;

use super::alert::SystemAlert;
use super::alert_list::{CLOSED_MAX, StoredAlerts};

/// Provisional numbers are above this.
pub(super) const NUMBER_MAX: u64 = 1 << 62;

impl SystemAlert {
    pub(crate) fn is_provisional(&self) -> bool {
        self.number > NUMBER_MAX
    }

    fn has_cause_of(&self, other: &SystemAlert) -> bool {
        self.kind == other.kind && self.subject == other.subject
    }

    fn take_description_of(&mut self, other: &SystemAlert) {
        self.text.clone_from(&other.text);
        self.entry.clone_from(&other.entry);
    }
}

fn by_number(alerts: &[SystemAlert]) -> BTreeMap<u64, &SystemAlert> {
    alerts.iter().map(|alert| (alert.number, alert)).collect()
}

impl StoredAlerts {
    /// Makes here the changes that led from `base` to `local`. The first to close or acknowledge an
    /// alert wins, and the last to change its text.
    pub fn merge(&mut self, base: &[SystemAlert], local: &[SystemAlert]) {
        let (known, current) = (by_number(base), by_number(local));
        for before in base.iter().filter(|alert| alert.closed_at.is_none()) {
            let after = current.get(&before.number).copied();
            if after != Some(before) {
                self.change(before, after);
            }
        }
        for new in local.iter().filter(|alert| !known.contains_key(&alert.number)) {
            self.add(new);
        }
        self.drop_oldest_closed();
    }

    /// Replaces the provisional numbers.
    pub fn number_new_alerts(&mut self) {
        for alert in self.alerts.iter_mut().filter(|alert| alert.is_provisional()) {
            self.last_number += 1;
            alert.number = self.last_number;
        }
    }

    fn open_like(&mut self, other: &SystemAlert) -> Option<&mut SystemAlert> {
        self.alerts.iter_mut().find(|alert| alert.closed_at.is_none() && alert.has_cause_of(other))
    }

    /// With no `after`, it has been closed, and so many others too that the replica dropped it.
    fn change(&mut self, before: &SystemAlert, after: Option<&SystemAlert>) {
        // Under another number, it has been closed and raised again, and the change is not about it.
        let is_same = |it: &&mut SystemAlert| it.number == before.number || before.is_provisional();
        let Some(stored) = self.open_like(before).filter(is_same) else { return };
        let Some(after) = after else {
            stored.closed_at = Some(Time::now().0);
            return;
        };
        if after.text != before.text || after.entry != before.entry {
            stored.take_description_of(after);
        }
        if stored.acknowledged.is_none() {
            stored.acknowledged.clone_from(&after.acknowledged);
        }
        stored.is_reported |= after.is_reported;
        stored.closed_at = after.closed_at;
    }

    fn add(&mut self, new: &SystemAlert) {
        // A save that seemed to fail may have stored it.
        let is_itself = |it: &SystemAlert| it.has_cause_of(new) && it.raised_at == new.raised_at;
        match self.open_like(new) {
            Some(stored) if new.closed_at.is_none() => {
                stored.take_description_of(new);
                stored.is_reported |= new.is_reported;
            }
            Some(stored) if is_itself(stored) => stored.closed_at = new.closed_at,
            Some(_) => {}
            None => {
                if new.closed_at.is_none() || !self.alerts.iter().any(is_itself) {
                    self.alerts.push(new.clone());
                }
            }
        }
    }

    fn drop_oldest_closed(&mut self) {
        let age = |alert: &SystemAlert| Some((alert.closed_at?, alert.number));
        let mut closed: Vec<_> = self.alerts.iter().filter_map(age).collect();
        closed.sort_unstable();
        if let Some(&last_dropped) = closed.iter().rev().nth(CLOSED_MAX) {
            self.alerts.retain(|alert| age(alert).is_none_or(|age| age > last_dropped));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::alert_list::AlertList;
    use super::super::{AlertCause, SystemAlertKind};
    use super::*;

    const KIND: SystemAlertKind = SystemAlertKind::FileHeld;

    fn replica() -> AlertList {
        AlertList::replica_of(StoredAlerts::default())
    }

    fn raise(list: &mut AlertList, subject: &str, text: &str, at: u64) {
        list.raise(AlertCause::new(KIND, subject, text.into()), Time(at)).unwrap();
    }

    /// The half of a save that is in the store. Returns what the replica then held.
    fn store(list: &AlertList, stored: &mut StoredAlerts) -> Vec<SystemAlert> {
        let local = list.select(|_| true);
        stored.merge(list.base(), &local);
        stored.number_new_alerts();
        local
    }

    fn save(list: &mut AlertList, stored: &mut StoredAlerts) {
        let saved = store(list, stored);
        list.rebase(&saved, stored.clone());
    }

    fn adopt(list: &mut AlertList, stored: &StoredAlerts) {
        let base = list.base().to_vec();
        list.rebase(&base, stored.clone());
    }

    /// Number, text, and whether it is open.
    fn shown(stored: &StoredAlerts) -> Vec<(u64, &str, bool)> {
        stored.alerts.iter().map(|it| (it.number, &*it.text, it.closed_at.is_none())).collect()
    }

    #[test]
    fn nodes_that_raise_at_once_get_one_alert_for_each_cause_and_distinct_numbers() {
        let (mut a, mut b, mut stored) = (replica(), replica(), StoredAlerts::default());
        raise(&mut a, "both", "seen by a", 1);
        raise(&mut b, "own", "only b", 2);
        raise(&mut b, "both", "seen by b", 3);
        save(&mut a, &mut stored);
        save(&mut b, &mut stored);
        adopt(&mut a, &stored);
        assert_eq!(shown(&stored), [(1, "seen by b", true), (2, "only b", true)]);
        assert_eq!(a.select(|_| true), stored.alerts);
        assert_eq!(b.select(|_| true), stored.alerts);
    }

    #[test]
    fn changes_to_one_alert_on_two_nodes_are_both_kept() {
        let (mut a, mut b, mut stored) = (replica(), replica(), StoredAlerts::default());
        raise(&mut a, "x", "first", 1);
        save(&mut a, &mut stored);
        adopt(&mut b, &stored);
        b.find_open(KIND, "x").unwrap().acknowledged = Some(("ann".into(), 2));
        raise(&mut a, "x", "second", 3);
        save(&mut a, &mut stored);
        adopt(&mut b, &stored);
        save(&mut b, &mut stored);
        assert_eq!(shown(&stored), [(1, "second", true)]);
        assert_eq!(stored.alerts[0].acknowledged, Some(("ann".into(), 2)));
    }

    #[test]
    fn a_late_close_spares_an_alert_that_has_been_raised_again() {
        let (mut a, mut b, mut stored) = (replica(), replica(), StoredAlerts::default());
        raise(&mut a, "x", "first", 1);
        save(&mut a, &mut stored);
        adopt(&mut b, &stored);
        b.close(KIND, "x", Time(2));
        a.close(KIND, "x", Time(3));
        raise(&mut a, "x", "again", 4);
        save(&mut a, &mut stored);
        save(&mut b, &mut stored);
        assert_eq!(shown(&stored), [(1, "first", false), (2, "again", true)]);
    }

    #[test]
    fn what_changes_during_a_save_goes_with_the_next() {
        let (mut a, mut stored) = (replica(), StoredAlerts::default());
        raise(&mut a, "x", "brief", 1);
        let saved = store(&a, &mut stored);
        a.close(KIND, "x", Time(2));
        raise(&mut a, "y", "later", 3);
        a.rebase(&saved, stored.clone());
        save(&mut a, &mut stored);
        assert_eq!(shown(&stored), [(1, "brief", false), (2, "later", true)]);
    }

    #[test]
    fn a_save_whose_answer_was_lost_can_be_repeated() {
        let (mut a, mut stored) = (replica(), StoredAlerts::default());
        raise(&mut a, "x", "over", 1);
        a.close(KIND, "x", Time(2));
        raise(&mut a, "y", "ends later", 3);
        store(&a, &mut stored);
        a.close(KIND, "y", Time(4));
        save(&mut a, &mut stored);
        assert_eq!(shown(&stored), [(1, "over", false), (2, "ends later", false)]);
    }

    #[test]
    fn closing_more_than_are_remembered_closes_them_all() {
        let (mut a, mut stored) = (replica(), StoredAlerts::default());
        for queue in 0..CLOSED_MAX + 50 {
            let cause = AlertCause::new(SystemAlertKind::PartnerDown, queue.to_string(), "".into());
            a.raise(cause, Time(1));
        }
        save(&mut a, &mut stored);
        a.close_where(|_| true, Time(2));
        save(&mut a, &mut stored);
        assert_eq!(stored.alerts.len(), CLOSED_MAX);
        assert!(stored.alerts.iter().all(|alert| alert.closed_at.is_some()));
    }
}
