//! The hub's counters at one moment, read from the same text that `/metrics` serves.

use consign_log::Time;
use consign_runtime::Hub;

/// Each upper bound in seconds, with how many observations were at most that.
#[derive(Clone, Default)]
pub(super) struct Buckets(Vec<(f64, u64)>);

#[derive(Clone, Default)]
pub(super) struct Sample {
    pub at: Time,
    pub inbound: u64,
    pub outbound: u64,
    pub delivered: u64,
    pub failed: u64,
    pub receipt: Buckets,
    pub delivery: Buckets,
}

impl Sample {
    pub fn take(hub: &Hub) -> Sample {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &hub.metrics().registry);
        let mut sample = Sample { at: consign_runtime::now(), ..Sample::default() };
        for line in text.lines() {
            sample.add(line);
        }
        sample
    }

    fn add(&mut self, line: &str) -> Option<()> {
        let (name, rest) = line.strip_prefix("consign_")?.split_once('{')?;
        let (labels, count) = rest.rsplit_once("} ")?;
        let count: u64 = count.parse().ok()?;
        let last_label = labels.strip_suffix('"')?.rsplit('"').next()?;
        match (name, last_label) {
            ("intake_total", "accepted") if labels.contains("inbound") => self.inbound += count,
            ("intake_total", "accepted") => self.outbound += count,
            ("deliveries_total", "delivered") => self.delivered += count,
            ("deliveries_total", "failed" | "retrying") => self.failed += count,
            ("receipt_duration_seconds_bucket", bound) => {
                self.receipt.0.push((bound.parse().ok()?, count))
            }
            ("delivery_duration_seconds_bucket", bound) => {
                self.delivery.0.push((bound.parse().ok()?, count))
            }
            _ => {}
        }
        Some(())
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
        let (mut low, mut below) = (0.0, 0.0);
        buckets.find_map(|(high, count)| {
            let found = (count >= rank).then(|| match high.is_finite() {
                true => low + (high - low) * (rank - below) / (count - below),
                false => low,
            });
            (low, below) = (high, count);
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
