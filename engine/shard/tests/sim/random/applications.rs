//! Applications that claim from the mailbox, and that are slow, die, or outlive the hub.

use std::rc::Rc;

use consign_core::LeasedDelivery;
use consign_model::{ClaimEnd, DeliveryId, DeliveryState, LeaseId};

use super::world::World;
use crate::harness::{read_content, secs};

pub const MAILBOX: &str = "erp";

impl World {
    pub fn start_applications(self: &Rc<Self>) {
        self.executor.spawn(self.clone().claim_when_announced());
        let held = self.remote.borrow().leases.clone();
        for ((delivery, nonce), end) in held {
            self.count("lease outlasted a crash");
            self.executor.spawn(self.clone().end_lease(LeaseId { delivery, nonce }, end));
        }
    }

    /// It never polls, so work stays unfinished if an announcement is missing.
    async fn claim_when_announced(self: Rc<Self>) {
        loop {
            self.announced.wait().await;
            self.executor.sleep(self.some_time(secs(self.trouble.get()))).await;
            self.executor.spawn(self.clone().claim());
        }
    }

    async fn claim(self: Rc<Self>) {
        let _call = self.model.borrow().calls.clone();
        let (limit, lease) = (self.executor.number(1..5), self.executor.number(10..60));
        for leased in self.cluster.claim(MAILBOX, limit as usize, secs(lease)).await {
            let id = leased.lease.delivery;
            let claims = self.model.borrow().delivery(id).map_or(u32::MAX, |it| it.lease);
            assert!(claims >= leased.delivery().lease, "{id} was handed out before it was durable");
            self.executor.spawn(self.clone().process(leased));
        }
    }

    async fn process(self: Rc<Self>, leased: LeasedDelivery) {
        let _call = self.model.borrow().calls.clone();
        let LeaseId { delivery: id, nonce } = leased.lease;
        let content = &leased.facts.parts[0].content;
        let read = read_content(&self.cluster.node(id.message), content).await;
        let read = read.inspect_err(|it| self.model.borrow().check_moved(id.message, content, it));
        let end = match read {
            Ok(document) if !self.misbehaves() => {
                assert!(document == *self.model.borrow().sent[&id.message].bytes);
                self.keep_unless_known(id, &leased);
                ClaimEnd::Acknowledged
            }
            _ => self.executor.pick(&[ClaimEnd::Released, ClaimEnd::Failed]),
        };
        let dies = self.misbehaves() && self.executor.percent(50);
        if !dies {
            self.remote.borrow_mut().leases.insert((id, nonce), end);
            self.end_lease(leased.lease, end).await;
        }
    }

    /// A careful application drops a key that it has seen.
    fn keep_unless_known(&self, id: DeliveryId, leased: &LeasedDelivery) {
        let remote = &mut *self.remote.borrow_mut();
        if remote.keys.insert((id, leased.delivery().posting().key_number)) {
            self.model.borrow_mut().take_copy(id.message, leased.delivery());
            *remote.copies.entry(id).or_default() += 1;
        }
    }

    async fn end_lease(self: Rc<Self>, lease: LeaseId, end: ClaimEnd) {
        let (_call, id) = (self.model.borrow().calls.clone(), lease.delivery);
        let longest = if self.misbehaves() { secs(100) } else { secs(3) };
        self.executor.sleep(self.some_time(longest)).await;
        let settled = self.cluster.settle(MAILBOX, lease, end).await;
        self.remote.borrow_mut().leases.remove(&(id, lease.nonce));
        if settled.is_err() {
            return self.count("lease refused");
        }
        let stored = self.model.borrow().delivery(id).cloned();
        let is_held = stored.is_some_and(|it| {
            it.state == DeliveryState::Delivering && it.claim().unwrap().nonce == lease.nonce
        });
        assert!(!is_held, "the end of {lease} was answered before it was durable");
        if end == ClaimEnd::Acknowledged {
            assert!(self.model.borrow().course(id).times_delivered > 0, "{id} is not delivered");
            self.count("lease acknowledged");
        }
    }
}
