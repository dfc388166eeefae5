//! The queues and their depths.

use std::sync::Arc;

use consign_answers::{List, Queue, RetrySettings, Time};
use consign_config::{QueueKind, Retry};
use consign_hub::{Hub, HubError, QueueReport, WaitReason};
use consign_model::{QueueKey, SmolStr};

use super::within_scope::{known_queues, narrow};
use crate::Operations;
use crate::error::Error;
use crate::messages::detail::wait_reason;

fn show_retry(retry: Retry) -> RetrySettings {
    let text = |duration| humantime::format_duration(duration).to_string();
    RetrySettings {
        attempts: retry.attempts,
        interval: text(retry.interval),
        backoff: retry.backoff,
        max_interval: text(retry.max_interval),
        expiry: retry.expiry.map(text),
    }
}

fn show_queue(report: QueueReport, ops: &Operations) -> Queue {
    let config = ops.hub.config();
    let target = report.queue.target().cloned().unwrap_or_default();
    let partner = report.queue.partner().and_then(|name| config.partners.get(name));
    let settings =
        config.targets.get(&target).map(|it| it.queue_settings(partner.map(Arc::as_ref)));
    let rate = settings.and_then(|settings| settings.rate);
    let unsent = report.depth - report.delivering - report.awaiting_receipt;
    let time_left = rate
        .filter(|_| report.wait_reason == Some(WaitReason::Rate))
        .map(|rate| rate.interval().saturating_mul(unsent.try_into().unwrap_or(u32::MAX)));
    Queue {
        target: target.into(),
        partner: report.queue.partner().map(ToString::to_string),
        queue: if report.is_sequential { "sequential" } else { "continuous" }.into(),
        depth: report.depth,
        committing: report.committing,
        delivering: report.delivering,
        retrying: report.retrying,
        awaiting_receipt: report.awaiting_receipt,
        failed: report.failed,
        oldest_at: report.oldest.map(Time),
        wait: wait_reason(ops, &report.queue, report.wait_reason),
        down_since: report.down_since.map(Time),
        at_threshold: report.is_at_threshold,
        estimated_finish_at: time_left.map(|left| Time(consign_model::Time::now() + left)),
        concurrency: settings.and_then(|settings| settings.concurrency),
        rate: rate.map(|rate| rate.per_second),
        retry: settings.map(|settings| show_retry(settings.retry)),
    }
}

/// By name: every configured target's queues, used or not, and those that a removed one left work in.
pub(crate) async fn queue_reports(hub: &Hub) -> Result<Vec<QueueReport>, HubError> {
    let mut reports = hub.queues().await?;
    let config = hub.config();
    reports.retain(|report| {
        let has_work = report.depth + report.failed > 0;
        report.queue.target().is_some_and(|it| has_work || config.targets.contains_key(it))
    });
    let is_unused =
        |name: &SmolStr| reports.binary_search_by(|it| it.queue.target().cmp(&Some(name))).is_err();
    let unused: Vec<_> = config.targets.values().filter(|target| is_unused(&target.name)).collect();
    reports.extend(unused.into_iter().map(|target| QueueReport {
        queue: QueueKey::Target { target: target.name.clone(), partner: None },
        is_sequential: target.queue == QueueKind::Sequential,
        depth: 0,
        committing: 0,
        delivering: 0,
        retrying: 0,
        awaiting_receipt: 0,
        failed: 0,
        oldest: None,
        wait_reason: None,
        down_since: None,
        has_answered: false,
        is_at_threshold: false,
    }));
    reports.sort_by(|a, b| a.queue.cmp(&b.queue));
    Ok(reports)
}

/// Every queue with its depth, by name.
pub async fn list_queues(ops: &Arc<Operations>) -> Result<List<Queue>, Error> {
    let mut items = Vec::new();
    for report in known_queues(ops).await? {
        items.push(show_queue(narrow(ops, report).await?, ops));
    }
    Ok(List { items, next_cursor: None })
}
