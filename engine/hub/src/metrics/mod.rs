//! What the shards count and time. Labels come only from the configuration and fixed lists.

mod histogram;
mod transfers;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use prometheus_client::registry::Registry;

use consign_core::{Admission, Intake};
use consign_model::{DeliveryState, Direction, SmolStr};

pub use self::histogram::Histogram;
use self::transfers::Transfers;
pub use self::transfers::{OpenSession, TransferMetrics};
use crate::state::ServiceRole;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
struct Name(SmolStr);

impl prometheus_client::encoding::EncodeLabelValue for Name {
    fn encode(
        &self,
        encoder: &mut prometheus_client::encoding::LabelValueEncoder,
    ) -> std::fmt::Result {
        self.0.as_str().encode(encoder)
    }
}

type Counters<const LABELS: usize> = Family<[(&'static str, Name); LABELS], Counter>;

pub struct Metrics {
    /// Its names start with `consign_`.
    pub registry: Registry,
    /// Seconds from an AS2 request's first byte to its answer.
    pub receipt_seconds: Histogram,
    /// Refusals that were only counted, because strangers sent too many to record.
    pub refusals_not_recorded: Counter,
    pub commit_seconds: Histogram,
    pub delivery_seconds: Histogram,
    pub batch_changes: Histogram,
    pub log_bytes: Counter,
    /// Over all targets: the deliveries that were completed, and the attempts that failed.
    pub delivered: Counter,
    pub failed: Counter,
    intake: Counters<2>,
    deliveries: Counters<2>,
    leases: Counters<2>,
    shard_intake: Counters<1>,
    notices: Counters<2>,
    unsent_alerts: Family<[(&'static str, Name); 1], Gauge>,
    transfers: Transfers,
}

fn add<M: prometheus_client::registry::Metric + Clone>(
    registry: &mut Registry,
    name: &str,
    help: &str,
    metric: M,
) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn intake_labels(direction: Direction, outcome: &'static str) -> [(&'static str, Name); 2] {
    let name = |text| Name(SmolStr::new_static(text));
    [("direction", name(direction.name())), ("outcome", name(outcome))]
}

impl Metrics {
    pub fn count_intake(
        &self,
        direction: Direction,
        intake: Intake,
        admission: &Admission,
        shard: usize,
    ) {
        let outcome = match (admission, intake) {
            (Admission::PushedBack { .. }, _) => "pushed_back",
            (Admission::Repeat { .. }, _) => "repeat",
            (_, Intake::Accept) => "accepted",
            (_, Intake::Refuse) => "refused",
            (_, Intake::Fail) => "failed",
            (_, Intake::UnmatchedReceipt) => "unmatched_receipt",
        };
        self.intake.get_or_create(&intake_labels(direction, outcome)).inc();
        let shard = Name(smol_str::format_smolstr!("{shard}"));
        self.shard_intake.get_or_create(&[("shard", shard)]).inc();
    }

    pub fn accepted(&self, direction: Direction) -> u64 {
        self.intake.get(&intake_labels(direction, "accepted")).map_or(0, |count| count.get())
    }

    /// A delivery has entered this state.
    pub fn count_delivery(&self, target: &SmolStr, state: DeliveryState) {
        match state {
            DeliveryState::Queued | DeliveryState::Delivering => return,
            DeliveryState::Delivered => _ = self.delivered.inc(),
            DeliveryState::Failed | DeliveryState::Retrying => _ = self.failed.inc(),
            DeliveryState::AwaitingReceipt | DeliveryState::Stalled => {}
        }
        let outcome = Name(SmolStr::new_static(state.name()));
        self.deliveries
            .get_or_create(&[("target", Name(target.clone())), ("outcome", outcome)])
            .inc();
    }

    pub(crate) fn count_lease(&self, target: &SmolStr, event: &'static str) {
        let event = Name(SmolStr::new_static(event));
        self.leases.get_or_create(&[("target", Name(target.clone())), ("event", event)]).inc();
    }

    /// One attempt to send a notice by mail or to the webhook.
    pub fn count_notice(&self, channel: &'static str, was_sent: bool) {
        let outcome = if was_sent { "sent" } else { "failed" };
        let labels = [("channel", Name(channel.into())), ("outcome", Name(outcome.into()))];
        self.notices.get_or_create(&labels).inc();
    }

    pub fn set_unsent_alerts(&self, channel: &'static str, count: u64) {
        let count = count.try_into().unwrap_or(i64::MAX);
        self.unsent_alerts.get_or_create(&[("channel", Name(channel.into()))]).set(count);
    }

    /// For a connector to keep, and to count its connections and bytes in.
    pub fn transfers(&self, role: ServiceRole, name: &SmolStr) -> TransferMetrics {
        self.transfers.of(role, name)
    }

    pub(crate) fn new() -> Metrics {
        let mut registry = Registry::with_prefix("consign");
        let seconds = || Histogram::exponential(0.000_25, 2.0, 20);
        let r = &mut registry;
        Metrics {
            delivered: Counter::default(),
            failed: Counter::default(),
            receipt_seconds: add(
                r,
                "receipt_duration_seconds",
                "Time from an AS2 request to its answer",
                seconds(),
            ),
            refusals_not_recorded: add(
                r,
                "refusals_not_recorded",
                "Requests from strangers that were refused and only counted",
                Counter::default(),
            ),
            commit_seconds: add(
                r,
                "commit_duration_seconds",
                "Time to write and sync one batch of the log",
                seconds(),
            ),
            delivery_seconds: add(
                r,
                "delivery_duration_seconds",
                "Time from a message's arrival to a delivery's end as delivered",
                Histogram::exponential(0.001, 3.0, 18),
            ),
            batch_changes: add(
                r,
                "commit_batch_records",
                "Records in one batch of the log",
                Histogram::exponential(1.0, 2.0, 13),
            ),
            log_bytes: add(r, "log_written_bytes", "Bytes written to the log", Counter::default()),
            intake: add(
                r,
                "intake",
                "Messages taken in, by direction and outcome",
                Family::default(),
            ),
            deliveries: add(
                r,
                "deliveries",
                "Ends of delivery attempts and waits, by target and outcome",
                Family::default(),
            ),
            leases: add(
                r,
                "mailbox_leases",
                "Leases that were claimed, released or expired, by mailbox",
                Family::default(),
            ),
            shard_intake: add(
                r,
                "shard_intake",
                "Messages taken in, by the shard that stores them",
                Family::default(),
            ),
            notices: add(
                r,
                "notices",
                "Attempts to send a notice, by channel and outcome",
                Family::default(),
            ),
            unsent_alerts: add(
                r,
                "alerts_unsent",
                "Alerts that wait to go out in a notice, by channel",
                Family::default(),
            ),
            transfers: Transfers::new(r),
            registry,
        }
    }
}
