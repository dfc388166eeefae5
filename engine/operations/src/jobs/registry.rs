//! The running jobs and the latest finished ones.

use std::collections::BTreeMap;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use consign_control::Control;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::handle::JobHandle;
use super::storage::JobStorage;
use crate::error::Error;

const RUNNING_MAX: usize = 8;
const DRY_RUNS_MAX: usize = 8;
const FINISHED_MAX: usize = 500;

pub(crate) struct Jobs {
    pub(crate) storage: JobStorage,
    /// IDs grow with time.
    by_id: Mutex<BTreeMap<String, Arc<JobHandle>>>,
    running: Arc<Semaphore>,
    dry_runs: Arc<Semaphore>,
}

impl Jobs {
    /// It blocks. Messages flow without jobs, so a failure here does not stop the hub.
    pub fn open(control: Control) -> Jobs {
        let storage = JobStorage(control);
        let records = storage.records().unwrap_or_else(|error| {
            tracing::error!("the stored jobs cannot be read, so none goes on: {error}");
            Vec::new()
        });
        let jobs = records.into_iter().map(|it| (it.job.id.clone(), Arc::new(JobHandle::new(it))));
        Jobs {
            storage,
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

    /// Newest first.
    pub(crate) fn all(&self) -> Vec<Arc<JobHandle>> {
        self.by_id().values().rev().cloned().collect()
    }

    pub(crate) fn get(&self, id: &str) -> Result<Arc<JobHandle>, Error> {
        self.by_id().get(id).cloned().ok_or_else(|| {
            Error::not_found(format_args!(
                "there is no job {id}; only the latest {FINISHED_MAX} finished ones are kept"
            ))
        })
    }

    /// Forgets the jobs that ended longest ago. It blocks.
    pub(crate) fn prune(&self) {
        let ended =
            |job: Arc<JobHandle>| Some((job.record.borrow().job.ended_at?.0, job.id.clone()));
        let mut finished: Vec<_> = self.all().into_iter().filter_map(ended).collect();
        finished.sort();
        for (_, id) in finished.iter().rev().skip(FINISHED_MAX) {
            self.by_id().remove(id);
            self.storage.remove(id);
        }
    }
}
