//! `[targets.*]`: where messages go, and the queue in front of each.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;

use super::connection_test::ConnectionTest;
use super::kind_settings::{AnySettings, KindSettings, Unread};
use crate::read::Setting;
use crate::values::Template;
use crate::{define_formats, formats};

const BACKOFF_MAX: f64 = 1000.0;
/// One a year.
const RATE_MIN: f64 = 1.0 / (365.0 * 86_400.0);

/// Where messages go.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Target {
    #[serde(skip)]
    pub name: SmolStr,
    /// Runs unless a person stops it.
    #[schemars(extend("default" = true))]
    pub enabled: bool,
    /// Sequential delivers each group strictly in order.
    #[schemars(title = "Order", extend("default" = "continuous", "x-group" = "Queue"))]
    pub queue: QueueKind,
    /// In each of its queues. Without it, 16, and more while the other side answers quickly. For a
    /// mailbox, the leases at once: 100,000 without it.
    #[serde(default, with = "formats::Count")]
    #[schemars(title = "Deliveries at once")]
    pub concurrency: Option<u32>,
    /// A number per second, or per period.
    #[serde(default, with = "RatePerPeriod")]
    #[schemars(example = &"600/m")]
    pub rate: Option<Rate>,
    /// Further deliveries stay pending.
    #[serde(default, with = "formats::Count")]
    #[schemars(title = "Most awaiting a receipt")]
    pub max_awaiting_receipt: Option<u32>,
    /// At this depth, sources push back.
    #[serde(default, with = "formats::Count")]
    pub high_threshold: Option<u32>,
    /// When a failed attempt is repeated.
    #[serde(with = "RetryTable")]
    #[schemars(extend("default" = {}, "x-group" = "Retries and errors"))]
    pub retry: Retry,
    /// Where Move hands a message.
    #[serde(default, with = "formats::TargetName")]
    pub exception_target: Option<SmolStr>,
    /// In place of the addresses in Settings.
    #[serde(default, with = "formats::MailRecipients")]
    #[schemars(title = "E-mail errors to")]
    pub notify: Vec<String>,
    /// In a cluster, the only node that runs it. A single hub ignores this.
    #[serde(default, with = "formats::Text")]
    #[schemars(title = "Only on node", extend("x-group" = "Cluster", "x-advanced" = true))]
    pub node: Option<SmolStr>,
    #[serde(skip, default = "unread")]
    pub settings: KindSettings<dyn TargetSettings>,
}

/// The settings of one kind of target, and what the checks and the engine ask of them.
pub trait TargetSettings: AnySettings {
    /// Runs once the keys are read, for defaults and checks that involve several of them.
    fn complete(&mut self, _table: &Setting) {}

    /// Whether it delivers to another system, which can be down.
    fn is_remote(&self) -> bool {
        self.directory().is_none()
    }

    /// Present if it sends to AS2 partners.
    fn as2_overrides(&self) -> Option<As2Overrides<'_>> {
        None
    }

    /// Present if it is a mailbox, from which applications claim: the lease of a claim that names
    /// none.
    fn mailbox_lease(&self) -> Option<Duration> {
        None
    }

    /// The local directory that it writes files to.
    fn directory(&self) -> Option<&Path> {
        None
    }

    /// The folder on a server that it writes files to, as a path that starts with what names the server.
    /// The checks only compare it with others.
    fn remote_folder(&self) -> Option<PathBuf> {
        None
    }

    /// The directory that all nodes of a cluster must share. No node runs it until its connector has
    /// confirmed that there, with `Hub::check_shared_folder`.
    fn shared_directory(&self) -> Option<&Path> {
        None
    }

    /// Whether its connector calls `Hub::report_service_fault`.
    /// If not, the hub drops such reports, since nothing would end them.
    fn reports_faults(&self) -> bool {
        self.directory().is_some()
    }

    /// Present if it connects to a server. The settings may be those of a form that is not saved.
    /// The console offers the test if the type's schema has `"x-connection-test" = true`.
    fn test_connection(&self) -> Option<ConnectionTest> {
        None
    }

    /// How it names the files within its directory. `None` keeps each message's own name.
    fn file_name(&self) -> Option<&Template> {
        None
    }

    /// The stage of a message that it delivers.
    fn stage(&self) -> Stage {
        Stage::Unpacked
    }
}

