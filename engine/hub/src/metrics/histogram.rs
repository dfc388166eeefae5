//! A Prometheus histogram that the hub can also read, for the console's charts. It takes no lock.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use prometheus_client::encoding::{EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;

#[derive(Debug, Clone)]
pub struct Histogram(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    /// Each upper bound, with the observations above the bound before it.
    buckets: Vec<(f64, AtomicU64)>,
    /// The bits of an `f64`.
    sum: AtomicU64,
}

impl Histogram {
    /// Its bounds start at `first` and grow by `factor`. One more bucket takes all that is larger.
    pub(super) fn exponential(first: f64, factor: f64, count: i32) -> Histogram {
        // The encoder shows this last bound as `+Inf`.
        let bounds = (0..count).map(|step| first * factor.powi(step)).chain([f64::MAX]);
        let buckets = bounds.map(|bound| (bound, AtomicU64::new(0))).collect();
        Histogram(Arc::new(Inner { buckets, sum: AtomicU64::new(0) }))
    }

    pub fn observe(&self, value: f64) {
        if let Some((_, count)) = self.0.buckets.iter().find(|(bound, _)| value <= *bound) {
            count.fetch_add(1, Relaxed);
            self.0.sum.update(Relaxed, Relaxed, |sum| (f64::from_bits(sum) + value).to_bits());
        }
    }

    /// Each upper bound, with how many observations were at most that. The last bound is infinite.
    pub fn cumulative(&self) -> Vec<(f64, u64)> {
        let mut total = 0;
        let add = |(bound, count): (f64, u64)| {
            total += count;
            (if bound == f64::MAX { f64::INFINITY } else { bound }, total)
        };
        self.counts().map(add).collect()
    }

    fn counts(&self) -> impl Iterator<Item = (f64, u64)> {
        self.0.buckets.iter().map(|(bound, count)| (*bound, count.load(Relaxed)))
    }
}

impl EncodeMetric for Histogram {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        let buckets: Vec<_> = self.counts().collect();
        let count = buckets.iter().map(|(_, count)| count).sum();
        let sum = f64::from_bits(self.0.sum.load(Relaxed));
        encoder.encode_histogram::<NoLabelSet>(sum, count, &buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Histogram
    }
}
