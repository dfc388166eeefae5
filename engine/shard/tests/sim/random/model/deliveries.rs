//! Leases, order, flow control, and that Delivered is the truth.

use consign_core::ClaimedDelivery;
use consign_model::DeliveryState::{
    AwaitingReceipt, Delivered, Delivering, Failed, Queued, Stalled,
};
use consign_model::{
    Change, ChangeKind, Delivery, DeliveryId, Line, MessageId, Resolution, State, Verdict,
};

use super::Model;
use super::status::{has_ended, is_settled};
use crate::random::targets::Remote;

/// What has become of one delivery so far.
#[derive(Default, Clone, Copy)]
pub struct Course {
    /// It took its place in line between these two turns. The first is 0 if a person added it.
    joined: (u64, u64),
    last_started: u32,
    pub times_delivered: u32,
    pub redeliveries: u32,
}

fn is_interruption(line: &Line) -> bool {
    line.text() == "attempt interrupted: lease expired"
}

impl Model {
    pub fn course(&self, id: DeliveryId) -> Course {
        self.courses[&id]
    }

    /// It has not been delivered or given up, and has a position in a queue.
    pub fn stands_in_line(&self, message: MessageId) -> bool {
        let is_in_line = |delivery: &Delivery| !has_ended(delivery) && delivery.ticket.is_some();
        let state = self.states.get(&message).filter(|state| !is_settled(state));
        state.is_some_and(|state| state.deliveries.iter().any(is_in_line))
    }

    pub fn start(&mut self, attempt: &ClaimedDelivery) {
        let (lease, id) = (attempt.lease, attempt.lease.delivery);
        let claims = self.delivery(id).map_or(0, |delivery| delivery.lease);
        assert!(claims >= lease.number, "an attempt at {id} began before its claim was durable");
        let course = self.courses.get_mut(&id).unwrap();
        assert!(course.last_started < lease.number, "two workers have {lease:?}");
        course.last_started = lease.number;
        assert!(self.workers.insert(id), "two attempts at {id} overlap");
    }

    pub(super) fn follow_deliveries(
        &mut self,
        old: Option<&State>,
        change: &Change,
        remote: &Remote,
    ) {
        let is_intake = old.is_none_or(|old| old.verdict == Verdict::Pending);
        for (index, new) in (0..).zip(&change.state.deliveries) {
            let id = DeliveryId { message: change.id, index };
            let was = old.and_then(|old| old.deliveries.get(usize::from(index)));
            if was.is_none_or(has_ended) && !has_ended(new) {
                let asked = if is_intake { self.sent[&change.id].turn } else { 0 };
                self.courses.entry(id).or_default().joined = (asked, self.turn);
            }
            let Some(was) = was else {
                if new.state == Delivering && change.kind == ChangeKind::Update {
                    self.count("claim with the message");
                    self.check_claim(id, new, &change.state);
                }
                continue;
            };
            if new.resolution == Some(Resolution::Replaced) && was.resolution.is_none() {
                self.hand_place_over(id, new, &change.state);
            }
            if change.lines.iter().any(|line| line.text().contains("redelivery requested")) {
                self.courses.get_mut(&id).unwrap().redeliveries += 1;
            }
            match (was.state, new.state) {
                (before, now) if before == now => {
                    assert_eq!(was.lease, new.lease, "{id} has two leases")
                }
                (before, Delivering) => {
                    assert!(matches!(before, Queued | Stalled), "{id} was claimed while {before}");
                    self.check_claim(id, new, &change.state);
                }
                (Delivering, _) if change.lines.iter().any(is_interruption) => {
                    assert!(!self.workers.contains(&id), "{id} was taken from a running attempt");
                    self.count("attempt interrupted");
                }
                (_, Failed) if new.is_receipt() && !has_ended(new) => {
                    self.count("receipt undelivered");
                }
                (_, Delivered) => self.check_delivered(id, new, remote),
                (_, Stalled) => self.count("stall"),
                (AwaitingReceipt, Queued) if change.state.modified_by == "system" => {
                    assert!(new.request_to_repeat().is_some(), "{id} is resent under a new ID");
                    self.count("resend");
                }
                _ => {}
            }
        }
    }

    fn hand_place_over(&mut self, id: DeliveryId, delivery: &Delivery, state: &State) {
        let message = state.replaced_by().unwrap();
        let Some(copy) = self.states.get(&message) else { return };
        let heir = (0..)
            .zip(&copy.deliveries)
            .find(|(_, heir)| (heir.target(), heir.ticket) == (delivery.target(), delivery.ticket));
        if let Some((index, _)) = heir {
            let joined = self.course(id).joined;
            self.courses.get_mut(&DeliveryId { message, index }).unwrap().joined = joined;
        }
    }

    fn check_delivered(&mut self, id: DeliveryId, delivery: &Delivery, remote: &Remote) {
        self.count("delivery made");
        let course = self.courses.get_mut(&id).unwrap();
        course.times_delivered += 1;
        let copies = remote.copies.get(&id).copied().unwrap_or(0);
        let is_true = delivery.is_receipt() || copies >= course.times_delivered;
        assert!(is_true, "{id} is called delivered, and its target does not have it");
    }

    fn check_claim(&self, id: DeliveryId, delivery: &Delivery, state: &State) {
        let Some(policy) =
            self.config.targets.get(delivery.target().map_or("", |name| name.as_str()))
        else {
            return;
        };
        if let Some(first) = self.sent[&id.message].after {
            assert!(self.settled.contains(&first), "{id} did not wait for {first}");
        }
        for &first in &delivery.follows {
            assert_eq!(state.deliveries[usize::from(first)].state, Delivered, "{id} did not wait");
        }
        let (mut delivering, mut awaiting) = (1, 0);
        for (&message, other_state) in &self.states {
            let others = (0..).zip(&other_state.deliveries);
            for (index, other) in
                others.filter(|(_, it)| it.target() == delivery.target() && !has_ended(it))
            {
                delivering += u32::from(other.state == Delivering);
                awaiting += u32::from(other.state == AwaitingReceipt);
                let other_id = DeliveryId { message, index };
                let is_ahead = self.course(other_id).joined.1 < self.course(id).joined.0
                    || matches!(other.state, Delivering | AwaitingReceipt);
                let is_ordered = policy.is_sequential && other_state.group == state.group;
                assert!(!(is_ordered && is_ahead), "{id} has overtaken {other_id}");
            }
        }
        assert!(
            policy.concurrency.is_none_or(|most| delivering <= most),
            "{id} exceeds the concurrency"
        );
        let is_capped = policy.awaiting_max.is_none_or(|most| delivering + awaiting <= most);
        assert!(is_capped, "{id} exceeds the cap on awaited receipts");
    }
}