/// The parties that a target puts in place of a message's own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct As2Overrides<'a> {
    pub station: Option<&'a SmolStr>,
    pub partner: Option<&'a SmolStr>,
}

impl TargetSettings for Unread {}

fn unread() -> KindSettings<dyn TargetSettings> {
    KindSettings::new("", Arc::new(Unread))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum QueueKind {
    Continuous,
    Sequential,
}

/// The forms of a message that a target can deliver.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Unpacked,
    Received,
    Headers,
    Message,
}

impl From<Stage> for consign_model::Stage {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Unpacked => Self::Unpacked,
            Stage::Received => Self::Received,
            Stage::Headers => Self::Headers,
            Stage::Message => Self::Message,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
pub struct Retry {
    /// The first one counts.
    #[serde(with = "formats::Count")]
    #[schemars(extend("default" = 10))]
    pub attempts: u32,
    /// The wait before the first retry.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "First interval", extend("default" = "30s"))]
    pub interval: Duration,
    /// Each wait is this many times the last.
    #[serde(with = "Backoff")]
    #[schemars(title = "Back-off factor", extend("default" = 2.0))]
    pub backoff: f64,
    /// At least the first interval.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Longest interval", extend("default" = "1h"))]
    pub max_interval: Duration,
    /// No retry is scheduled after this long.
    #[serde(default, with = "formats::Duration")]
    pub expiry: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rate {
    /// Finite, and above zero.
    pub per_second: f64,
}

impl Rate {
    /// The time from one delivery's start to the next.
    pub fn interval(self) -> Duration {
        Duration::try_from_secs_f64(self.per_second.recip()).unwrap_or(Duration::MAX)
    }
}

define_formats! {
    /// The format of a target's `stage`.
    pub DeliveredStage: Stage = stage, written as Stage { "default": "unpacked" };
    RetryTable: Retry = retry, written as Retry {};
    pub(super) Backoff: f64 = backoff, written as f64 { "minimum": 1, "maximum": BACKOFF_MAX };
    pub(super) RatePerPeriod: Rate = rate, written as String { "type": ["number", "string"] };
}

fn stage(setting: &Setting) -> Option<Stage> {
    if setting.node.text().is_some_and(|name| name.trim().eq_ignore_ascii_case("receipt")) {
        return setting.refuse(
            "a target cannot deliver the `receipt` stage; use unpacked, received, headers or \
             message, and fetch receipts from the API",
        );
    }
    setting.read()
}

fn retry(table: &Setting) -> Option<Retry> {
    let mut retry: Retry = table.read()?;
    let is_set = |key| table.child(key).is_some() && !table.has_refused(key);
    if retry.interval > retry.max_interval {
        // Where only one of the two is set, the other's default gives way.
        match (is_set("interval"), is_set("max_interval")) {
            (true, true) => table.at("max_interval").error("is shorter than `interval`; raise it"),
            (true, false) => retry.max_interval = retry.interval,
            (false, _) => retry.interval = retry.max_interval,
        }
    }
    Some(retry)
}

fn backoff(setting: &Setting) -> Option<f64> {
    let factor = Some(setting.read()?).filter(|factor| (1.0..=BACKOFF_MAX).contains(factor));
    factor.or_else(|| {
        setting.refuse(format!("is out of range; use 1 (a fixed interval) to {BACKOFF_MAX}"))
    })
}

/// A number per second, or text such as `10/s`, `600/m` or `5/10s`.
fn rate(setting: &Setting) -> Option<Rate> {
    let per_second = match setting.node.text() {
        Some(text) => rate_from_text(&text.to_lowercase()),
        None => Some(setting.read()?),
    };
    let per_second = per_second.filter(|rate| rate.is_finite() && *rate >= RATE_MIN);
    per_second.map(|per_second| Rate { per_second }).or_else(|| {
        setting.refuse("is not a rate above zero; write a number per second, or text such as \"10/s\" or \"600/m\"")
    })
}

fn rate_from_text(text: &str) -> Option<f64> {
    let (count, period) = text.split_once('/').unwrap_or((text, "s"));
    let period = humantime::parse_duration(period.trim())
        .or_else(|_| humantime::parse_duration(&format!("1{}", period.trim())));
    Some(count.trim().parse::<f64>().ok()? / period.ok()?.as_secs_f64())
}
