//! The part of the queues that a caller's scope has.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::time::Duration;

use consign_hub::{QueueCount, QueuePosition, QueueReport, SnapshotRow, Transmission, WaitReason};
use consign_model::{MessageId, QueueKey, Status};
use consign_search::Filter;

use super::list::queue_reports;
use crate::Operations;
use crate::error::Error;

/// The first page of a snapshot is small, since a list or a claim often needs no more.
const FIRST_PAGE_ROWS: usize = 256;
const PAGE_ROWS_MAX: usize = 4096;
/// Those that a message with a delivery in a queue can have.
const QUEUED: [Status; 5] =
    [Status::InProgress, Status::Retrying, Status::Stalled, Status::AwaitingReceipt, Status::Error];

/// The queues that the caller knows of, by name. The figures are still those of each whole queue.
pub(super) async fn known_queues(ops: &Operations) -> Result<Vec<QueueReport>, Error> {
    let mut reports = queue_reports(&ops.hub).await?;
    if let Some(targets) = ops.known_targets().await? {
        reports.retain(|QueueReport { queue, .. }| {
            let is_shared = queue.partner().is_none();
            ops.scope.messages.has_whole_queue(queue)
                || is_shared && queue.target().is_some_and(|target| targets.contains(target))
        });
    }
    Ok(reports)
}

/// Shows `visit` the rows of a queue's snapshot that are within the scope, in their order.
pub(crate) async fn visit_rows(
    ops: &Operations,
    queue: &QueueKey,
    mut after: Option<QueuePosition>,
    counted_in: Option<QueueCount>,
    mut visit: impl FnMut(SnapshotRow) -> ControlFlow<()>,
) -> Result<(), Error> {
    let mut page_rows = FIRST_PAGE_ROWS;
    loop {
        let mut rows = ops.hub.snapshot(queue.clone(), after, counted_in, page_rows).await?;
        after = rows.get(page_rows - 1).map(|row| row.position);
        if !ops.scope.messages.has_whole_queue(queue) {
            let own = own_messages(ops, queue, &rows).await?;
            rows.retain(|row| own.contains(&row.position.message));
        }
        if rows.into_iter().try_for_each(&mut visit).is_break() || after.is_none() {
            return Ok(());
        }
        page_rows = PAGE_ROWS_MAX.min(page_rows * 4);
    }
}

/// It asks for the rows' period and not for each row, so that others' messages cost next to nothing.
async fn own_messages(
    ops: &Operations,
    queue: &QueueKey,
    rows: &[SnapshotRow],
) -> Result<BTreeSet<MessageId>, Error> {
    let times = || rows.iter().map(|row| row.position.message.time());
    let Some((oldest, newest)) = times().min().zip(times().max()) else {
        return Ok(BTreeSet::new());
    };
    let filter = Filter {
        statuses: QUEUED.into(),
        target: queue.target().map(ToString::to_string),
        since: Some(oldest),
        until: Some(newest + Duration::from_millis(1)),
        ..Filter::default()
    };
    let ask = ops.search.query(move |index| {
        let (mut ids, mut cursor) = (BTreeSet::new(), None);
        loop {
            let page = index.list(&filter, cursor, PAGE_ROWS_MAX)?;
            ids.extend(page.entries.iter().map(|entry| entry.id));
            cursor = page.next;
            if cursor.is_none() {
                return Ok(ids);
            }
        }
    });
    ask.await
}

/// The figures of a shared queue, counted again from the scope's own deliveries.
pub(super) async fn narrow(ops: &Operations, whole: QueueReport) -> Result<QueueReport, Error> {
    if ops.scope.messages.has_whole_queue(&whole.queue) {
        return Ok(whole);
    }
    let mut own = QueueReport {
        depth: 0,
        committing: 0,
        delivering: 0,
        retrying: 0,
        awaiting_receipt: 0,
        failed: 0,
        oldest: None,
        wait_reason: None,
        ..whole.clone()
    };
    let count_waiting = |row: SnapshotRow| {
        own.depth += 1;
        own.oldest.get_or_insert(row.position.message.time());
        own.wait_reason = own.wait_reason.or(row.wait_reason);
        match row.transmission {
            Transmission::Committing => own.committing += 1,
            Transmission::PendingAcknowledgement if row.is_consuming => own.delivering += 1,
            Transmission::PendingAcknowledgement => own.awaiting_receipt += 1,
            Transmission::PendingSend => {
                own.retrying += u64::from(row.wait_reason == Some(WaitReason::NextAttempt));
            }
        }
        ControlFlow::Continue(())
    };
    visit_rows(ops, &whole.queue, None, Some(QueueCount::Depth), count_waiting).await?;
    if whole.failed > 0 {
        let count_failed = |_| {
            own.failed += 1;
            ControlFlow::Continue(())
        };
        visit_rows(ops, &whole.queue, None, Some(QueueCount::Failed), count_failed).await?;
    }
    Ok(own)
}
