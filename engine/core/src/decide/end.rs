//! Move and Discard: a person ends a delivery that has not been made.

use consign_model::{Delivery, DeliveryState, Event, Resolution, SmolStr, Status};

use super::{Draft, Rejection, Selector, conflict, describe};

impl Draft<'_> {
    fn check_can_end(&self, index: u16) -> Result<(), Rejection> {
        let delivery = &self.state.deliveries[usize::from(index)];
        if delivery.is_finished() {
            return conflict(format!("{}, so it has ended already", describe(delivery)));
        }
        self.check_no_attempt_runs(index)
    }

    /// For ending a delivery so that the message, or a corrected copy, goes another way.
    pub(super) fn check_can_hand_over(&self, index: u16, confirm: bool) -> Result<(), Rejection> {
        self.check_can_end(index)?;
        let delivery = &self.state.deliveries[usize::from(index)];
        if delivery.other_side_may_have_it() && !confirm {
            return Err(may_have_it_already(delivery));
        }
        Ok(())
    }

    pub(super) fn end(&mut self, index: u16, resolution: Resolution) {
        if self.delivery(index).state == DeliveryState::AwaitingReceipt {
            self.mark_unanswered(index);
        }
        self.enter(index, DeliveryState::Failed, None);
        self.delivery(index).resolution = Some(resolution);
    }

    pub(super) fn move_away(
        &mut self,
        index: u16,
        to: Option<SmolStr>,
        confirm: bool,
    ) -> Result<(), Rejection> {
        let Some(from) = self.queue(index).target().cloned() else {
            return conflict("a receipt can only go to its partner; redeliver or discard it");
        };
        self.check_can_end(index)?;
        let Some(to) = to.or_else(|| self.rules.exception_target(&from)) else {
            return conflict(format!(
                "target {from} has no exception_target; choose a target, or discard the delivery"
            ));
        };
        if to == from || !self.rules.has_target(&to) {
            return conflict(format!("{to} is not another configured target"));
        }
        let facts = self.facts()?;
        let queue = self.rules.queue_for(&to, facts);
        if self.delivery(index).is_misaddressed && queue.partner().is_some() {
            self.check_routes_allow(&to, facts)?;
        }
        if !confirm && let Some(risk) = self.second_copy_risk(index, &queue, facts) {
            return Err(Rejection::NeedsConfirmation(risk));
        }
        self.check_can_hand_over(index, confirm)?;

        let there = self.delivery_to(&to);
        self.end(index, Resolution::Moved);
        self.record_for(index, Event::Moved { to: to.clone() });
        match there {
            Some(there) => self.send_by_existing(&to, there, index, confirm),
            None => {
                self.add_delivery(queue);
                Ok(())
            }
        }
    }

    /// A message has one delivery for each target, so the one that `there` has takes the move.
    fn send_by_existing(
        &mut self,
        target: &str,
        there: u16,
        moved: u16,
        confirm: bool,
    ) -> Result<(), Rejection> {
        let delivery = self.delivery(there);
        delivery.follows = delivery.follows.iter().copied().filter(|&it| it != moved).collect();
        match delivery.state {
            _ if delivery.resolution.is_some() => {
                conflict(format!("{}; redeliver that one first", describe(delivery)))
            }
            DeliveryState::Delivered if !confirm => Err(Rejection::NeedsConfirmation(format!(
                "{target} has had the message already, and would get a second copy"
            ))),
            DeliveryState::Delivered | DeliveryState::Failed => self.redeliver(there, confirm),
            _ => {
                self.record_for(there, Event::MoveMerged);
                Ok(())
            }
        }
    }

    pub(super) fn discard(
        &mut self,
        which: &Selector,
        statuses: &[Status],
        confirm: bool,
    ) -> Result<(), Rejection> {
        let is_own_error = self.state.alerts.iter().any(|alert| alert.delivery.is_none());
        if *which == Selector::All && is_own_error {
            self.state.dismissed = true;
            self.record(Event::Discarded);
            return Ok(());
        }
        // A receipt that we could not post is given up only once nothing else has failed.
        let chosen = self.select_to_end(which, statuses).or_else(|rejection| {
            self.select(which, statuses, Delivery::needs_a_person, "failed").or(Err(rejection))
        })?;
        for index in chosen {
            self.check_can_end(index)?;
            let delivery = self.delivery(index);
            if delivery.state == DeliveryState::AwaitingReceipt && !confirm {
                return Err(may_have_it_already(delivery));
            }
            self.end(index, Resolution::Discarded);
            self.record_for(index, Event::Discarded);
        }
        Ok(())
    }
}

fn may_have_it_already(delivery: &Delivery) -> Rejection {
    let other_side = if delivery.partner().is_none() { "the other side" } else { "the partner" };
    Rejection::NeedsConfirmation(format!(
        "{}: {other_side} may have the message already, so sending it another way could make a \
         second copy",
        describe(delivery)
    ))
}
