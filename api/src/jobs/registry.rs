//! The running jobs and the latest finished ones.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::files::Files;
use super::job::JobHandle;
use crate::app::App;
use crate::problem::Problem;

const RUNNING_MAX: usize = 8;
const DRY_RUNS_MAX: usize = 8;
const FINISHED_MAX: usize = 500;

pub(crate) struct Jobs {
    pub(super) files: Files,
    /// IDs grow with time.
    by_id: Mutex<BTreeMap<String, Arc<JobHandle>>>,
    running: Arc<Semaphore>,
    dry_runs: Arc<Semaphore>,
}

impl Jobs {
    /// It blocks. Messages flow without jobs, so a failure here does not stop the hub.
    pub fn open(data: &Path) -> Jobs {
        let files = Files::new(data);
        let records = files.recover().unwrap_or_else(|error| {
            tracing::error!("the stored jobs cannot be read, so none goes on: {error}");
            Vec::new()
        });
        let jobs = records.into_iter().map(|it| (it.job.id.clone(), Arc::new(JobHandle::new(it))));
        Jobs {
            files,
            by_id: Mutex::new(jobs.collect()),
            running: Arc::new(Semaphore::new(RUNNING_MAX)),
            dry_runs: Arc::new(Semaphore::new(DRY_RUNS_MAX)),
        }
    }

    /// Goes on with the jobs that a stop or a crash has interrupted.
    pub fn resume(app: &Arc<App>, runtime: &tokio::runtime::Runtime) {
        for job in app.jobs.all().into_iter().filter(|job| job.is_running()) {
            runtime.spawn(super::run::resume(app.clone(), job, app.jobs.permit(false).ok()));
        }
    }

    fn by_id(&self) -> MutexGuard<'_, BTreeMap<String, Arc<JobHandle>>> {
        self.by_id.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn permit(&self, is_dry_run: bool) -> Result<OwnedSemaphorePermit, Problem> {
        let (permits, refusal) = match is_dry_run {
            true => (&self.dry_runs, "too many dry runs are counting; wait until one ends"),
            false => {
                (&self.running, "too many jobs are running; wait until one ends, or cancel one")
            }
        };
        permits.clone().try_acquire_owned().map_err(|_| Problem::unavailable(refusal))
    }

    pub(super) fn add(&self, job: Arc<JobHandle>) {
        self.by_id().insert(job.id.clone(), job);
    }

    /// Newest first.
    pub(super) fn all(&self) -> Vec<Arc<JobHandle>> {
        self.by_id().values().rev().cloned().collect()
    }

    pub(super) fn get(&self, id: &str) -> Result<Arc<JobHandle>, Problem> {
        self.by_id().get(id).cloned().ok_or_else(|| {
            Problem::not_found(format_args!(
                "there is no job {id}; only the latest {FINISHED_MAX} finished ones are kept"
            ))
        })
    }

    /// Forgets the jobs that ended longest ago. It blocks.
    pub(super) fn prune(&self) {
        let ended =
            |job: Arc<JobHandle>| Some((job.record.borrow().job.ended_at?.0, job.id.clone()));
        let mut finished: Vec<_> = self.all().into_iter().filter_map(ended).collect();
        finished.sort();
        for (_, id) in finished.iter().rev().skip(FINISHED_MAX) {
            self.by_id().remove(id);
            self.files.remove(id);
        }
    }
}
