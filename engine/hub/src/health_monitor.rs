//! A thread that watches what no event reports: disk space, certificates, partners that are down,
//! sources that could not start, and the ends of pauses.

use std::time::Duration;

use consign_model::SmolStr;

use crate::certificate_expiry::ExpiryWatch;
use crate::cluster::Duty;
use crate::cluster_monitor::ClusterMonitor;
use crate::disk_space::DiskWatch;
use crate::error::HubError;
use crate::hub::Hub;
use crate::state::{AlertCause, SystemAlertKind};

const ROUND: Duration = Duration::from_millis(200);
const ROUNDS_PER_CHECK: u64 = 5;
const ROUNDS_PER_SOURCE_RETRY: u64 = 25;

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
    let mut expiry = ExpiryWatch::default();
    let mut cluster_monitor = ClusterMonitor::default();
    for round in (0..).take_while(|_| !hub.is_draining()) {
        hub.end_due_pauses();
        hub.maintain(&hub.config());
        if round % ROUNDS_PER_CHECK == 0 {
            hub.end_empty_hold();
            check(hub, &mut disk, &mut expiry, &mut cluster_monitor);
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

fn check(
    hub: &Hub,
    disk: &mut DiskWatch,
    expiry: &mut ExpiryWatch,
    cluster_monitor: &mut ClusterMonitor,
) {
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
    let mut causes = expiry.causes(hub.config());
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
