//! Lets a node of a cluster go on with the jobs that nobody runs.
//!
//! A running job's record names the session that owns it. A job is free once that session has ended,
//! or once its node has given it up in order to stop. Of the nodes that see so, one wins the update
//! of the record.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::JobState;
use consign_hub::Cluster;

use super::handle::JobHandle;
use super::record::JobRecord;
use super::run::resume;
use crate::Operations;
use crate::error::Error;

const ROUND: Duration = Duration::from_millis(500);

#[derive(Default)]
struct RunningJobs {
    ids: Vec<String>,
    /// What [`latest_start`](super::storage::JobStorage::latest_start) was before they were listed.
    /// `None` until they have been.
    listed_after: Option<Option<i64>>,
}

/// Runs until the hub stops.
pub(crate) async fn keep_taking_over(ops: Arc<Operations>) {
    let Some(cluster) = ops.hub.cluster() else { return };
    let mut running = RunningJobs::default();
    while !ops.hub.is_draining() {
        if cluster.database_trouble().is_none()
            && let Err(error) = running.take_over(&ops, cluster).await
        {
            tracing::debug!("cannot look for jobs to take over: {error}");
        }
        tokio::time::sleep(ROUND).await;
    }
}

impl RunningJobs {
    async fn take_over(
        &mut self,
        ops: &Arc<Operations>,
        cluster: &dyn Cluster,
    ) -> Result<(), Error> {
        let latest_start = ops.jobs.storage.latest_start().map_err(Error::unavailable)?;
        if self.listed_after != Some(latest_start) {
            let list = |ops: &Operations| ops.jobs.storage.records().map_err(Error::unavailable);
            let records = ops.blocking(list).await?.into_iter();
            self.ids = records.filter(is_running).map(|record| record.job.id).collect();
            self.listed_after = Some(latest_start);
        }
        for id in self.ids.clone() {
            if ops.jobs.handle(&id).is_some() {
                continue;
            }
            let key = id.clone();
            let read =
                move |ops: &Operations| ops.jobs.storage.record(&key).map_err(Error::unavailable);
            match ops.blocking(read).await?.filter(is_running) {
                Some(record) if is_free(&record, cluster) => take(ops, cluster, record).await?,
                Some(_) => {}
                None => self.ids.retain(|other| *other != id),
            }
        }
        Ok(())
    }
}

fn is_running(record: &JobRecord) -> bool {
    record.job.state == JobState::Running
}

/// For a job that this node does not run. If it is this node's own, an outage has interrupted it.
fn is_free(record: &JobRecord, cluster: &dyn Cluster) -> bool {
    record.session.is_none_or(|owner| owner == cluster.session() || cluster.has_ended(owner))
}

async fn take(ops: &Arc<Operations>, cluster: &dyn Cluster, seen: JobRecord) -> Result<(), Error> {
    // The histories must show every step that the last owner took, and this node's own unanswered
    // writes must be settled.
    cluster.catch_up().await?;
    let session = cluster.session();
    if cluster.has_ended(session) || ops.hub.is_draining() {
        return Ok(());
    }
    let claim = move |ops: &Operations| {
        let claimed = ops.jobs.storage.update_running(&seen.job.id, |stored| {
            (stored.session == seen.session)
                .then_some(JobRecord { session: Some(session), ..stored })
        });
        claimed.map_err(Error::unavailable)
    };
    if let Some(record) = ops.blocking(claim).await? {
        let job = Arc::new(JobHandle::new(record));
        ops.jobs.add(job.clone());
        tokio::spawn(resume(ops.clone(), job, ops.jobs.permit(false).ok()));
    }
    Ok(())
}
