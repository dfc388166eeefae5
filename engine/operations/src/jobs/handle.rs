//! The handle that a job's task shares with those who ask about it.

use std::sync::{Mutex, PoisonError};

use consign_answers::{Job, JobState};
use consign_control::ControlError;
use consign_hub::Session;
use tokio::sync::watch;

use super::record::JobRecord;
use super::storage::JobStorage;

pub(crate) struct JobHandle {
    pub id: String,
    /// Its position and counts may be ahead of the stored record.
    pub record: watch::Sender<JobRecord>,
    saving: Mutex<()>,
}

impl JobHandle {
    pub fn new(record: JobRecord) -> JobHandle {
        JobHandle {
            id: record.job.id.clone(),
            record: watch::Sender::new(record),
            saving: Mutex::new(()),
        }
    }

    pub fn shown(&self) -> Job {
        self.record.borrow().job.clone()
    }

    pub fn is_running(&self) -> bool {
        self.record.borrow().job.state == JobState::Running
    }

    pub fn is_cancelled(&self) -> bool {
        self.record.borrow().job.cancelled_by.is_some()
    }

    pub async fn ended(&self) {
        let _ = self.record.subscribe().wait_for(|it| it.job.state != JobState::Running).await;
    }

    pub async fn cancelled(&self) {
        let _ = self.record.subscribe().wait_for(|it| it.job.cancelled_by.is_some()).await;
    }

    /// Stores a change, and shows it once it is durable. It blocks.
    pub fn save(
        &self,
        storage: &JobStorage,
        change: impl Fn(&mut JobRecord),
    ) -> Result<(), ControlError> {
        let _guard = self.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let mut record = self.record.borrow().clone();
        change(&mut record);
        storage.write_record(&record)?;
        self.record.send_modify(change);
        Ok(())
    }

    /// As [`JobHandle::save`], on a node of a cluster. It stores nothing and returns false unless
    /// `session` still owns the job. It also picks up a cancel that another node has stored.
    pub fn save_if_owned(
        &self,
        storage: &JobStorage,
        session: Session,
        change: impl Fn(&mut JobRecord),
    ) -> Result<bool, ControlError> {
        let _guard = self.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let mut record = self.record.borrow().clone();
        change(&mut record);
        let saved = storage.update_running(&self.id, |stored| {
            (stored.session == Some(session)).then(|| {
                let mut record = record.clone();
                record.job.cancelled_by = stored.job.cancelled_by;
                record
            })
        })?;
        let Some(saved) = saved else { return Ok(false) };
        self.record.send_modify(|record| {
            change(record);
            if saved.job.cancelled_by.is_some() {
                record.job.cancelled_by = saved.job.cancelled_by;
            }
        });
        Ok(true)
    }
}
