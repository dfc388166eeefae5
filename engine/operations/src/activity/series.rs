//! Taking samples, and turning them into points.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::{ActivityPoint, ActivitySeries, Time};
use serde::Deserialize;
use utoipa::ToSchema;

use super::sample::ActivitySample;
use crate::Operations;
use crate::error::Error;

const POINTS_MAX: usize = 120;
const TICK: Duration = Duration::from_secs(5);
/// For each window, the ticks from one point to the next.
const TICKS_PER_POINT: [u64; 3] = [1, 6, 144];

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
pub enum Window {
    #[default]
    #[serde(rename = "10m")]
    Minutes,
    #[serde(rename = "1h")]
    Hour,
    #[serde(rename = "24h")]
    Day,
}

/// Runs until its runtime is shut down.
pub(crate) async fn keep_sampling(ops: Arc<Operations>) {
    for tick in 0.. {
        let sample = ActivitySample::take(&ops.hub);
        for (samples, every) in ops.activity.windows().iter_mut().zip(TICKS_PER_POINT) {
            if tick % every == 0 {
                samples.drain(..samples.len().saturating_sub(POINTS_MAX));
                samples.push_back(sample.clone());
            }
        }
        tokio::time::sleep(TICK).await;
    }
}

fn point((start, end): (&ActivitySample, &ActivitySample)) -> ActivityPoint {
    let seconds = end.at.since(start.at).max(TICK).as_secs_f64();
    let rate = |count: fn(&ActivitySample) -> u64| {
        count(end).saturating_sub(count(start)) as f64 / seconds
    };
    ActivityPoint {
        at: Time(end.at),
        inbound: rate(|it| it.inbound),
        outbound: rate(|it| it.outbound),
        delivered: rate(|it| it.delivered),
        failed: rate(|it| it.failed),
        receipt_p50: end.receipt.quantile_since(&start.receipt, 0.5),
        receipt_p99: end.receipt.quantile_since(&start.receipt, 0.99),
        delivery_p50: end.delivery.quantile_since(&start.delivery, 0.5),
        delivery_p99: end.delivery.quantile_since(&start.delivery, 0.99),
    }
}

/// Throughput and latency over a recent time.
pub async fn get_activity(ops: &Arc<Operations>, window: Window) -> Result<ActivitySeries, Error> {
    let windows = ops.activity.windows();
    let samples = &windows[window as usize];
    // A long window is sampled rarely, so its last point ends at the newest sample of the shortest.
    let latest =
        windows[0].back().filter(|latest| samples.back().is_some_and(|last| last.at < latest.at));
    let ends = samples.iter().skip(1).chain(latest);
    Ok(ActivitySeries { points: samples.iter().zip(ends).map(point).collect() })
}
