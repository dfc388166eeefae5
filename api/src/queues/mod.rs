//! The queues and their depths.

pub(crate) mod snapshot;

use axum::Json;
use axum::extract::State;
use consign_config::{Config, QueueKind};
use consign_log::SmolStr;
use consign_runtime::{Hold, Hub, HubError, QueueKey, QueueReport};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::Shared;
use crate::arguments::List;
use crate::messages::detail::{Wait, unless_empty};
use crate::problem::Problem;
use crate::values::Time;

#[derive(Serialize, ToSchema)]
pub(crate) struct Queue {
    target: String,
    /// An AS2 sender has one queue for each partner.
    partner: Option<String>,
    /// `continuous` or `sequential`.
    queue: &'static str,
    /// All that is still to be sent or confirmed. The failed ones are not counted in it.
    depth: u64,
    committing: u64,
    delivering: u64,
    retrying: u64,
    awaiting_receipt: u64,
    failed: u64,
    /// When the first in line was produced.
    oldest_at: Option<Time>,
    /// Why the next in line does not go.
    #[serde(flatten)]
    wait: Wait,
    /// Since when the other side has been down.
    down_since: Option<Time>,
    /// Whether its sources push back.
    at_threshold: bool,
    /// When the last in line will start, while it is the target's `rate` that holds the queue.
    estimated_finish_at: Option<Time>,
}

impl Queue {
    fn new(report: QueueReport, config: &Config) -> Queue {
        let rate = config.targets.get(&report.queue.target).and_then(|target| target.rate);
        let unsent = report.depth - report.delivering - report.awaiting_receipt;
        let time_left = rate
            .filter(|_| report.hold == Some(Hold::Rate))
            .map(|rate| rate.interval().saturating_mul(unsent.try_into().unwrap_or(u32::MAX)));
        Queue {
            target: report.queue.target.into(),
            partner: unless_empty(&report.queue.partner),
            queue: if report.is_sequential { "sequential" } else { "continuous" },
            depth: report.depth,
            committing: report.committing,
            delivering: report.delivering,
            retrying: report.retrying,
            awaiting_receipt: report.awaiting_receipt,
            failed: report.failed,
            oldest_at: report.oldest.map(Time),
            wait: report.hold.into(),
            down_since: report.down_since.map(Time),
            at_threshold: report.is_at_threshold,
            estimated_finish_at: time_left.map(|left| Time(consign_runtime::now() + left)),
        }
    }
}

/// By name: every configured target's queues, used or not, and those that a removed one left work in.
pub(crate) async fn reports(hub: &Hub) -> Result<Vec<QueueReport>, HubError> {
    let (mut reports, config) = (hub.queues().await?, hub.config());
    reports.retain(|report| {
        let target = &report.queue.target;
        config.targets.contains_key(target)
            || !target.is_empty() && report.depth + report.failed > 0
    });
    let is_unused =
        |name: &SmolStr| reports.binary_search_by(|it| it.queue.target.cmp(name)).is_err();
    let unused: Vec<_> = config.targets.values().filter(|target| is_unused(&target.name)).collect();
    reports.extend(unused.into_iter().map(|target| QueueReport {
        queue: QueueKey { target: target.name.clone(), partner: SmolStr::default() },
        is_sequential: target.queue == QueueKind::Sequential,
        depth: 0,
        committing: 0,
        delivering: 0,
        retrying: 0,
        awaiting_receipt: 0,
        failed: 0,
        oldest: None,
        hold: None,
        down_since: None,
        has_answered: false,
        is_at_threshold: false,
    }));
    reports.sort_by(|a, b| a.queue.cmp(&b.queue));
    Ok(reports)
}

/// Every queue with its depth, by name.
#[utoipa::path(get, path = "/queues", responses((status = 200, description = "The queues", body = List<Queue>)))]
pub(crate) async fn list_queues(State(app): Shared) -> Result<Json<List<Queue>>, Problem> {
    let (reports, config) = (reports(&app.hub).await?, app.hub.config());
    Ok(Json(reports.into_iter().map(|report| Queue::new(report, &config)).collect()))
}
