//! Who may have this document already. Every action that sends it somewhere asks here first.

use consign_model::{Delivery, Facts, QueueKey};

use super::{Draft, describe};

impl Draft<'_> {
    /// Why sending the delivery at `index` through `queue` could give someone a second copy.
    pub(super) fn second_copy_risk(
        &self,
        index: u16,
        queue: &QueueKey,
        facts: &Facts,
    ) -> Option<String> {
        if let Some(copy) = self.state.replaced_by() {
            return Some(format!(
                "the message is replaced by the corrected copy {copy}, so sending it too would \
                 make a second copy"
            ));
        }
        // The original's recipients were considered when the delivery got its present queue.
        if *queue != self.queue(index)
            && let Some(risk) = self.original_went_to(queue, facts)
        {
            return Some(risk);
        }
        let (_, other) = self.deliveries_to_same_partner(queue, facts).find(|&(other, it)| {
            let may_arrive = it.resolution.is_none() || it.other_side_may_have_it();
            other != index && it.target() != queue.target() && may_arrive
        })?;
        Some(format!("{}, so {} could get a second copy", describe(other), queue.recipient()))
    }

    /// Why this message, if it is a corrected copy, would be a second copy through `queue`.
    pub(super) fn original_went_to(&self, queue: &QueueKey, facts: &Facts) -> Option<String> {
        let is_same = |earlier: &QueueKey| match queue.partner() {
            None => earlier.target() == queue.target(),
            Some(_) => self.is_same_partnership(earlier, queue, facts),
        };
        self.state.earlier_recipients().iter().any(is_same).then(|| {
            format!(
                "{} has or may have the message that this one corrects, and would get a second copy",
                queue.recipient()
            )
        })
    }

    /// The deliveries by which the partner of `queue` gets the message from the same station.
    pub(super) fn deliveries_to_same_partner(
        &self,
        queue: &QueueKey,
        facts: &Facts,
    ) -> impl Iterator<Item = (u16, &Delivery)> {
        let deliveries = self.state.target_deliveries();
        deliveries.filter(move |(_, other)| self.is_same_partnership(&other.queue, queue, facts))
    }

    /// An `earlier` target that has left the configuration counts as one of the same station.
    fn is_same_partnership(&self, earlier: &QueueKey, queue: &QueueKey, facts: &Facts) -> bool {
        let station = |queue: &QueueKey| self.rules.station(queue.target()?, facts);
        queue.partner().is_some()
            && earlier.partner() == queue.partner()
            && station(earlier).is_none_or(|earlier| Some(earlier) == station(queue))
    }
}
