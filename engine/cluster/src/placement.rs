//! Which node does what. Every node works it out alike, from the list of nodes and their reports.

use std::collections::BTreeSet;
use std::hash::Hasher;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use consign_core::{Plan, QueuePolicy, ResendPolicy, Rules};
use consign_hub::{ActiveConfig, NodeReport, NodeState, ServiceRole};
use consign_model::{Facts, MessageId, QueueKey, SmolStr, Time};
use siphasher::sip::SipHasher13;

use crate::membership::{Membership, StopProgress};

/// A node that takes new work.
#[derive(Clone, PartialEq)]
struct Candidate {
    /// The hash of its name.
    key: u64,
    is_own: bool,
    excluded: Services,
    faulty: Services,
}

type Services = BTreeSet<(ServiceRole, SmolStr)>;

/// The configuration in force, as it applies to this node.
pub(crate) struct Placement {
    pub config: Arc<ActiveConfig>,
    candidates: Vec<Candidate>,
    /// The queues whose lease this node holds.
    pub leased: BTreeSet<QueueKey>,
}

pub(crate) fn hash_of(name: &str) -> u64 {
    let mut hasher = SipHasher13::new();
    hasher.write(name.as_bytes());
    hasher.finish()
}

pub(crate) fn lease_name(queue: &QueueKey) -> String {
    format!("queue:{queue}")
}

/// Order, a rate and a cap hold only where one gate grants everything.
pub(crate) fn needs_lease(policy: &QueuePolicy) -> bool {
    policy.can_hold() || policy.concurrency.is_some()
}

/// Rendezvous hashing: when a node comes or goes, only its own share moves.
fn is_own_choice<'a>(candidates: impl Iterator<Item = &'a Candidate>, work: u64) -> bool {
    let weight = |candidate: &&Candidate| {
        let mut hasher = SipHasher13::new_with_keys(candidate.key, 0);
        hasher.write_u64(work.to_le());
        hasher.finish()
    };
    candidates.max_by_key(weight).is_some_and(|chosen| chosen.is_own)
}

impl Placement {
    pub fn new(config: Arc<ActiveConfig>) -> Placement {
        Placement { config, candidates: Vec::new(), leased: BTreeSet::new() }
    }

    /// Says whether anything differs. `own` is newer than what the others have read of this node.
    pub fn set_nodes(&mut self, membership: &Membership, name: &str, own: &NodeReport) -> bool {
        let candidate = |name: &str, is_own, report: &NodeReport| Candidate {
            key: hash_of(name),
            is_own,
            excluded: report.excluded.clone(),
            faulty: report.faulty.clone(),
        };
        let others = membership.others().filter(|it| it.status.state == NodeState::Running);
        let mut candidates: Vec<_> =
            others.map(|it| candidate(&it.status.name, false, &it.report.services)).collect();
        if membership.stop == StopProgress::Running && !membership.is_session_over {
            candidates.push(candidate(name, true, own));
        }
        std::mem::replace(&mut self.candidates, candidates) != self.candidates
    }

    /// Whether it falls to this node, of all that run.
    pub fn is_own(&self, work: u64) -> bool {
        is_own_choice(self.candidates.iter(), work)
    }

    /// Those that may run a service: the ones without a fault there, if there are any.
    fn able_to_run(
        &self,
        role: ServiceRole,
        name: Option<&SmolStr>,
    ) -> impl Iterator<Item = &Candidate> {
        let service = name.map(|name| (role, name.clone()));
        let is_in = move |listed: &Services| service.as_ref().is_some_and(|it| listed.contains(it));
        let is_able = self.candidates.iter().any(|it| !is_in(&it.excluded) && !is_in(&it.faulty));
        self.candidates
            .iter()
            .filter(move |it| !(is_in(&it.excluded) || is_able && is_in(&it.faulty)))
    }

    pub fn may_poll(&self, source: &SmolStr) -> bool {
        self.able_to_run(ServiceRole::Source, Some(source)).any(|it| it.is_own)
    }

    pub fn is_own_poller(&self, source: &SmolStr) -> bool {
        is_own_choice(self.able_to_run(ServiceRole::Source, Some(source)), hash_of(source))
    }

    fn workers(&self, queue: &QueueKey) -> impl Iterator<Item = &Candidate> {
        self.able_to_run(ServiceRole::Target, queue.target())
    }

