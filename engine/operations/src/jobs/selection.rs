//! What dry runs have counted, kept so that an action can apply to exactly that.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use consign_answers::{BulkAction, BulkCounts};
use consign_hub::Hub;

use super::counts::counts_before_acting;
use super::plan::{MESSAGES_MAX, Plan, PlanItem};
use super::stored_selections::StoredSelections;
use super::work::{BulkWork, JobSettings};
use crate::error::Error;
use crate::scope::CallerScope;

pub(super) const AGE_MAX: Duration = Duration::from_hours(1);
const SELECTIONS_MAX: usize = 256;
/// The limit for all selections together. Each item takes 32 bytes.
const ITEMS_MAX: usize = 2 * MESSAGES_MAX;

pub(crate) struct Selection {
    pub id: String,
    pub action: BulkAction,
    /// Those that the one who made it is limited to.
    pub partners: Option<Vec<String>>,
    /// The parameters that chose the messages and the steps.
    pub parameters: BTreeMap<String, String>,
    pub settings: JobSettings,
    pub counted: Plan,
    /// Those that the dry run showed under `needs_confirmation`.
    pub unconfirmed: Vec<PlanItem>,
    pub counts: BulkCounts,
}

impl Selection {
    pub fn len(&self) -> usize {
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

/// How many of the oldest selections must go, given each one's number of items, oldest first.
pub(super) fn excess(sizes: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator) -> usize {
    let count = sizes.len();
    let mut items = 0;
    let kept = sizes.rev().take(SELECTIONS_MAX).take_while(|size| {
        items += size;
        items <= ITEMS_MAX
    });
    count - kept.count()
}

/// Its methods block.
pub(crate) enum Selections {
    /// Oldest first, each with when it was made.
    InMemory(Mutex<VecDeque<(Instant, Arc<Selection>)>>),
    /// In a cluster, the action may reach another node than its dry run did.
    Stored(StoredSelections),
}

impl Selections {
    pub(crate) fn new(hub: &Hub) -> Selections {
        match hub.cluster() {
            Some(_) => Selections::Stored(StoredSelections(hub.control().clone())),
            None => Selections::InMemory(Mutex::default()),
        }
    }

    /// Drops the oldest ones to make room.
    pub(crate) fn keep(&self, selection: Selection) -> Result<(), Error> {
        match self {
            Selections::InMemory(all) => {
                let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
                all.retain(|(made_at, _)| made_at.elapsed() < AGE_MAX);
                all.push_back((Instant::now(), Arc::new(selection)));
                let excess = excess(all.iter().map(|(_, it)| it.len()));
                all.drain(..excess);
                Ok(())
            }
            Selections::Stored(stored) => Ok(stored.keep(selection)?),
        }
    }

    pub(crate) fn get(&self, id: &str, scope: &CallerScope) -> Result<Arc<Selection>, Error> {
        let (found, limit) = match self {
            Selections::InMemory(all) => {
                let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
                all.retain(|(made_at, _)| made_at.elapsed() < AGE_MAX);
                let found = all.iter().map(|(_, it)| it).find(|it| it.id == id);
                (found.cloned(), ", and not across a restart")
            }
            Selections::Stored(stored) => (stored.get(id)?.map(Arc::new), ""),
        };
        found.filter(|it| scope.has_work_of(&it.partners)).ok_or_else(|| {
            Error::Expired(format!(
                "the selection is unknown or has expired, so nothing was done; make a new dry run. \
                 A selection lasts for up to an hour{limit}"
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_selections_make_room() {
        for (sizes, expected) in [
            (vec![1; SELECTIONS_MAX], 0),
            (vec![1; SELECTIONS_MAX + 2], 2),
            (vec![MESSAGES_MAX, MESSAGES_MAX], 0),
            (vec![1, MESSAGES_MAX, MESSAGES_MAX, 1], 2),
        ] {
            assert_eq!(excess(sizes.iter().copied()), expected, "{sizes:?}");
        }
    }
}
