//! The sums and histograms behind one row of a report.

use std::time::Duration;

use consign_answers::{AckFigures, Figures, TimeFigures, TrafficFigures};
use consign_model::{AckStatus, Status};
use consign_search::{Flow, ReportRow};
use hdrhistogram::Histogram;

/// A histogram then takes 1 KiB for each doubling of its longest time.
const SIGNIFICANT_DIGITS: u8 = 2;

#[derive(Default)]
pub(super) struct Counters {
    /// By flow.
    traffic: [Traffic; 3],
    /// By status.
    acks: [u64; AckStatus::ALL.len()],
    times_to_ack: Times,
}

#[derive(Default)]
struct Traffic {
    /// By status.
    messages: [u64; Status::ALL.len()],
    bytes: u64,
    needing_attention: u64,
    times_to_delivery: Times,
}

/// In milliseconds.
#[derive(Default)]
struct Times {
    /// Made for the first time that is added, since most of a large report's stay empty.
    histogram: Option<Histogram<u64>>,
    sum: u128,
    max: u64,
}

pub(super) fn is_failure(status: Status) -> bool {
    matches!(status, Status::Error | Status::Refused | Status::NotRouted)
}

fn add_each(sums: &mut [u64], others: &[u64]) {
    for (sum, other) in sums.iter_mut().zip(others) {
        *sum += other;
    }
}

impl Counters {
    pub fn add(&mut self, row: &ReportRow) {
        let traffic = &mut self.traffic[row.flow as usize];
        traffic.messages[row.status as usize] += 1;
        traffic.bytes = traffic.bytes.saturating_add(row.size);
        traffic.needing_attention += u64::from(row.needs_attention);
        traffic.times_to_delivery.add(row.time_to_delivery);
        if let Some(ack) = row.ack {
            self.acks[ack as usize] += 1;
        }
        self.times_to_ack.add(row.time_to_ack);
    }

    pub fn merge(&mut self, other: &Counters) {
        for (own, other) in self.traffic.iter_mut().zip(&other.traffic) {
            add_each(&mut own.messages, &other.messages);
            own.bytes = own.bytes.saturating_add(other.bytes);
            own.needing_attention += other.needing_attention;
            own.times_to_delivery.merge(&other.times_to_delivery);
        }
        add_each(&mut self.acks, &other.acks);
        self.times_to_ack.merge(&other.times_to_ack);
    }

    pub fn figures(&self) -> Figures {
        let of = |flow: Flow| self.traffic[flow as usize].figures();
        let acks = |status: AckStatus| self.acks[status as usize];
        Figures {
            inbound: of(Flow::Inbound),
            outbound: of(Flow::Outbound),
            relayed: of(Flow::Relayed),
            acknowledgements: AckFigures {
                pending: acks(AckStatus::Pending),
                overdue: acks(AckStatus::Overdue),
                accepted: acks(AckStatus::Accepted),
                rejected: acks(AckStatus::Rejected),
                time_to_acknowledgement: self.times_to_ack.figures(),
            },
        }
    }
}

impl Traffic {
    fn figures(&self) -> TrafficFigures {
        let count = |status: Status| self.messages[status as usize];
        let messages = self.messages.iter().sum();
        let failures = Status::ALL.iter().copied().filter(|&it| is_failure(it)).map(count).sum();
        TrafficFigures {
            messages,
            bytes: self.bytes,
            delivered: count(Status::Delivered),
            failures,
            errors: count(Status::Error),
            refused: count(Status::Refused),
            not_routed: count(Status::NotRouted),
            under_way: messages - failures - count(Status::Delivered),
            needing_attention: self.needing_attention,
            time_to_delivery: self.times_to_delivery.figures(),
        }
    }
}

impl Times {
    fn histogram(&mut self) -> &mut Histogram<u64> {
        let new = || Histogram::new(SIGNIFICANT_DIGITS).expect("up to 5 digits are allowed");
        self.histogram.get_or_insert_with(new)
    }

    fn add(&mut self, time: Option<Duration>) {
        let Some(time) = time else { return };
        let millis = time.as_millis() as u64;
        // It fails only for a time of millions of years.
        if self.histogram().record(millis).is_ok() {
            self.sum += u128::from(millis);
            self.max = self.max.max(millis);
        }
    }

    fn merge(&mut self, other: &Times) {
        if other.histogram.as_ref().is_some_and(|theirs| self.histogram().add(theirs).is_ok()) {
            self.sum += other.sum;
            self.max = self.max.max(other.max);
        }
    }

    fn figures(&self) -> Option<TimeFigures> {
        let histogram = self.histogram.as_ref().filter(|it| !it.is_empty())?;
        let seconds = |millis: u64| millis as f64 / 1000.0;
        let quantile = |share| seconds(histogram.value_at_quantile(share).min(self.max));
        Some(TimeFigures {
            mean: (self.sum as f64 / histogram.len() as f64).round() / 1000.0,
            median: quantile(0.5),
            p95: quantile(0.95),
            max: seconds(self.max),
        })
    }
}
