//! Throughput, latency and log lines.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::Time;

/// Covers the time since the point before it. Rates are per second, and latencies are in seconds,
/// estimated from the buckets of `/metrics`; they are null if there was nothing to time.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ActivityPoint {
    pub at: Time,
    /// Messages accepted.
    pub inbound: f64,
    pub outbound: f64,
    /// Deliveries completed.
    pub delivered: f64,
    /// Deliveries that failed or will be retried.
    pub failed: f64,
    /// From an AS2 request to its answer.
    pub receipt_p50: Option<f64>,
    pub receipt_p99: Option<f64>,
    /// From a message's arrival to its delivery.
    pub delivery_p50: Option<f64>,
    pub delivery_p99: Option<f64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ActivitySeries {
    /// About 120, oldest first; fewer soon after a start.
    pub points: Vec<ActivityPoint>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LogLine {
    pub at: Time,
    /// `error`, `warn`, `info`, `debug` or `trace`.
    pub level: String,
    /// The part of the hub that wrote it.
    pub target: String,
    pub message: String,
    pub fields: BTreeMap<String, String>,
}
