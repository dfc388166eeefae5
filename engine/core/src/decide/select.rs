//! Which of a message's deliveries an action is for.

use consign_model::{Delivery, DeliveryState, SmolStr, Status};

use super::{Draft, Rejection, conflict, describe};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Selector {
    /// All that the action suits.
    All,
    /// As `All`, at one target.
    Target(SmolStr),
    /// As `All`, for the receipt that we owe.
    Receipt,
    /// This one, named by a person who has looked at it.
    Named(u16),
}

/// Whether a delivery is one of those for which its message was chosen by `statuses`.
fn stands_for(statuses: &[Status], delivery: &Delivery) -> bool {
    let status = match delivery.state {
        DeliveryState::Queued | DeliveryState::Delivering => Status::InProgress,
        DeliveryState::Retrying => Status::Retrying,
        DeliveryState::AwaitingReceipt => Status::AwaitingReceipt,
        DeliveryState::Delivered => Status::Delivered,
        DeliveryState::Failed => Status::Error,
        DeliveryState::Stalled => Status::Stalled,
    };
    // A receipt that we owe is no part of its message's status, but its failure is an error.
    let counts = !delivery.is_receipt() || status == Status::Error;
    // A retrying delivery is queued for a moment before each attempt.
    let is_between_retries = delivery.state == DeliveryState::Queued
        && delivery.attempts > delivery.budget_attempts
        && statuses.contains(&Status::Retrying);
    statuses.is_empty() || counts && (statuses.contains(&status) || is_between_retries)
}

impl Draft<'_> {
    pub(super) fn select_stuck(
        &self,
        which: &Selector,
        statuses: &[Status],
    ) -> Result<Vec<u16>, Rejection> {
        let is_stuck = |delivery: &Delivery| {
            delivery.needs_a_person()
                || matches!(delivery.state, DeliveryState::Retrying | DeliveryState::Stalled)
        };
        self.select(which, statuses, is_stuck, "failed, retrying or stalled")
    }

    pub(super) fn select_failed(
        &self,
        which: &Selector,
        statuses: &[Status],
    ) -> Result<Vec<u16>, Rejection> {
        let has_failed = |delivery: &Delivery| delivery.needs_a_person() && !delivery.is_receipt();
        self.select(which, statuses, has_failed, "failed and unresolved")
    }

    /// Where something has failed, only that is meant, even after it has been resolved: the rest is
    /// healthy, and must survive an action that is made twice.
    pub(super) fn select_to_end(
        &self,
        which: &Selector,
        statuses: &[Status],
    ) -> Result<Vec<u16>, Rejection> {
        let is_about_errors = *which == Selector::All
            && self.state.deliveries.iter().any(|delivery| {
                delivery.state == DeliveryState::Failed
                    && (statuses.is_empty() || !delivery.is_receipt())
            });
        if is_about_errors {
            return self.select_failed(which, statuses);
        }
        let is_open = |delivery: &Delivery| !delivery.is_finished() && !delivery.is_receipt();
        self.select(which, statuses, is_open, "unfinished")
    }

    pub(super) fn select(
        &self,
        which: &Selector,
        statuses: &[Status],
        suits: impl Fn(&Delivery) -> bool,
        suitable: &str,
    ) -> Result<Vec<u16>, Rejection> {
        let is_meant = |delivery| suits(delivery) && stands_for(statuses, delivery);
        let chosen = (0..).zip(&self.state.deliveries).filter(|&(index, delivery)| match which {
            Selector::All => is_meant(delivery),
            Selector::Target(target) => delivery.queue.is_of(target) && is_meant(delivery),
            Selector::Receipt => delivery.is_receipt() && is_meant(delivery),
            Selector::Named(named) => index == *named,
        });
        let chosen: Vec<u16> = chosen.map(|(index, _)| index).collect();
        if !chosen.is_empty() {
            return Ok(chosen);
        }
        if let Selector::Named(index) = which {
            return Err(Rejection::NotFound(format!("the message has no delivery {index}")));
        }
        let states: Vec<_> = self.state.target_deliveries().map(|(_, it)| describe(it)).collect();
        if states.is_empty() {
            return conflict(format!(
                "the message has no delivery that is {suitable}: it has none at all"
            ));
        }
        let selected = if statuses.is_empty() { "" } else { " and has the selected status" };
        conflict(format!(
            "the message has no delivery that is {suitable}{selected}: {}; to act on one of \
             these, name it",
            states.join(", ")
        ))
    }
}
