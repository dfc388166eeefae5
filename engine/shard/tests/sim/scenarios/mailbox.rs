//! A mailbox: what may be claimed when, and how leases end.

use consign_core::{Pickup, Selector};
use consign_model::{ClaimEnd, DeliveryState, LeaseId, Resume};

use super::*;
use crate::harness::secs;

const LEASE: Duration = secs(100);

impl Hub {
    fn with_mailbox(configure: impl FnOnce(&mut consign_core::QueuePolicy)) -> Hub {
        Hub::new(|config| {
            config.target("erp").is_mailbox = true;
            configure(config.target("erp"));
        })
    }

    fn claim(&self, limit: usize) -> Vec<LeaseId> {
        let cluster = self.cluster.clone();
        let claimed = self.call(async move { cluster.claim("erp", limit, LEASE).await });
        claimed.iter().map(|leased| leased.lease).collect()
    }

    #[track_caller]
    fn claim_only(&self, id: MessageId) -> LeaseId {
        let [lease] = self.claim(100).try_into().expect("exactly one lease");
        assert_eq!(lease.delivery.message, id);
        lease
    }

    fn end_lease(&self, lease: LeaseId, end: ClaimEnd) -> Result<(), Rejection> {
        let cluster = self.cluster.clone();
        self.call(async move { cluster.settle("erp", lease, end).await })
    }

    fn announcements(&self) -> usize {
        self.started.1.take().len()
    }
}

#[test]
fn an_unclaimed_delivery_uses_no_attempts_stalls_and_can_still_be_claimed() {
    let hub = Hub::with_mailbox(|_| ());
    let id = hub.send("erp");
    assert_eq!((hub.wait_reason(id, 0), hub.announcements()), (Some(WaitReason::Claim), 1));
    hub.run(DAY);
    assert_eq!((hub.status(id), hub.delivery(id, 0).attempts), (Status::Stalled, 0));
    assert!(hub.attempts().is_empty());
    assert_eq!(hub.said(id, "no application has claimed it").len(), 1);
    let lease = hub.claim_only(id);
    assert_eq!((hub.delivery(id, 0).state, hub.alerts(id)), (DeliveryState::Delivering, vec![]));
    hub.end_lease(lease, ClaimEnd::Acknowledged).unwrap();
    assert_eq!(hub.status(id), Status::Delivered);
}

#[test]
fn a_lease_holds_its_place_in_the_concurrency_across_a_restart_until_its_deadline() {
    let hub = Hub::with_mailbox(|policy| policy.concurrency = Some(1));
    let (first, second) = (hub.send("erp"), hub.send("erp"));
    let lease = hub.claim_only(first);
    hub.restart_after(LEASE - MILLISECOND);
    assert_eq!((hub.claim(9), hub.wait_reason(second, 0)), (vec![], Some(WaitReason::Concurrency)));
    hub.run(MILLISECOND);
    let next = hub.claim_only(first);
    assert_eq!(hub.end_lease(lease, ClaimEnd::Acknowledged), Err(Rejection::LeaseExpired));
    hub.restart_after(secs(1));
    hub.end_lease(next, ClaimEnd::Acknowledged).unwrap();
    hub.restart_after(DAY);
    hub.end_lease(next, ClaimEnd::Acknowledged).unwrap();
    hub.claim_only(second);
}

#[test]
fn a_delivery_is_picked_by_name_unless_it_is_leased_waits_or_has_ended() {
    let hub = Hub::with_mailbox(|_| ());
    let pick = |id, target: &str, is_done: bool| {
        let progress = (!is_done).then(|| Resume { kind: "test".into(), bytes: vec![1] });
        let pickup = Pickup { target: target.into(), delivery: 0, progress, what: "taken".into() };
        hub.act(id, Action::PickUp(Box::new(pickup)))
    };
    let (leased, other, picked) = (hub.send("erp"), hub.send("erp"), hub.send("erp"));
    let waiter = hub.send_with("erp", |it| it.after = Some(picked));
    assert_eq!(hub.claim(1)[0].delivery.message, leased);
    for (id, target) in [(leased, "erp"), (waiter, "erp"), (picked, "files")] {
        assert!(pick(id, target, true).is_err());
    }
    pick(picked, "erp", false).unwrap();
    hub.restart_after(secs(1));
    let fetched = hub.delivery(picked, 0);
    assert!(fetched.state == DeliveryState::Queued && fetched.other_side_may_have_it());
    pick(picked, "erp", true).unwrap();
    assert!(pick(picked, "erp", true).is_err());
    assert_eq!((hub.status(picked), hub.delivery(picked, 0).attempts), (Status::Delivered, 1));
    let rest = Vec::from_iter(hub.claim(9).iter().map(|lease| lease.delivery.message));
    assert_eq!(rest, [other, waiter]);
}

