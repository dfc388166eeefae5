//! The messages of a bulk action, each with the steps to take on it.

use consign_model::{MessageId, Status};

use super::step::Step;
use crate::error::Error;

pub(crate) const MESSAGES_MAX: usize = 2_000_000;

#[derive(Clone, Copy)]
pub(crate) struct PlanItem {
    pub id: MessageId,
    /// The message's revision when it was chosen.
    pub revision: u32,
    /// An index into [`Plan::step_lists`].
    pub steps: u32,
    /// Its status when it was chosen, for a dry run to show. A job does not store it.
    pub status: Option<Status>,
}

/// It is fixed before the first step, so nothing that a step causes can extend it.
#[derive(Clone, Default)]
pub(crate) struct Plan {
    /// Each message once. They are worked through oldest first.
    pub(super) items: Vec<PlanItem>,
    /// The distinct lists of steps. Only a repair has several, or several steps in one.
    pub(super) step_lists: Vec<Vec<Step>>,
}

impl Plan {
    pub fn add(
        &mut self,
        id: MessageId,
        revision: u32,
        status: Option<Status>,
        steps: &[Step],
    ) -> Result<(), Error> {
        if self.items.len() == MESSAGES_MAX {
            return Err(Error::invalid(format_args!(
                "this selects more than {MESSAGES_MAX} messages; narrow it, for example with `since` and `until`"
            )));
        }
        let known = self.step_lists.iter().position(|list| list == steps);
        let index = known.unwrap_or_else(|| {
            self.step_lists.push(steps.to_vec());
            self.step_lists.len() - 1
        });
        self.items.push(PlanItem { id, revision, steps: index as u32, status });
        Ok(())
    }

    pub(super) fn sort(&mut self) {
        self.items.sort_by_key(|item| item.id);
    }

    pub(super) fn steps(&self, item: &PlanItem) -> &[Step] {
        self.step_lists.get(item.steps as usize).map_or(&[], Vec::as_slice)
    }
}
