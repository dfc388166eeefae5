//! What waits for the next exchange with the database: changes to store, and callers that want to
//! catch up.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use consign_hub::{HubError, Session};
use consign_postgres::{DatabaseError, Write};
use tokio::sync::{Notify, oneshot};

use crate::error::hub_error;
use crate::node::{Node, lock};

/// Every node's commits wait for a batch, so it must stay short.
const BATCH_CHANGES_MAX: usize = 512;
const BATCH_BYTES_MAX: usize = 4 << 20;
/// A change that nobody waits for, such as a delivery's end, waits this long for others to join it.
pub(crate) const UNWATCHED_DELAY: Duration = Duration::from_millis(10);

#[derive(Debug, Clone)]
pub(crate) enum WriteResult {
    /// The view has it too.
    Stored,
    /// The message has changed since the decision. The view has that change.
    Outdated,
    KeyTaken,
    /// The session under which it was decided has ended.
    Fenced,
    /// It was not stored, and never will be.
    Failed(DatabaseError),
}

/// Changes that are stored together or not at all.
pub(crate) struct Pending {
    pub writes: Vec<Write>,
    pub session: Session,
    pub result: oneshot::Sender<WriteResult>,
}

pub(crate) type Waiter = oneshot::Sender<Result<(), DatabaseError>>;

/// Bounded, since each entry has a task that waits for it: a request, an attempt or a chore.
#[derive(Default)]
pub(crate) struct WriteQueue {
    waiting: Mutex<Waiting>,
    wake: Notify,
}

#[derive(Default)]
struct Waiting {
    pending: VecDeque<Pending>,
    waiters: Vec<Waiter>,
    /// When the next exchange must begin.
    due_at: Option<Instant>,
}

impl WriteQueue {
    fn add(&self, delay: Duration, add: impl FnOnce(&mut Waiting)) {
        let (mut waiting, due_at) = (lock(&self.waiting), Instant::now() + delay);
        add(&mut waiting);
        if waiting.due_at.is_none_or(|earlier| due_at < earlier) {
            waiting.due_at = Some(due_at);
            self.wake.notify_one();
        }
    }

    /// Has the next exchange begin now.
    pub fn hurry(&self) {
        self.add(Duration::ZERO, |_| ());
    }

    /// Returns when there is work that is due, or at `latest`.
    pub async fn wait_for_work(&self, latest: Instant) {
        loop {
            let due_at = lock(&self.waiting).due_at.map_or(latest, |due_at| due_at.min(latest));
            if due_at <= Instant::now() {
                return;
            }
            let _ = tokio::time::timeout_at(due_at.into(), self.wake.notified()).await;
        }
    }

    /// The next batch, and all who want to catch up.
    pub fn take(&self) -> (Vec<Pending>, Vec<Waiter>) {
        let mut waiting = lock(&self.waiting);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < BATCH_CHANGES_MAX
            && bytes < BATCH_BYTES_MAX
            && let Some(pending) = waiting.pending.pop_front()
        {
            bytes += pending.writes.iter().map(Write::size).sum::<usize>();
            batch.push(pending);
        }
        waiting.due_at = waiting.pending.front().map(|_| Instant::now());
        (batch, std::mem::take(&mut waiting.waiters))
    }

    /// Refuses all that has not been sent.
    pub fn fail_all(&self, error: &DatabaseError) {
        let Waiting { pending, waiters, .. } = std::mem::take(&mut *lock(&self.waiting));
        pending.into_iter().for_each(|it| drop(it.result.send(WriteResult::Failed(error.clone()))));
        waiters.into_iter().for_each(|waiter| drop(waiter.send(Err(error.clone()))));
    }
}

impl Node {
    /// Waits until it is known what has become of the writes, however long the database is away.
    /// They may wait for `delay` to share a commit.
    pub async fn submit(
        &self,
        writes: Vec<Write>,
        session: Session,
        delay: Duration,
    ) -> WriteResult {
        let (result, answer) = oneshot::channel();
        self.writes.add(delay, |it| it.pending.push_back(Pending { writes, session, result }));
        answer.await.expect("every write is answered")
    }

    /// Waits until the view, the nodes and the versions are as they were at this call, or newer.
    pub async fn catch_up_with_feed(&self) -> Result<(), HubError> {
        let (waiter, answer) = oneshot::channel();
        let caught_up = async {
            self.writes.add(Duration::ZERO, |it| it.waiters.push(waiter));
            answer.await.expect("every waiter is answered")
        };
        let troubled = async { Err(self.database.troubled().await) };
        futures_lite::future::or(troubled, caught_up).await.map_err(hub_error)
    }
}
