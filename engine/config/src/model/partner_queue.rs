//! A partner's `retry`, `rate` and `concurrency`, which take the place of an AS2 sender's.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::partner::Partner;
use super::target::{Backoff, Rate, Retry, Target};
use crate::read::Setting;
use crate::{define_formats, formats};

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
pub struct PartnerRetry {
    /// The first one counts.
    #[serde(default, with = "formats::Count")]
    pub attempts: Option<u32>,
    /// The wait before the first retry.
    #[serde(default, with = "formats::Duration")]
    #[schemars(title = "First interval")]
    pub interval: Option<Duration>,
    /// Each wait is this many times the last.
    #[serde(default, with = "Backoff")]
    #[schemars(title = "Back-off factor")]
    pub backoff: Option<f64>,
    /// At least the first interval.
    #[serde(default, with = "formats::Duration")]
    #[schemars(title = "Longest interval")]
    pub max_interval: Option<Duration>,
    /// No retry is scheduled after this long.
    #[serde(default, with = "formats::Duration")]
    pub expiry: Option<Duration>,
}

define_formats! {
    pub(super) PartnerRetryTable: PartnerRetry = retry, written as PartnerRetry {};
}

fn retry(table: &Setting) -> Option<PartnerRetry> {
    let retry: PartnerRetry = table.read()?;
    if retry.interval.zip(retry.max_interval).is_some_and(|(first, longest)| first > longest) {
        table.at("max_interval").error("is shorter than `interval`; raise it");
    }
    Some(retry)
}

impl PartnerRetry {
    /// Where the two intervals then contradict each other, the sender's gives way.
    fn over(self, sender: Retry) -> Retry {
        let longest = self.max_interval.unwrap_or(Duration::MAX);
        let interval = self.interval.unwrap_or(sender.interval.min(longest));
        Retry {
            attempts: self.attempts.unwrap_or(sender.attempts),
            interval,
            backoff: self.backoff.unwrap_or(sender.backoff),
            max_interval: self.max_interval.unwrap_or(sender.max_interval.max(interval)),
            expiry: self.expiry.or(sender.expiry),
        }
    }
}

/// What is in force for one queue.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct QueueSettings {
    pub concurrency: Option<u32>,
    pub rate: Option<Rate>,
    pub retry: Retry,
}

impl Target {
    /// `partner` is the one whose queue it is, if the target is an AS2 sender.
    pub fn queue_settings(&self, partner: Option<&Partner>) -> QueueSettings {
        QueueSettings {
            concurrency: partner.and_then(|partner| partner.concurrency).or(self.concurrency),
            rate: partner.and_then(|partner| partner.rate).or(self.rate),
            retry: partner.map_or(self.retry, |partner| partner.retry.over(self.retry)),
        }
    }
}
