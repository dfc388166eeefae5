//! Raises `partner_refused` when a partner's messages are refused several times in a row.
//!
//! Anyone can use a partner's name, and a partner with an unannounced certificate looks just like
//! such a stranger. So every refusal counts, and what is limited is how often the alert reopens.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use consign_hub::{AlertCause, ConfigEntry, Hub, SystemAlertKind, TokenBucket};
use consign_model::SmolStr;

const REFUSALS_MIN: u32 = 3;
/// One partner's alert opens so often in a row, and then once for each `OPENING_INTERVAL`.
const OPENINGS_MAX: u32 = 5;
const OPENING_INTERVAL: Duration = Duration::from_mins(30);
/// Each new text is saved, so a flood must not make one for every request.
const REWORDINGS_MAX: u32 = 50;
const REWORDING_INTERVAL: Duration = Duration::from_secs(10);

/// A partner's connections go to any shard, so all shards count here.
static STREAKS: Mutex<BTreeMap<SmolStr, Streak>> = Mutex::new(BTreeMap::new());
/// Spares accepted messages the lock while no partner has a refusal to its name.
static ANY_RUNNING: AtomicBool = AtomicBool::new(false);

struct Streak {
    refusals: u32,
    is_raised: bool,
    openings: TokenBucket,
    rewordings: TokenBucket,
}

impl Streak {
    fn new(now: Instant) -> Self {
        Self {
            refusals: 0,
            is_raised: false,
            openings: TokenBucket::new(OPENINGS_MAX, OPENING_INTERVAL, now),
            rewordings: TokenBucket::new(REWORDINGS_MAX, REWORDING_INTERVAL, now),
        }
    }

    /// Whether to raise the alert, or to give it this refusal's cause.
    fn add_refusal(&mut self, now: Instant) -> bool {
        self.refusals = self.refusals.saturating_add(1);
        if self.is_raised {
            return self.rewordings.take(1, now);
        }
        self.is_raised = self.refusals >= REFUSALS_MIN && self.openings.take(1, now);
        self.is_raised
    }

    fn end(&mut self) {
        self.refusals = 0;
        self.is_raised = false;
    }
}

fn streaks() -> MutexGuard<'static, BTreeMap<SmolStr, Streak>> {
    STREAKS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `cause` ends in its remedy.
pub(super) fn note_refusal(hub: &Hub, partner: &SmolStr, cause: &str) {
    let (mut streaks, now) = (streaks(), Instant::now());
    if !streaks.contains_key(partner) {
        let config = hub.config();
        streaks.retain(|name, _| config.partners.contains_key(name));
    }
    ANY_RUNNING.store(true, Ordering::Relaxed);
    if streaks.entry(partner.clone()).or_insert_with(|| Streak::new(now)).add_refusal(now) {
        hub.raise_alert(AlertCause {
            kind: SystemAlertKind::PartnerRefused,
            subject: partner.to_string(),
            entry: Some(ConfigEntry::Partner(partner.clone())),
            target: None,
            text: format!(
                "messages from partner {partner} are being refused, {REFUSALS_MIN} or more in a \
                 row. The latest: {cause}"
            ),
        });
    }
}

pub(super) fn note_acceptance(hub: &Hub, partner: &SmolStr) {
    // The lock is held until the alert is cleared, so that both always tell the same.
    let mut running = ANY_RUNNING.load(Ordering::Relaxed).then(streaks);
    if let Some(streaks) = &mut running
        && let Some(streak) = streaks.get_mut(partner).filter(|streak| streak.refusals > 0)
    {
        streak.end();
        ANY_RUNNING.store(streaks.values().any(|streak| streak.refusals > 0), Ordering::Relaxed);
    }
    hub.clear_alert(SystemAlertKind::PartnerRefused, partner);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stranger_between_a_partners_messages_reopens_the_alert_only_now_and_then() {
        let start = Instant::now();
        let mut streak = Streak::new(start);
        let mut round = |now| {
            let raised = [(); 3].map(|()| streak.add_refusal(now));
            streak.end();
            raised
        };
        for _ in 0..OPENINGS_MAX {
            assert_eq!(round(start), [false, false, true]);
        }
        assert_eq!(round(start), [false; 3]);
        assert_eq!(round(start + OPENING_INTERVAL), [false, false, true]);
        assert_eq!(round(start + OPENING_INTERVAL), [false; 3]);
    }
}
