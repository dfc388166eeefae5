//! What a dry run or a job starts from.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use consign_answers::{BulkAction, BulkCounts};
use serde::{Deserialize, Serialize};

use super::plan::Plan;

use crate::error::Error;

/// The same limit as for a history line.
const REASON_BYTES_MAX: usize = 2000;

/// The options that may differ between a dry run and the job that acts on its selection.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct JobSettings {
    pub reason: Option<String>,
    pub confirm: Option<bool>,
    pub rate: Option<NonZeroU32>,
}

impl JobSettings {
    pub fn new(
        reason: Option<String>,
        confirm: Option<bool>,
        rate: Option<u32>,
    ) -> Result<JobSettings, Error> {
        if rate == Some(0) {
            return Err(Error::malformed("`rate` must be at least 1"));
        }
        let reason = reason.map(|it| it[..it.floor_char_boundary(REASON_BYTES_MAX)].to_owned());
        Ok(JobSettings { reason, confirm, rate: rate.and_then(NonZeroU32::new) })
    }

    pub fn or(self, earlier: &JobSettings) -> JobSettings {
        JobSettings {
            reason: self.reason.or_else(|| earlier.reason.clone()),
            confirm: self.confirm.or(earlier.confirm),
            rate: self.rate.or(earlier.rate),
        }
    }

    pub fn is_confirmed(&self) -> bool {
        self.confirm == Some(true)
    }
}

/// All that a dry run or a job starts from.
pub(crate) struct BulkWork {
    pub action: BulkAction,
    pub parameters: BTreeMap<String, String>,
    pub settings: JobSettings,
    pub plan: Plan,
    /// Whether to skip a message that has changed since it was chosen.
    pub checks_revisions: bool,
    pub counts: BulkCounts,
}

impl BulkWork {
    /// For a plan that has just been made, and not by an earlier dry run.
    pub fn new(
        action: BulkAction,
        parameters: BTreeMap<String, String>,
        settings: JobSettings,
        mut plan: Plan,
    ) -> BulkWork {
        plan.sort();
        let matched = plan.items.len();
        let counts = BulkCounts { matched, remaining: matched, ..BulkCounts::default() };
        BulkWork { action, parameters, settings, plan, checks_revisions: false, counts }
    }
}
