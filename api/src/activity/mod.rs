//! Recent throughput and latency, for charts. It is kept in memory, so it starts with the hub.

mod sample;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use self::sample::Sample;
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::problem::Problem;
use crate::values::Time;

const POINTS_MAX: usize = 120;
const TICK: Duration = Duration::from_secs(5);
/// For each window, the ticks from one point to the next.
const TICKS_PER_POINT: [u64; 3] = [1, 6, 144];

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
enum Window {
    #[default]
    #[serde(rename = "10m")]
    Minutes,
    #[serde(rename = "1h")]
    Hour,
    #[serde(rename = "24h")]
    Day,
}

/// Samples for each window, oldest first.
#[derive(Default)]
pub(crate) struct Activity(Mutex<[VecDeque<Sample>; 3]>);

impl Activity {
    fn windows(&self) -> MutexGuard<'_, [VecDeque<Sample>; 3]> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs for as long as the API does.
pub(crate) async fn follow(app: Arc<App>) {
    for tick in 0.. {
        let sample = Sample::take(&app.hub);
        for (samples, every) in app.activity.windows().iter_mut().zip(TICKS_PER_POINT) {
            if tick % every == 0 {
                samples.drain(..samples.len().saturating_sub(POINTS_MAX));
                samples.push_back(sample.clone());
            }
        }
        tokio::time::sleep(TICK).await;
    }
}

/// Covers the time since the point before it. Rates are per second, and latencies are in seconds,
/// estimated from the buckets of `/metrics`; they are null if there was nothing to time.
#[derive(Serialize, ToSchema)]
pub(crate) struct ActivityPoint {
    at: Time,
    /// Messages accepted.
    inbound: f64,
    outbound: f64,
    /// Deliveries completed.
    delivered: f64,
    /// Deliveries that failed or will be retried.
    failed: f64,
    /// From an AS2 request to its answer.
    receipt_p50: Option<f64>,
    receipt_p99: Option<f64>,
    /// From a message's arrival to its delivery.
    delivery_p50: Option<f64>,
    delivery_p99: Option<f64>,
}

fn point((start, end): (&Sample, &Sample)) -> ActivityPoint {
    let seconds = end.at.since(start.at).max(TICK).as_secs_f64();
    let rate = |count: fn(&Sample) -> u64| count(end).saturating_sub(count(start)) as f64 / seconds;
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

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Span {
    /// `10m` if left out.
    #[param(inline)]
    window: Option<Window>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ActivitySeries {
    /// About 120, oldest first; fewer soon after a start.
    points: Vec<ActivityPoint>,
}

/// Throughput and latency over a recent time.
#[utoipa::path(get, path = "/activity", params(Span),
    responses((status = 200, description = "The series", body = ActivitySeries)))]
pub(crate) async fn get_activity(
    State(app): Shared,
    arguments: Arguments,
) -> Result<Json<ActivitySeries>, Problem> {
    let window = arguments.finish::<Span>()?.window.unwrap_or_default();
    let windows = app.activity.windows();
    let samples = &windows[window as usize];
    // A long window's last point is the part of a step that has passed.
    let latest =
        windows[0].back().filter(|latest| samples.back().is_some_and(|last| last.at < latest.at));
    let ends = samples.iter().skip(1).chain(latest);
    Ok(Json(ActivitySeries { points: samples.iter().zip(ends).map(point).collect() }))
}
