//! Removes old messages and blobs that no message names, on the node that holds that lease.

use std::sync::Arc;
use std::time::{Duration, Instant};

use consign_core::Rules;
use consign_hub::{AlertCause, Duty, HubError, SystemAlertKind};
use consign_model::{Blob, Content, MessageId, Time, Verdict};
use consign_postgres::Stored;
use futures_util::StreamExt;

use crate::error::{blob_error, hub_error};
use crate::node::Node;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// A message outlives the retention by up to this part of it, and a minute at most.
const RETENTION_SHARE: u32 = 8;
const ROUND_INTERVAL_MAX: Duration = Duration::from_mins(1);
const SWEEP_INTERVAL: Duration = Duration::from_hours(1);
/// A younger blob may belong to a message that is about to be stored.
const SWEEP_AGE_MIN: Duration = Duration::from_hours(24);
/// A fault that may pass by itself raises the alert only after so many tries.
const FAILURES_TO_ALERT: u32 = 3;
const SUBJECT: &str = "cluster";

impl Node {
    fn holds_retention(&self) -> bool {
        self.membership().holds(&Duty::Retention.to_string())
    }
}

pub(crate) async fn remove_old_messages(node: Arc<Node>) {
    let (mut last_round, mut failures) = (None::<Instant>, 0);
    loop {
        // The other nodes get a moment to read what is about to go. One that misses it loads its view again.
        let sequence = node.feed_end();
        tokio::time::sleep(LOOK_INTERVAL).await;
        let interval = (node.hub().rules().retention() / RETENTION_SHARE).min(ROUND_INTERVAL_MAX);
        if !node.holds_retention() || last_round.is_some_and(|at| at.elapsed() < interval) {
            continue;
        }
        last_round = Some(Instant::now());
        let Err(error) = round(&node, sequence).await else {
            failures = 0;
            node.hub().clear_alert(SystemAlertKind::RetentionBlocked, SUBJECT);
            continue;
        };
        failures += 1;
        if failures >= FAILURES_TO_ALERT {
            let text = format!(
                "no old messages are removed, so the database will grow; mend the cause, and it goes \
                 on by itself: {error}"
            );
            node.hub().raise_alert(AlertCause::new(
                SystemAlertKind::RetentionBlocked,
                SUBJECT,
                text,
            ));
        }
    }
}

async fn round(node: &Node, before_sequence: u64) -> Result<(), HubError> {
    let (database, mut after) = (&node.database, MessageId::default());
    // The settings are read each time, since a person may be putting a mistake in them right.
    let window_start = || Time::now() - node.hub().rules().repeat_window();
    while node.holds_retention() {
        let (before, started) = (Time::now() - node.hub().rules().retention(), Instant::now());
        let mut expired =
            database.expired(after, before, before_sequence).await.map_err(hub_error)?;
        let Some(last) = expired.last() else { break };
        after = last.record.change.id;
        expired.retain(|it| it.record.is_gone() || it.record.change.state.may_expire());
        if expired.is_empty() {
            continue;
        }
        let freed = database.remove(&expired, window_start()).await.map_err(hub_error)?;
        // Commits wait for a removal, and get at least as much time as it has taken.
        tokio::time::sleep(started.elapsed() / 2).await;
        for blob in freed.iter().filter(|_| node.blob_trouble.borrow().is_none()) {
            // If this fails, the sweep does it.
            let _ = node.blobs.remove(&blob.file_name()).await;
        }
    }
    while database.remove_repeat_keys(window_start()).await.map_err(hub_error)? {}
    database.forget_old_nodes().await.map_err(hub_error)
}

pub(crate) async fn sweep_blobs(node: Arc<Node>) {
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        if !node.holds_retention() {
            continue;
        }
        let pause = match sweep(&node).await {
            Ok(()) => SWEEP_INTERVAL,
            Err(error) => {
                tracing::warn!("the sweep of blobs failed and will be tried again: {error}");
                ROUND_INTERVAL_MAX
            }
        };
        let swept_at = Instant::now();
        while swept_at.elapsed() < pause && node.holds_retention() {
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }
}

async fn sweep(node: &Node) -> Result<(), HubError> {
    let (mut listing, before) = (node.blobs.list(), Time::now() - SWEEP_AGE_MIN);
    while let Some(found) = listing.next().await {
        let (name, written_at) = found.map_err(blob_error)?;
        let Some(id) = Blob::owner(&name).filter(|_| written_at < before) else { continue };
        let stored = node.database.stored(id).await.map_err(hub_error)?;
        if !stored.is_some_and(|stored| may_need(node, &stored, &name)) {
            tracing::info!("the blob {name} is removed, since no message names it");
            node.blobs.remove(&name).await.map_err(blob_error)?;
        }
    }
    Ok(())
}

/// A source or an attempt that is still at work may name it yet.
fn may_need(node: &Node, Stored { record, facts }: &Stored, name: &str) -> bool {
    let (id, state) = (record.change.id, &record.change.state);
    let mut blobs = facts.contents().chain(state.contents()).filter_map(Content::blob);
    !record.is_gone()
        && (blobs.any(|blob| blob.file_name() == name)
            || state.verdict == Verdict::Pending && node.is_receiving(id, record.receiver)
            || record.attempts.iter().any(|&(_, session)| !node.membership().has_ended(session)))
}
