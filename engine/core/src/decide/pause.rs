//! Keeps the time for which a partner was paused out of a delivery's time limits.

use std::time::Duration;

use consign_model::Time;

use super::Draft;

impl Draft<'_> {
    /// The start of a delivery's retry budget, moved later by the time that it has been paused since.
    pub(super) fn budget_start(&self, index: u16) -> Time {
        let delivery = &self.state.deliveries[usize::from(index)];
        let since = delivery.budget_since;
        let pauses = self.rules.pauses(&delivery.queue, self.now).into_iter();
        let paused: Duration = pauses.map(|pause| pause.end.since(pause.start.max(since))).sum();
        since + paused
    }

    /// When a delivery's queue was last paused. A gate forgets that at a restart.
    pub(super) fn last_paused(&self, index: u16) -> Time {
        let pauses = self.rules.pauses(&self.queue(index), self.now);
        // A pause that seems to end in the future is from before the clock was set back.
        pauses.iter().map(|pause| pause.end).rfind(|&end| end <= self.now).unwrap_or_default()
    }
}
