//! Removes the logins and reads that are older than `audit_retention`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use consign_control::AuditKind;
use consign_model::Time;

use crate::Operations;
use crate::cluster::is_monitor;
use crate::error::Error;

const TICK: Duration = Duration::from_secs(1);
const INTERVAL_MAX: Duration = Duration::from_mins(10);
/// In one transaction, for which new entries wait.
const BATCH_ENTRIES: usize = 2000;

async fn remove_before(ops: &Arc<Operations>, time: Time) -> Result<(), Error> {
    for kind in AuditKind::EXPIRING {
        let remove = move |ops: &Operations| {
            ops.hub
                .control()
                .store()
                .remove_from_audit(kind, time, BATCH_ENTRIES)
                .map_err(Error::unavailable)
        };
        while ops.blocking(remove).await? == BATCH_ENTRIES {}
    }
    Ok(())
}

/// Runs until its runtime is shut down.
pub(crate) async fn keep_removing_old_entries(ops: Arc<Operations>) {
    let mut latest: Option<Instant> = None;
    loop {
        tokio::time::sleep(TICK).await;
        let retention = ops.hub.config().settings.audit_retention;
        if is_monitor(&ops) && latest.is_none_or(|at| at.elapsed() >= retention.min(INTERVAL_MAX)) {
            latest = Some(Instant::now());
            if let Err(error) = remove_before(&ops, Time::now() - retention).await {
                tracing::warn!("old audit entries stay until the next try: {error}");
            }
        }
    }
}
