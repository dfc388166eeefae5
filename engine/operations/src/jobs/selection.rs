//! What dry runs have counted, kept in memory so that an action can apply to exactly that.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use consign_answers::{BulkAction, BulkCounts};

use super::counts::counts_before_acting;
use super::plan::{MESSAGES_MAX, Plan, PlanItem};
use super::work::{BulkWork, JobSettings};
use crate::error::Error;

const AGE_MAX: Duration = Duration::from_hours(1);
const SELECTIONS_MAX: usize = 256;
/// The limit for all selections together. Each item takes 32 bytes.
const ITEMS_MAX: usize = 2 * MESSAGES_MAX;

pub(crate) struct Selection {
    pub id: String,
    pub made_at: Instant,
    pub action: BulkAction,
    /// The parameters that chose the messages and the steps.
    pub parameters: BTreeMap<String, String>,
    pub settings: JobSettings,
    pub counted: Plan,
    /// Those that the dry run showed under `needs_confirmation`.
    pub unconfirmed: Vec<PlanItem>,
    pub counts: BulkCounts,
}

impl Selection {
    fn len(&self) -> usize {
        self.counted.items.len() + self.unconfirmed.len()
    }

    /// A call may repeat the dry run's parameters, but not ask for something else.
    pub fn expect(
        &self,
        action: BulkAction,
        given: &BTreeMap<String, String>,
    ) -> Result<(), Error> {
        let conflict = |detail: String| Err(Error::conflict(detail));
        if action != self.action {
            return conflict(format!(
                "the selection is from a dry run of {}; use it there, or make a dry run of {}",
                self.action.name(),
                action.name()
            ));
        }
        match given.iter().find(|&(name, value)| self.parameters.get(name) != Some(value)) {
            Some((name, _)) => conflict(format!(
                "`{name}` is not as it was in the selection's dry run; leave it out, or make a new dry run"
            )),
            None => Ok(()),
        }
    }

    pub fn work(&self, settings: JobSettings) -> BulkWork {
        let settings = settings.or(&self.settings);
        let mut plan = self.counted.clone();
        if settings.is_confirmed() {
            plan.items.extend(&self.unconfirmed);
            plan.sort();
        }
        BulkWork {
            action: self.action,
            parameters: self.parameters.clone(),
            counts: counts_before_acting(&self.counts, settings.is_confirmed()),
            settings,
            plan,
            checks_revisions: true,
        }
    }
}

/// Oldest first.
#[derive(Default)]
pub(crate) struct Selections(Mutex<VecDeque<Arc<Selection>>>);

impl Selections {
    fn unexpired(&self) -> MutexGuard<'_, VecDeque<Arc<Selection>>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|selection| selection.made_at.elapsed() < AGE_MAX);
        all
    }

    /// Drops the oldest ones to make room.
    pub(crate) fn keep(&self, selection: Selection) {
        let mut all = self.unexpired();
        all.push_back(Arc::new(selection));
        while all.len() > SELECTIONS_MAX || all.iter().map(|it| it.len()).sum::<usize>() > ITEMS_MAX
        {
            all.pop_front();
        }
    }

    pub(crate) fn get(&self, id: &str) -> Result<Arc<Selection>, Error> {
        let found = self.unexpired().iter().find(|selection| selection.id == id).cloned();
        found.ok_or_else(|| {
            Error::Expired(
                "the selection is unknown or has expired, so nothing was done; make a new dry run. \
                 A selection lasts for up to an hour, and not across a restart".into(),
            )
        })
    }
}
