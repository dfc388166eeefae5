//! Runs a shard's seals, checkpoints and retention, and raises `retention_blocked` when they fail.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use consign_log::LogError;
use consign_reactor::sleep;

use crate::disk::ShardDisk;
use consign_hub::{AlertCause, Hub, SystemAlertKind};
use consign_shard::ShardEngine;

use crate::host::ShardHost;

const INTERVAL: Duration = Duration::from_millis(250);
/// Doubles with each failure in a row.
const RETRY_FIRST: Duration = Duration::from_secs(1);
const RETRY_MAX: Duration = Duration::from_secs(10);
/// A fault that may pass by itself raises the alert only after so many tries.
const FAILURES_TO_ALERT: u32 = 3;
const KIND: SystemAlertKind = SystemAlertKind::RetentionBlocked;

fn subject(shard: usize) -> String {
    format!("shard {shard}")
}

fn describe(shard: usize, error: &LogError) -> String {
    let effect = format!("shard {shard} removes no old messages, so the disk will fill");
    match error {
        LogError::Damaged { file, offset, why } => format!(
            "{effect}; stop the hub, run `consign verify --salvage`, and start it again: {file} is \
             damaged at offset {offset}: {why}"
        ),
        error if error.is_not_found() || error.is_bad_block() => format!(
            "{effect}; stop the hub, run `consign verify --salvage`, and start it again: {error}"
        ),
        error => format!("{effect}; mend the cause, and it goes on by itself: {error}"),
    }
}

pub(crate) async fn run(engine: Rc<ShardEngine<ShardDisk, ShardHost>>) {
    let ShardHost { hub, shared, shard, .. } = engine.host();
    let shard = *shard;
    clear_alerts_of_removed_shards(hub);
    let own_subject = subject(shard);
    let mut failures = 0;
    loop {
        sleep(INTERVAL).await;
        let was_paused = Cell::new(false);
        let may_remove = || {
            let is_paused = shared.backups_running.load(Ordering::SeqCst) > 0;
            was_paused.set(was_paused.get() || is_paused);
            !is_paused
        };
        let Err(error) = engine.run_housekeeping(may_remove).await else {
            // During a backup retention is not tried, so the round proves nothing.
            if !was_paused.get() {
                failures = 0;
                hub.clear_alert(KIND, &own_subject);
            }
            continue;
        };
        tracing::error!(shard, "housekeeping failed and will be tried again: {error}");
        failures += 1;
        if failures >= FAILURES_TO_ALERT || matches!(error, LogError::Damaged { .. }) {
            hub.raise_alert(AlertCause::new(KIND, &own_subject, describe(shard, &error)));
        }
        sleep(RETRY_FIRST.saturating_mul(2_u32.saturating_pow(failures - 1)).min(RETRY_MAX)).await;
    }
}

/// After a reshard, nothing else would.
fn clear_alerts_of_removed_shards(hub: &Hub) {
    for open in hub.open_alert_subjects(KIND) {
        if !(0..hub.shards()).any(|shard| subject(shard) == open) {
            hub.clear_alert(KIND, &open);
        }
    }
}