#[test]
fn expiries_back_off_up_to_the_lease_use_up_the_attempts_and_never_hold_the_queue() {
    let hub = Hub::with_mailbox(|policy| policy.retry.attempts = 5);
    let ids: Vec<_> = (0..40).map(|_| hub.send("erp")).collect();
    for longest_wait in [0, 33, 66, 100] {
        assert_eq!(hub.claim(100).len(), 40);
        hub.run(LEASE + secs(longest_wait) * 9 / 10);
        assert_eq!(hub.status(ids[0]) == Status::Retrying, longest_wait > 0);
        hub.run(secs(longest_wait) / 10);
    }
    assert_eq!(hub.claim(100).len(), 40);
    hub.run(LEASE);
    assert!(ids.iter().all(|&id| hub.status(id) == Status::Error));
    hub.claim_only(hub.send("erp"));
}

#[test]
fn a_sequential_group_has_one_lease_at_a_time_and_a_failed_head_holds_it() {
    let hub = Hub::with_mailbox(|policy| policy.is_sequential = true);
    let (first, second) = (hub.send("erp"), hub.send("erp"));
    hub.end_lease(hub.claim_only(first), ClaimEnd::Released).unwrap();
    hub.end_lease(hub.claim_only(first), ClaimEnd::Failed).unwrap();
    hub.claim_only(hub.send_with("erp", |it| it.group = Some("other".into())));
    hub.announcements();
    hub.act(first, Action::Discard(Selector::All)).unwrap();
    assert_eq!(hub.announcements(), 1);
    hub.claim_only(second);
}

#[test]
fn after_then_a_rate_and_a_stop_hold_claims_back() {
    let hub = Hub::with_mailbox(|policy| policy.spacing = Some(secs(10)));
    let first = hub.send("erp>files");
    let waiter = hub.send_with("erp", |it| it.after = Some(first));
    let third = hub.send("erp");
    let lease = hub.claim_only(first);
    hub.announcements();
    hub.run(secs(10) - MILLISECOND);
    assert_eq!((hub.announcements(), hub.claim(9)), (0, vec![]));
    hub.run(MILLISECOND);
    assert_eq!(hub.announcements(), 1);
    hub.claim_only(third);

    assert_eq!(hub.deliver_all(), []);
    hub.configure(|config| config.target("erp").is_running = false);
    hub.end_lease(lease, ClaimEnd::Acknowledged).unwrap();
    assert_eq!(hub.deliver_all(), [first]);
    hub.run(secs(10));
    assert_eq!(hub.claim(9), []);
    hub.configure(|config| config.target("erp").is_running = true);
    hub.claim_only(waiter);
}

#[test]
fn a_queue_that_was_down_serves_its_backlog_once_it_is_a_mailbox() {
    let hub = Hub::with_mailbox(|policy| policy.is_mailbox = false);
    (0..6).for_each(|_| _ = hub.send("erp"));
    hub.serve(Duration::ZERO, |_| TRANSIENT);
    let held = hub.send("erp");
    assert_eq!(hub.wait_reason(held, 0), Some(WaitReason::PartnerDown));
    hub.configure(|config| config.target("erp").is_mailbox = true);
    assert_eq!(hub.wait_reason(held, 0), Some(WaitReason::Claim));
    hub.run(secs(60));
    assert_eq!((hub.attempts().len(), hub.claim(100).len()), (0, 7));
}
