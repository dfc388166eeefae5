//! The hub's counters at one moment.

use consign_hub::{Hub, Totals};
use consign_model::{Direction, Time};

/// Each upper bound in seconds, with how many observations were at most that.
#[derive(Clone)]
pub(crate) struct Buckets(Vec<(f64, u64)>);

#[derive(Clone)]
pub(crate) struct ActivitySample {
    pub at: Time,
    pub inbound: u64,
    pub outbound: u64,
    pub delivered: u64,
    pub failed: u64,
    pub receipt: Buckets,
    pub delivery: Buckets,
}

impl ActivitySample {
    /// In a cluster the counts are those of all nodes, and the latencies this node's own.
    pub fn take(hub: &Hub) -> ActivitySample {
        let metrics = hub.metrics();
        let Totals { inbound, outbound, delivered, failed } = match hub.cluster() {
            Some(cluster) => cluster.totals(),
            None => Totals {
                inbound: metrics.accepted(Direction::Inbound),
                outbound: metrics.accepted(Direction::Outbound),
                delivered: metrics.delivered.get(),
                failed: metrics.failed.get(),
            },
        };
        ActivitySample {
            at: Time::now(),
            inbound,
            outbound,
            delivered,
            failed,
            receipt: Buckets(metrics.receipt_seconds.cumulative()),
            delivery: Buckets(metrics.delivery_seconds.cumulative()),
        }
    }
}

impl Buckets {
    /// Of what was observed since `earlier`, interpolated within its bucket as Prometheus does.
    pub fn quantile_since(&self, earlier: &Buckets, quantile: f64) -> Option<f64> {
        let pairs = self.0.iter().zip(&earlier.0);
        let mut buckets =
            pairs.map(|((bound, now), (_, then))| (*bound, now.saturating_sub(*then) as f64));
        let rank =
            quantile * buckets.clone().next_back().map(|(_, all)| all).filter(|all| *all > 0.0)?;
        let mut low = 0.0;
        let mut below = 0.0;
        buckets.find_map(|(high, count)| {
            let found = (count >= rank).then(|| match high.is_finite() {
                true => low + (high - low) * (rank - below) / (count - below),
                false => low,
            });
            low = high;
            below = count;
            found
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_counts_only_what_is_new() {
        let buckets =
            |counts: [u64; 3]| Buckets([1.0, 2.0, f64::INFINITY].into_iter().zip(counts).collect());
        let (earlier, later) = (buckets([100, 100, 100]), buckets([102, 108, 110]));
        assert_eq!(later.quantile_since(&earlier, 0.5), Some(1.5));
        assert_eq!(later.quantile_since(&earlier, 0.99), Some(2.0));
        assert_eq!(later.quantile_since(&later, 0.5), None);
    }
}
