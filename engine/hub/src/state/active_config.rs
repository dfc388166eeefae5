//! The configuration in force with the services' switches and holds, as the engine's rules.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use consign_config::{As2Overrides, Config, QueueKind, QueueSettings, Source, Target};
use consign_core::{Plan, QueuePolicy, ResendPolicy, RetryPolicy, Rules};
use consign_model::{Facts, QueueKey, SmolStr, Time};

use super::holds::{Hold, Holds};
use super::pauses::Pause;
use super::switches::{ServiceRole, Switches};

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
pub struct ActiveConfig {
    pub config: Arc<Config>,
    pub(crate) switches: Switches,
    /// `None` unless a restore holds something.
    pub(crate) holds: Option<Holds>,
    pub(crate) is_draining: bool,
}

impl ActiveConfig {
    pub fn should_source_run(&self, source: &Source) -> bool {
        self.is_switched_on(ServiceRole::Source, &source.name, source.enabled)
            && !self.is_source_held(&source.name)
    }

    /// Whether a restore still holds anything.
    pub fn has_holds(&self) -> bool {
        self.holds.is_some()
    }

    /// It takes a closure, so that a hub without holds allocates no name.
    pub(crate) fn is_held(&self, what: impl FnOnce() -> Hold) -> bool {
        self.holds.as_ref().is_some_and(|holds| !holds.released.contains(&what()))
    }

    pub(crate) fn is_target_held(&self, name: &str) -> bool {
        self.is_held(|| Hold::Target(name.into()))
    }

    pub(crate) fn is_source_held(&self, name: &str) -> bool {
        let source = self.config.sources.get(name);
        source.is_some_and(|source| !source.settings.listens())
            && self.is_held(|| Hold::Poller(name.into()))
    }

    pub(crate) fn held(&self) -> Vec<Hold> {
        Hold::all(&self.config).filter(|held| self.is_held(|| held.clone())).collect()
    }

    pub fn should_target_run(&self, target: &Target) -> bool {
        self.is_switched_on(ServiceRole::Target, &target.name, target.enabled)
            && !self.is_target_held(&target.name)
    }

    fn is_switched_on(&self, role: ServiceRole, name: &str, is_enabled: bool) -> bool {
        !self.is_draining && self.switches.get(role, name).unwrap_or(is_enabled)
    }

    /// By the partner's name. A pause outlasts its partner's removal, so that putting the partner
    /// back sends nothing that a person has held.
    pub fn paused_partners(&self) -> &BTreeMap<String, Pause> {
        &self.switches.pauses.in_force
    }

    /// The pause that holds a queue. The receipts that we owe are never held.
    pub fn pause_of(&self, queue: &QueueKey) -> Option<&Pause> {
        let partner = queue.target().and(queue.partner())?;
        let pause = self.paused_partners().get(partner.as_str())?;
        self.config.partners.contains_key(partner).then_some(pause)
    }

    fn sender(&self, target: &str) -> Option<As2Overrides<'_>> {
        self.config.targets.get(target)?.settings.as2_overrides()
    }
}

/// The names of the station as which, and of the partner to which, a sender sends a message.
pub fn sender_parties<'a>(
    sender: As2Overrides<'a>,
    facts: &'a Facts,
) -> (&'a SmolStr, &'a SmolStr) {
    (sender.station.unwrap_or(&facts.from), sender.partner.unwrap_or(&facts.to))
}

impl Rules for ActiveConfig {
    fn route(&self, facts: &Facts, group: &str) -> Plan {
        crate::routing::plan(&self.config, facts, group)
    }

    fn has_target(&self, target: &str) -> bool {
        self.config.targets.contains_key(target)
    }

    fn partner(&self, target: &str, facts: &Facts) -> Option<SmolStr> {
        let name = self.sender(target).map(|sender| sender_parties(sender, facts).1);
        name.filter(|&name| self.config.partners.contains_key(name)).cloned()
    }

    fn partner_by_edi_receiver(&self, facts: &Facts) -> Option<SmolStr> {
        crate::split::partner_by_edi_receiver(&self.config, facts)
    }

    fn station(&self, target: &str, facts: &Facts) -> Option<SmolStr> {
        self.sender(target).map(|sender| sender_parties(sender, facts).0.clone())
    }

    fn queue(&self, queue: &QueueKey) -> QueuePolicy {
        let QueueKey::Target { target, partner } = queue else {
            return QueuePolicy {
                is_running: !self.is_draining && !self.is_held(|| Hold::Receipts),
                retry: RECEIPT_RETRY,
                ..QueuePolicy::default()
            };
        };
        let Some(target) = self.config.targets.get(target) else {
            return QueuePolicy { is_running: false, ..QueuePolicy::default() };
        };
        let profile = partner.as_ref().and_then(|name| self.config.partners.get(name));
        let has_partner = partner.is_none() || profile.is_some();
        let QueueSettings { concurrency, rate, retry } =
            target.queue_settings(profile.map(Arc::as_ref));
        QueuePolicy {
            is_running: has_partner && self.should_target_run(target),
            is_paused: self.pause_of(queue).is_some(),
            is_sequential: target.queue == QueueKind::Sequential,
            is_mailbox: target.settings.mailbox_lease().is_some(),
            concurrency,
            spacing: rate.map(|rate| rate.interval()),
            awaiting_max: target.max_awaiting_receipt,
            high_threshold: target.high_threshold,
            retry: RetryPolicy {
                attempts: retry.attempts,
                interval: retry.interval,
                backoff: retry.backoff,
                interval_max: retry.max_interval,
                expiry: retry.expiry,
            },
        }
    }

    fn pauses(&self, queue: &QueueKey, now: Time) -> Vec<Range<Time>> {
        let partner = queue.target().and(queue.partner());
        partner.map(|partner| self.switches.pauses.periods(partner, now)).unwrap_or_default()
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
        let now = Time::now().timestamp();
        let signer = partner.sign.and(station.signing_key_for(partner, now));
        let signer = signer.map(|key| key.certificate());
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
        // The default adds nothing, so that requests stored in format 1 keep their hash.
        if partner.digest_names == consign_config::DigestNames::Rfc3851 {
            hasher.write(b"rfc3851");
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

    fn resend(&self, partner: &str) -> Option<ResendPolicy> {
        let resend = self.config.partners.get(partner)?.resend.as_ref()?;
        Some(ResendPolicy { after: resend.after, times: resend.times })
    }

    fn has_partner(&self, partner: &str) -> bool {
        self.config.partners.contains_key(partner)
    }

    fn expects_ack(&self, partner: &str, facts: &Facts) -> bool {
        crate::acks::expects_ack(&self.config, partner, facts)
    }

    fn ack_within(&self, partner: &str) -> Option<Duration> {
        Some(crate::acks::expectation(&self.config, partner)?.within)
    }

    fn holds_partners_acks(&self, facts: &Facts) -> bool {
        crate::acks::holds_partners_acks(facts)
    }

    fn reminders(&self) -> u32 {
        self.config.settings.reminders
    }

    fn stall_after(&self) -> Duration {
        let (count, delays) = (self.reminders(), &self.config.settings.reminder_delays);
        let repeats = count.saturating_sub(delays.len() as u32);
        let repeated = delays.last().copied().unwrap_or_default().saturating_mul(repeats);
        delays.iter().take(count as usize).fold(repeated, |sum, delay| sum.saturating_add(*delay))
    }

    fn retention(&self) -> Duration {
        self.config.settings.retention
    }

    fn repeat_window(&self) -> Duration {
        self.config.settings.repeat_window
    }
}
