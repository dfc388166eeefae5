//! Finds the certificates that will soon expire and have no successor.

use std::sync::Arc;
use std::time::{Duration, Instant};

use consign_cms::Certificate;
use consign_config::{Config, Purpose};
use consign_model::Time;

use crate::state::{AlertCause, ConfigEntry, SystemAlertKind};

/// Each of these raises a new alert, so an acknowledged one does not silence the next.
const EXPIRY_WARNING_DAYS: [u64; 4] = [0, 1, 14, 30];
/// With a thousand partners, a look every second would be a good part of an idle hub's work.
const LOOK_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct ExpiryWatch {
    /// The configuration that was looked at last, and when.
    latest: Option<(Arc<Config>, Instant)>,
    causes: Vec<AlertCause>,
}

impl ExpiryWatch {
    pub fn causes(&mut self, config: Arc<Config>) -> Vec<AlertCause> {
        let is_current = self
            .latest
            .as_ref()
            .is_some_and(|(known, at)| Arc::ptr_eq(known, &config) && at.elapsed() < LOOK_INTERVAL);
        if !is_current {
            self.causes = certificate_causes(&config, Time::now());
            self.latest = Some((config, Instant::now()));
        }
        self.causes.clone()
    }
}

fn certificate_causes(config: &Config, now: Time) -> Vec<AlertCause> {
    let mut causes = Vec::new();
    for station in config.stations.values() {
        // A key that is on standby will not take over by itself.
        let in_turn = station.keys.iter().filter(|key| !key.is_on_standby());
        let mut needed =
            last_for_each(&Purpose::ALL, in_turn.map(|key| key.identity.certificate()));
        // No successor takes over from a key that a partner's `sign_with` names.
        for key in config.partners.values().filter_map(|partner| station.key_named_by(partner)) {
            if !needed.contains(&key.identity.certificate()) {
                needed.push(key.identity.certificate());
            }
        }
        let entry = ConfigEntry::Station(station.name.clone());
        causes.extend(needed.into_iter().filter_map(|it| expiry_cause(entry.clone(), it, now)));
    }
    for partner in config.partners.values() {
        let purposes: &[_] =
            if partner.encrypt.is_some() { &Purpose::ALL } else { &[Purpose::Signing] };
        let needed = last_for_each(purposes, partner.verification_certificates());
        let entry = ConfigEntry::Partner(partner.name.clone());
        causes.extend(needed.into_iter().filter_map(|it| expiry_cause(entry.clone(), it, now)));
    }
    causes
}

/// A certificate with a successor is being rolled over, and needs no warning.
fn last_for_each<'a>(
    purposes: &[Purpose],
    certificates: impl Iterator<Item = &'a Certificate> + Clone,
) -> Vec<&'a Certificate> {
    let last_for = |purpose: &Purpose| {
        certificates.clone().max_by_key(|it| (purpose.is_allowed_by(it), it.not_after()))
    };
    let mut last: Vec<_> = purposes.iter().filter_map(last_for).collect();
    last.dedup();
    last
}

fn expiry_cause(entry: ConfigEntry, last: &Certificate, now: Time) -> Option<AlertCause> {
    let expiry = Time::from(last.not_after());
    let days = EXPIRY_WARNING_DAYS
        .into_iter()
        .find(|days| expiry.since(now) <= Duration::from_hours(24 * days))?;
    let when = match days {
        0 => format!("expired on {}", last.not_after()),
        1 => format!("expires within 1 day, on {}", last.not_after()),
        _ => format!("expires within {days} days, on {}", last.not_after()),
    };
    let (role, name, remedy) = match &entry {
        ConfigEntry::Station(name) => {
            ("station", name, "add its successor, and switch signing to that")
        }
        ConfigEntry::Partner(name) => ("partner", name, "add its successor beside it"),
        ConfigEntry::Source(_) | ConfigEntry::Target(_) => return None,
    };
    Some(AlertCause {
        kind: SystemAlertKind::CertificateExpiring,
        subject: format!("{role} {name} {} {days}", last.fingerprint_hex()),
        target: None,
        text: format!("certificate {last} of {role} {name} {when}; {remedy}"),
        entry: Some(entry),
    })
}
