//! A thread that watches what no event reports: disk space, certificates, partners that are down,
//! sources that could not start, and the ends of pauses.

use std::time::Duration;

use consign_cms::Certificate;
use consign_config::{Config, Purpose};
use consign_model::{SmolStr, Time};

use crate::cluster::Duty;
use crate::cluster_monitor::ClusterMonitor;
use crate::disk_space::DiskWatch;
use crate::error::HubError;
use crate::hub::Hub;
use crate::state::{AlertCause, ConfigEntry, SystemAlertKind};

const ROUND: Duration = Duration::from_millis(200);
const ROUNDS_PER_CHECK: u64 = 5;
const ROUNDS_PER_SOURCE_RETRY: u64 = 25;
/// Each of these raises a new alert, so an acknowledged one does not silence the next.
const EXPIRY_WARNING_DAYS: [u64; 4] = [0, 1, 14, 30];

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("source {name} cannot start: {cause}")]
    Source { name: SmolStr, cause: String },
    #[error("cannot start a thread: {0}; raise the limit on processes")]
    Thread(#[from] std::io::Error),
    #[error(transparent)]
    Hub(#[from] HubError),
}

impl Hub {
    /// Starts the sources, the targets and the health monitor, once the engine has recovered. It
    /// blocks until they run and the queues know their depths.
    pub fn start(&self) -> Result<(), StartError> {
        if self.cluster().is_some() {
            // The copy has just been written anew.
            self.clear_alert(SystemAlertKind::ConfigRefused, &self.config_refused_subject());
            self.follow_all_records()?;
        }
        self.change_active_blocking(|_, _| Ok(()))?;
        if let Some((name, cause)) = self.health().failed_sources.first_key_value() {
            return Err(StartError::Source { name: name.clone(), cause: cause.clone() });
        }
        futures_lite::future::block_on(self.wait_for_queues())?;
        let hub = self.clone();
        std::thread::Builder::new().name("health-monitor".into()).spawn(move || run(&hub))?;
        Ok(())
    }
}

fn run(hub: &Hub) {
    let mut disk = DiskWatch::default();
    let mut cluster_monitor = ClusterMonitor::default();
    for round in (0..).take_while(|_| !hub.is_draining()) {
        hub.end_due_pauses();
        hub.maintain(&hub.config());
        if round % ROUNDS_PER_CHECK == 0 {
            hub.end_empty_hold();
            check(hub, &mut disk, &mut cluster_monitor);
            hub.follow_missed_leases();
        }
        if round % ROUNDS_PER_SOURCE_RETRY == 1 && !hub.health().failed_sources.is_empty() {
            let _ = hub.change_active_blocking(|_, _| Ok(()));
        }
        if round % ROUNDS_PER_SOURCE_RETRY == 1 && hub.is_config_behind() {
            let _ = hub.follow_shared_config();
        }
        // A failure is logged, and the next round tries again.
        let _ = hub.save_alerts();
        std::thread::sleep(ROUND);
    }
}

fn check(hub: &Hub, disk: &mut DiskWatch, cluster_monitor: &mut ClusterMonitor) {
    let polls = || hub.cluster().is_none_or(|cluster| cluster.holds(&Duty::Monitor));
    if !polls() && hub.health().troubled_queues.is_empty() {
        return;
    }
    // Without the queues, their alerts would seem to have lost their causes.
    let Ok(queues) = futures_lite::future::block_on(hub.queues()) else { return };
    if hub.cluster().is_some() {
        hub.drop_troubles_of_recovered_queues(&queues);
    }
    if !polls() {
        return;
    }
    let mut causes = certificate_causes(&hub.config(), Time::now());
    causes.extend(hub.partner_down_causes(&queues));
    causes.extend(hub.restore_held_cause());
    match hub.cluster() {
        Some(cluster) => causes.extend(cluster_monitor.causes(hub, cluster)),
        None => {
            causes.extend(disk.cause(hub.disk_space()));
            let failed = &hub.health().failed_sources;
            causes.extend(failed.iter().map(|(name, fault)| AlertCause::cannot_start(name, fault)));
        }
    }
    hub.follow_causes(causes);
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
