//! The running jobs and the latest finished ones.
//!
//! A node of a cluster has only those in memory that it runs, and reads the others from the store.

use std::collections::BTreeMap;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use consign_answers::Job;
use consign_control::ControlError;
use consign_hub::Hub;
use consign_model::MessageId;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::handle::JobHandle;
use super::record::JobRecord;
use super::storage::JobStorage;
use crate::error::Error;

const RUNNING_MAX: usize = 8;
const DRY_RUNS_MAX: usize = 8;
pub(super) const FINISHED_MAX: usize = 500;

pub(crate) struct Jobs {
    pub(crate) storage: JobStorage,
    is_shared: bool,
    /// IDs grow with time.
    by_id: Mutex<BTreeMap<String, Arc<JobHandle>>>,
    running: Arc<Semaphore>,
    dry_runs: Arc<Semaphore>,
}

impl Jobs {
    /// It blocks. Messages flow without jobs, so a failure here does not stop the hub.
    pub fn open(hub: &Hub) -> Jobs {
        let storage = JobStorage(hub.control().clone());
        let is_shared = hub.cluster().is_some();
        let records = if is_shared { Ok(Vec::new()) } else { storage.records() };
        let records = records.unwrap_or_else(|error| {
            tracing::error!("the stored jobs cannot be read, so none goes on: {error}");
            Vec::new()
        });
        let jobs = records.into_iter().map(|it| (it.job.id.clone(), Arc::new(JobHandle::new(it))));
        Jobs {
            storage,
            is_shared,
            by_id: Mutex::new(jobs.collect()),
            running: Arc::new(Semaphore::new(RUNNING_MAX)),
            dry_runs: Arc::new(Semaphore::new(DRY_RUNS_MAX)),
        }
    }

    fn by_id(&self) -> MutexGuard<'_, BTreeMap<String, Arc<JobHandle>>> {
        self.by_id.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn permit(&self, is_dry_run: bool) -> Result<OwnedSemaphorePermit, Error> {
        let (permits, refusal) = match is_dry_run {
            true => (&self.dry_runs, "too many dry runs are counting; wait until one ends"),
            false => {
                (&self.running, "too many jobs are running; wait until one ends, or cancel one")
            }
        };
        permits.clone().try_acquire_owned().map_err(|_| Error::unavailable(refusal))
    }

    pub(crate) fn add(&self, job: Arc<JobHandle>) {
        self.by_id().insert(job.id.clone(), job);
    }

    pub(crate) fn forget(&self, id: &str) {
        self.by_id().remove(id);
    }

    /// Those in memory, newest first.
    pub(crate) fn handles(&self) -> Vec<Arc<JobHandle>> {
        self.by_id().values().rev().cloned().collect()
    }

    /// `None` unless it is in memory.
    pub(crate) fn handle(&self, id: &str) -> Option<Arc<JobHandle>> {
        self.by_id().get(id).cloned()
    }

    /// Every job, newest first. It blocks.
    pub(crate) fn all(&self) -> Result<Vec<Job>, ControlError> {
        // Taken first, or a job that ends here in between would show as it was stored before.
        let handles = self.handles();
        if !self.is_shared {
            return Ok(handles.iter().map(|job| job.shown()).collect());
        }
        let latest = |record: JobRecord| {
            let own = handles.iter().find(|job| job.id == record.job.id);
            let own = own.filter(|job| job.record.borrow().session == record.session);
            own.map_or(record.job, |job| job.shown())
        };
        let mut jobs: Vec<_> = self.storage.records()?.into_iter().map(latest).collect();
        jobs.sort_by(|a, b| b.id.cmp(&a.id));
        Ok(jobs)
    }

    /// It blocks.
    pub(crate) fn get(&self, id: &str) -> Result<Option<Job>, Error> {
        if let Some(job) = self.handle(id) {
            return Ok(Some(job.shown()));
        }
        // A job's ID has the form of a message's. Other text may not be fit for a key.
        if self.is_shared
            && id.parse::<MessageId>().is_ok()
            && let Some(record) = self.storage.record(id)?
        {
            return Ok(Some(record.job));
        }
        Ok(None)
    }

    /// Forgets the jobs that ended longest ago. It blocks.
    pub(crate) fn prune(&self) {
        let ended = |job: Job| Some((job.ended_at?.0, job.id));
        let jobs = self.all().unwrap_or_default();
        let mut finished: Vec<_> = jobs.into_iter().filter_map(ended).collect();
        finished.sort();
        for (_, id) in finished.iter().rev().skip(FINISHED_MAX) {
            self.forget(id);
            self.storage.remove(id);
        }
    }
}