    /// Where no node can run the target, one must still notice that its deliveries stall.
    fn is_own_among_workers(&self, queue: &QueueKey, work: u64) -> bool {
        match self.workers(queue).next() {
            Some(_) => is_own_choice(self.workers(queue), work),
            None => self.is_own(work),
        }
    }

    pub fn should_lease(&self, queue: &QueueKey) -> bool {
        needs_lease(&self.config.queue(queue))
            && self.is_own_among_workers(queue, hash_of(&lease_name(queue)))
    }

    /// Whether this node may start an attempt now.
    pub fn may_attempt(&self, queue: &QueueKey) -> bool {
        let policy = self.config.queue(queue);
        policy.allows_attempts()
            && self.workers(queue).any(|it| it.is_own)
            && (!needs_lease(&policy) || self.leased.contains(queue))
    }
}

impl Rules for Placement {
    fn queue(&self, queue: &QueueKey) -> QueuePolicy {
        let policy = self.config.queue(queue);
        QueuePolicy {
            is_running: policy.is_running && self.workers(queue).next().is_some(),
            ..policy
        }
    }

    fn is_local(&self, queue: &QueueKey, message: MessageId) -> bool {
        if !needs_lease(&self.config.queue(queue)) {
            return self.is_own_among_workers(queue, message.hash);
        }
        // A holder that may no longer run the target only waits for its attempts to end.
        self.leased.contains(queue)
            && (self.workers(queue).any(|it| it.is_own) || self.workers(queue).next().is_none())
    }

    fn pauses(&self, queue: &QueueKey, now: Time) -> Vec<Range<Time>> {
        self.config.pauses(queue, now)
    }

    fn route(&self, facts: &Facts, group: &str) -> Plan {
        self.config.route(facts, group)
    }

    fn has_target(&self, target: &str) -> bool {
        self.config.has_target(target)
    }

    fn partner(&self, target: &str, facts: &Facts) -> Option<SmolStr> {
        self.config.partner(target, facts)
    }

    fn partner_by_edi_receiver(&self, facts: &Facts) -> Option<SmolStr> {
        self.config.partner_by_edi_receiver(facts)
    }

    fn station(&self, target: &str, facts: &Facts) -> Option<SmolStr> {
        self.config.station(target, facts)
    }

    fn exception_target(&self, target: &str) -> Option<SmolStr> {
        self.config.exception_target(target)
    }

    fn profile(&self, target: &str, facts: &Facts) -> u64 {
        self.config.profile(target, facts)
    }

    fn receipt_timeout(&self, partner: &str) -> (Duration, SmolStr) {
        self.config.receipt_timeout(partner)
    }

    fn resend(&self, partner: &str) -> Option<ResendPolicy> {
        self.config.resend(partner)
    }

    fn has_partner(&self, partner: &str) -> bool {
        self.config.has_partner(partner)
    }

    fn expects_ack(&self, partner: &str, facts: &Facts) -> bool {
        self.config.expects_ack(partner, facts)
    }

    fn ack_within(&self, partner: &str) -> Option<Duration> {
        self.config.ack_within(partner)
    }

    fn holds_partners_acks(&self, facts: &Facts) -> bool {
        self.config.holds_partners_acks(facts)
    }

    fn reminders(&self) -> u32 {
        self.config.reminders()
    }

    fn stall_after(&self) -> Duration {
        self.config.stall_after()
    }

    fn retention(&self) -> Duration {
        self.config.retention()
    }

    fn repeat_window(&self) -> Duration {
        self.config.repeat_window()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(names: &[&str], work: u64) -> Vec<String> {
        let is_own = |own: &str| {
            let candidate = |name: &&str| Candidate {
                key: hash_of(name),
                is_own: *name == own,
                excluded: Services::new(),
                faulty: Services::new(),
            };
            is_own_choice(names.iter().map(candidate).collect::<Vec<_>>().iter(), work)
        };
        names.iter().filter(|name| is_own(name)).map(ToString::to_string).collect()
    }

    #[test]
    fn all_work_has_one_node_and_only_a_lost_nodes_share_moves() {
        let mut of_c = 0;
        for work in 0..3000 {
            let (before, after) = (owner(&["a", "b", "c"], work), owner(&["b", "a"], work));
            assert_eq!((before.len(), after.len()), (1, 1));
            of_c += usize::from(before == ["c"]);
            assert!(before == ["c"] || before == after);
        }
        assert!((900..1100).contains(&of_c), "{of_c}");
    }
}
