//! The configuration and the services' switches, as the engine's rules.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use consign_config::{As2Sender, Config, QueueKind, Target, TargetKind};
use consign_core::{Plan, QueueKey, QueuePolicy, RetryPolicy, Rules};
use consign_log::{Facts, SmolStr};

use crate::switches::Switches;
use crate::{Held, Holds, ServiceRole};

/// A partner that misses its receipt sends the message again, so we try often and for a day.
const RECEIPT_RETRY: RetryPolicy = RetryPolicy {
    attempts: 160,
    interval: Duration::from_secs(1),
    backoff: 2.0,
    interval_max: Duration::from_mins(10),
    expiry: None,
};

/// Replaced whole, so that one decision sees one configuration.
#[derive(Clone)]
pub(crate) struct View {
    pub config: Arc<Config>,
    pub switches: Switches,
    /// `None` unless a restore holds something.
    pub holds: Option<Holds>,
    pub is_draining: bool,
}

impl View {
    pub fn should_run(&self, name: &str, is_enabled: bool) -> bool {
        self.is_switched_on(ServiceRole::Source, name, is_enabled) && !self.is_source_held(name)
    }

    pub fn should_target_run(&self, target: &Target) -> bool {
        self.is_switched_on(ServiceRole::Target, &target.name, target.enabled)
            && !self.is_target_held(&target.name)
    }

    fn is_switched_on(&self, role: ServiceRole, name: &str, is_enabled: bool) -> bool {
        !self.is_draining && self.switches.get(role, name).unwrap_or(is_enabled)
    }

    fn sender(&self, target: &str) -> Option<&As2Sender> {
        match &self.config.targets.get(target)?.kind {
            TargetKind::As2Sender(sender) => Some(sender),
            _ => None,
        }
    }
}

/// The names of the station as which, and of the partner to which, a sender sends a message.
pub fn sender_parties<'a>(sender: &'a As2Sender, facts: &'a Facts) -> (&'a SmolStr, &'a SmolStr) {
    (sender.station.as_ref().unwrap_or(&facts.from), sender.partner.as_ref().unwrap_or(&facts.to))
}

impl Rules for View {
    fn route(&self, facts: &Facts, group: &str) -> Plan {
        crate::routing::plan(&self.config, facts, group)
    }

    fn has_target(&self, target: &str) -> bool {
        self.config.targets.contains_key(target)
    }

    fn partner(&self, target: &str, facts: &Facts) -> SmolStr {
        let name = self.sender(target).map(|sender| sender_parties(sender, facts).1);
        name.filter(|&name| self.config.partners.contains_key(name)).cloned().unwrap_or_default()
    }

    fn station(&self, target: &str, facts: &Facts) -> Option<SmolStr> {
        self.sender(target).map(|sender| sender_parties(sender, facts).0.clone())
    }

    fn queue(&self, queue: &QueueKey) -> QueuePolicy {
        if queue.target.is_empty() {
            return QueuePolicy {
                is_running: !self.is_draining && !self.is_held(|| Held::Receipts),
                retry: RECEIPT_RETRY,
                ..QueuePolicy::default()
            };
        }
        let Some(target) = self.config.targets.get(&queue.target) else {
            return QueuePolicy { is_running: false, ..QueuePolicy::default() };
        };
        let has_partner =
            queue.partner.is_empty() || self.config.partners.contains_key(&queue.partner);
        QueuePolicy {
            is_running: has_partner && self.should_target_run(target),
            is_sequential: target.queue == QueueKind::Sequential,
            concurrency: target.concurrency,
            spacing: target.rate.map(|rate| rate.interval()),
            awaiting_max: target.max_awaiting_receipt,
            high_threshold: target.high_threshold,
            retry: RetryPolicy {
                attempts: target.retry.attempts,
                interval: target.retry.interval,
                backoff: target.retry.backoff,
                interval_max: target.retry.max_interval,
                expiry: target.retry.expiry,
            },
        }
    }

    fn exception_target(&self, target: &str) -> Option<SmolStr> {
        self.config.targets.get(target)?.exception_target.clone()
    }

    /// Stored with each request, so it hashes names and bytes, never a type's own `Hash`.
    fn profile(&self, target: &str, facts: &Facts) -> u64 {
        let Some((station, partner)) =
            self.sender(target).map(|sender| sender_parties(sender, facts))
        else {
            return 0;
        };
        let (Some(station), Some(partner)) =
            (self.config.stations.get(station), self.config.partners.get(partner))
        else {
            return 0;
        };
        let now = crate::now().timestamp();
        let signer = partner.sign.and(station.signing_key(now)).map(|key| key.certificate());
        let recipient = partner.encrypt.and(partner.encryption_certificate(now).ok());
        let receipt_url =
            self.config.receipt_url().filter(|_| partner.receipt == consign_config::Receipt::Async);
        let numbers = [
            partner.compress as u8,
            partner.transfer_encoding as u8,
            partner.receipt as u8,
            partner.signed_receipt.into(),
        ];
        let texts = [
            station.as2_id.as_str(),
            partner.as2_id.as_str(),
            partner.sign.map_or("", |digest| digest.name()),
            partner.encrypt.map_or("", |cipher| cipher.name()),
            partner.signature_scheme.name(),
            partner.key_transport.name(),
            partner.gcm_wrapping.name(),
            receipt_url.as_ref().map_or("", |url| url.as_str()),
        ];
        let fingerprints =
            [signer, recipient].map(|it| it.map_or(&[][..], |it| &it.fingerprint()[..]));
        let mut hasher = siphasher::sip::SipHasher13::new();
        for bytes in texts.map(str::as_bytes).into_iter().chain(fingerprints).chain([&numbers[..]])
        {
            hasher.write(bytes);
            0_u8.hash(&mut hasher);
        }
        hasher.finish()
    }

    fn receipt_timeout(&self, partner: &str) -> (Duration, SmolStr) {
        match self.config.partners.get(partner) {
            Some(partner) => {
                (partner.receipt_timeout.duration, partner.receipt_timeout.text.clone())
            }
            None => (Duration::from_hours(24), SmolStr::new_static("24h")),
        }
    }

    fn reminders(&self) -> u32 {
        self.config.settings.reminders
    }

    fn reminder_delay(&self, given: u32) -> Duration {
        let delays = &self.config.settings.reminder_delays;
        delays.get(given as usize).or(delays.last()).copied().unwrap_or_default()
    }

    fn retention(&self) -> Duration {
        self.config.settings.retention
    }

    fn repeat_window(&self) -> Duration {
        self.config.settings.repeat_window
    }
}
