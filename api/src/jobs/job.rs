//! One job: what is shown of it, what is stored, and the handle that its task and requests share.

use std::collections::BTreeMap;
use std::io;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use utoipa::ToSchema;

use super::files::Files;
use super::tally::Tally;
use crate::values::Time;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BulkAction {
    Redeliver,
    Redispatch,
    Move,
    Discard,
    Repair,
}

impl BulkAction {
    pub fn name(self) -> &'static str {
        match self {
            BulkAction::Redeliver => "redeliver",
            BulkAction::Redispatch => "redispatch",
            BulkAction::Move => "move",
            BulkAction::Discard => "discard",
            BulkAction::Repair => "repair",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum JobState {
    Running,
    Done,
    Cancelled,
    Failed,
}

/// A bulk action or a repair.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct Job {
    /// The history of each message that it changes names it.
    pub(super) id: String,
    pub(super) action: BulkAction,
    /// What chose its messages, such as `status`.
    pub(super) parameters: BTreeMap<String, String>,
    pub(super) state: JobState,
    pub(super) started_by: String,
    pub(super) started_at: Time,
    pub(super) reason: Option<String>,
    pub(super) confirm: bool,
    #[schema(value_type = u32)]
    pub(super) rate: NonZeroU32,
    pub(super) cancelled_by: Option<String>,
    pub(super) ended_at: Option<Time>,
    /// Why it has failed, or is held up.
    pub(super) trouble: Option<String>,
    #[serde(flatten)]
    pub(super) tally: Tally,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub job: Job,
    pub checks_revisions: bool,
    /// The tally covers the plan's items before this one.
    pub position: usize,
    /// No item from this one on has been touched. It is stored before the job acts up to it.
    pub reserved: usize,
}

pub(super) struct JobHandle {
    pub id: String,
    /// Its position and tally may be ahead of the stored record.
    pub record: watch::Sender<Record>,
    saving: Mutex<()>,
}

impl JobHandle {
    pub fn new(record: Record) -> JobHandle {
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
    pub fn save(&self, files: &Files, change: impl Fn(&mut Record)) -> io::Result<()> {
        let _turn = self.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let mut record = self.record.borrow().clone();
        change(&mut record);
        files.write_record(&record)?;
        self.record.send_modify(change);
        Ok(())
    }
}
