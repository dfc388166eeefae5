//! What the engine needs to know of the configuration.

use std::ops::Range;
use std::time::Duration;

use consign_model::{Facts, MessageId, QueueKey, SmolStr, Time};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct QueuePolicy {
    /// False while the target is stopped, or it or the partner is not configured.
    pub is_running: bool,
    /// A person has paused its partner, which holds it on purpose.
    pub is_paused: bool,
    pub is_sequential: bool,
    /// Applications claim its deliveries, and no connector attempts them.
    pub is_mailbox: bool,
    /// `None` leaves it to the gate.
    pub concurrency: Option<u32>,
    /// From one delivery's start to the next.
    pub spacing: Option<Duration>,
    pub awaiting_max: Option<u32>,
    pub high_threshold: Option<u32>,
    pub retry: RetryPolicy,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RetryPolicy {
    pub attempts: u32,
    pub interval: Duration,
    pub backoff: f64,
    pub interval_max: Duration,
    pub expiry: Option<Duration>,
}

/// For a request whose asynchronous receipt is overdue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ResendPolicy {
    /// From the partner's answer to the next resend.
    pub after: Duration,
    pub times: u32,
}

impl Default for QueuePolicy {
    fn default() -> QueuePolicy {
        let retry = RetryPolicy {
            attempts: 10,
            interval: Duration::from_secs(30),
            backoff: 2.0,
            interval_max: Duration::from_hours(1),
            expiry: None,
        };
        QueuePolicy {
            is_running: true,
            is_paused: false,
            is_sequential: false,
            is_mailbox: false,
            concurrency: None,
            spacing: None,
            awaiting_max: None,
            high_threshold: None,
            retry,
        }
    }
}

impl QueuePolicy {
    /// Whether a connector may start an attempt.
    pub fn allows_attempts(&self) -> bool {
        self.is_running && !self.is_paused && !self.is_mailbox
    }

    /// Whether an application may claim a delivery.
    pub fn allows_claims(&self) -> bool {
        self.is_running && !self.is_paused && self.is_mailbox
    }

    /// Whether a delivery must be given its place by the gate before it is stored.
    pub fn needs_tickets(&self) -> bool {
        self.is_sequential || self.high_threshold.is_some()
    }

    /// Whether order, a rate or the cap on awaited receipts can hold a delivery.
    pub fn can_hold(&self) -> bool {
        self.is_sequential || self.spacing.is_some() || self.awaiting_max.is_some()
    }

    /// Whether a new delivery may start on a spare credit, before the gate has heard of it.
    pub fn allows_spare_credits(&self) -> bool {
        self.allows_attempts() && !self.can_hold() && !self.needs_tickets()
    }
}

impl RetryPolicy {
    /// The wait after so many attempts, lengthened by up to a tenth as `jitter` runs from 0 to 1.
    pub fn delay(&self, attempts: u32, jitter: f64) -> Duration {
        let factor =
            self.backoff.powf(f64::from(attempts.saturating_sub(1))) * (1.0 + jitter / 10.0);
        let delay = Duration::try_from_secs_f64(self.interval.as_secs_f64() * factor);
        delay.map_or(self.interval_max, |delay| delay.min(self.interval_max))
    }
}

/// Where the routes send a message.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Plan {
    pub targets: Vec<PlannedTarget>,
    pub group: SmolStr,
    pub routes: Vec<SmolStr>,
}

impl Plan {
    pub fn target_of(&self, queue: &QueueKey) -> Option<&PlannedTarget> {
        self.target(queue.target()?)
    }

    pub fn target(&self, name: &str) -> Option<&PlannedTarget> {
        self.targets.iter().find(|target| target.name == name)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PlannedTarget {
    pub name: SmolStr,
    /// Targets of the same plan that must have the message first.
    pub follows: Vec<SmolStr>,
    /// Only routes that ask for certain EDI parties name it.
    pub is_for_edi_parties: bool,
    /// Why it must not get the document, which also holds EDI of other parties.
    pub objection: Option<String>,
}

/// One consistent reading of the configuration and of which services run.
pub trait Rules {
    fn route(&self, facts: &Facts, group: &str) -> Plan;
    fn has_target(&self, target: &str) -> bool;
    /// The partner to whom a target sends this message, if it sends to AS2 partners.
    fn partner(&self, target: &str, facts: &Facts) -> Option<SmolStr>;
    /// For a message that was stored without a receiver: the partner that has its EDI ID now.
    fn partner_by_edi_receiver(&self, _facts: &Facts) -> Option<SmolStr> {
        None
    }

    /// The queue that this message joins at a target.
    fn queue_for(&self, target: &SmolStr, facts: &Facts) -> QueueKey {
        QueueKey::Target { target: target.clone(), partner: self.partner(target, facts) }
    }
    /// The station as which a target sends this message, if it is an AS2 sender.
    fn station(&self, target: &str, facts: &Facts) -> Option<SmolStr>;
    fn queue(&self, queue: &QueueKey) -> QueuePolicy;
    /// When a queue has been paused, oldest first. A pause that is in force ends at `now`.
    fn pauses(&self, queue: &QueueKey, now: Time) -> Vec<Range<Time>>;
    /// Whether this process is the one to attempt a message's delivery in a queue. In a cluster
    /// every node's gate knows all deliveries, and grants only its own.
    fn is_local(&self, _queue: &QueueKey, _message: MessageId) -> bool {
        true
    }
    fn exception_target(&self, target: &str) -> Option<SmolStr>;
    /// A hash of the keys and algorithms with which a target would pack this message now.
    fn profile(&self, target: &str, facts: &Facts) -> u64;
    /// The partner's receipt timeout, and that as it is written in the configuration.
    fn receipt_timeout(&self, partner: &str) -> (Duration, SmolStr);
    fn resend(&self, partner: &str) -> Option<ResendPolicy>;
    fn has_partner(&self, partner: &str) -> bool;
    /// Whether the partner must acknowledge a document of this message.
    fn expects_ack(&self, partner: &str, facts: &Facts) -> bool;
    /// How long after a delivery it may take for that.
    fn ack_within(&self, partner: &str) -> Option<Duration>;
    /// Whether the message is a partner's, and acknowledges others.
    fn holds_partners_acks(&self, facts: &Facts) -> bool;
    fn reminders(&self) -> u32;
    /// The delays of all reminders together: how long a delivery stays unclaimed before it stalls.
    fn stall_after(&self) -> Duration;
    fn retention(&self) -> Duration;
    fn repeat_window(&self) -> Duration;
}
