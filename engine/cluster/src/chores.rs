//! The changes that nobody asks for: deadlines, stalls, ended waits, and attempts whose node is gone.
//!
//! Any node may make one. Each is decided again on the message as it is stored, so one that another
//! node has made first comes to nothing.

use std::sync::Arc;
use std::time::Duration;

use consign_core::{Draft, FinalOutcome, QueuePosition, final_outcome};
use consign_hub::HubError;
use consign_model::{MessageId, QueueKey, Time};
use tokio::sync::Semaphore;

use crate::edit::Edit;
use crate::error::hub_error;
use crate::node::Node;
use crate::view::{delivery_at, is_abandoned, pass_deadlines};

const CHORES_AT_ONCE_MAX: usize = 256;
/// Also how late another node's chore can be taken up, and a clock that has been set is noticed.
const TICK_INTERVAL_MAX: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(crate) enum Chore {
    Deadlines(MessageId),
    Stall {
        queue: QueueKey,
        position: QueuePosition,
        held_until: Time,
    },
    /// For a message that comes `after` another: finds out whether that has ended.
    Predecessor(MessageId),
    Interrupt(MessageId),
}

impl Chore {
    pub fn message(&self) -> MessageId {
        match self {
            Chore::Deadlines(id) | Chore::Predecessor(id) | Chore::Interrupt(id) => *id,
            Chore::Stall { position, .. } => position.message,
        }
    }
}

pub(crate) async fn run(node: Arc<Node>) {
    let permits = Arc::new(Semaphore::new(CHORES_AT_ONCE_MAX));
    while let Ok(permit) = permits.clone().acquire_owned().await {
        let (chore, wake_at) = node.change_view(|view| {
            view.tick();
            let latest = Time::now() + TICK_INTERVAL_MAX;
            view.wake_at = view.next_wake().map_or(latest, |at| at.min(latest));
            (view.next_chore(), view.wake_at)
        });
        if let Some(chore) = chore {
            let worker = node.clone();
            node.spawn(async move {
                worker.do_chore(chore).await;
                drop(permit);
            });
        } else {
            let wait = wake_at.since(Time::now()).min(TICK_INTERVAL_MAX);
            let _ = tokio::time::timeout(wait, node.wake_chores.notified()).await;
        }
    }
}

impl Node {
    async fn do_chore(self: &Arc<Self>, chore: Chore) {
        loop {
            let done = match &chore {
                Chore::Deadlines(id) => self.decide_chore(*id, pass_deadlines).await.map(|due| {
                    self.change_view(|view| view.remind(due));
                }),
                Chore::Stall { queue, position, held_until } => {
                    let stall = |draft: &mut Draft| {
                        if let Some(index) = delivery_at(&draft.state, queue, *position) {
                            draft.stall(index, *held_until);
                        }
                    };
                    self.decide_chore(position.message, stall).await
                }
                Chore::Predecessor(waiter) => self.follow_predecessor(*waiter).await,
                Chore::Interrupt(id) => self.interrupt(*id).await,
            };
            match done {
                Err(HubError::Unavailable(_)) => tokio::time::sleep(RETRY).await,
                Ok(()) | Err(HubError::Rejected(_)) => return,
                Err(error) => {
                    return tracing::error!(message_id = %chore.message(), "it cannot go on: {error}");
                }
            }
        }
    }

    /// Spares the database a decision that comes to nothing, or only changes reminders.
    async fn decide_chore<T: Default + Send>(
        self: &Arc<Self>,
        id: MessageId,
        decide: impl Fn(&mut Draft) -> T + Send + Sync,
    ) -> Result<T, HubError> {
        loop {
            if let Some(value) = self.change_view(|view| view.try_in_memory(id, &decide)) {
                return Ok(value);
            }
            let edited = self.edit(Edit::chore(id), |it| Ok(decide(&mut it.draft))).await?;
            if edited.is_stored {
                return Ok(edited.value);
            }
            // The view is behind, or the clock has been set back. Either way it has lost the timer.
            self.catch_up_with_feed().await?;
        }
    }

    async fn follow_predecessor(self: &Arc<Self>, waiter: MessageId) -> Result<(), HubError> {
        let (predecessor, outcome) = loop {
            let (predecessor, live_outcome) = {
                let mut view = self.view();
                let state_of = |id| view.table.live.get(&id).map(|live| live.state());
                let Some(predecessor) = state_of(waiter).and_then(|it| it.after()) else {
                    return Ok(());
                };
                match state_of(predecessor).map(|state| final_outcome(&state)) {
                    Some(None) => {
                        view.table.waiters.entry(predecessor).or_default().push(waiter);
                        return Ok(());
                    }
                    outcome => (predecessor, outcome.flatten()),
                }
            };
            let outcome = match live_outcome {
                Some(outcome) => Some(outcome),
                None => match self.database.stored(predecessor).await.map_err(hub_error)? {
                    Some(stored) if !stored.record.is_gone() => {
                        final_outcome(&stored.record.change.state)
                    }
                    _ => Some(FinalOutcome::Abandoned("removed")),
                },
            };
            match outcome {
                Some(outcome) => break (predecessor, outcome),
                // It is unfinished, and the view does not have it yet.
                None => self.catch_up_with_feed().await?,
            }
        };
        self.decide_chore(waiter, |draft| draft.predecessor_settled(predecessor, outcome)).await
    }

    async fn interrupt(self: &Arc<Self>, id: MessageId) -> Result<(), HubError> {
        if !self.view().attempted.contains(&id) {
            return Ok(());
        }
        let edit = self.edit(Edit::chore(id), |it| {
            let deliveries = (0..).zip(&it.draft.state.deliveries);
            let abandoned =
                deliveries.filter(|&own| is_abandoned(own, &it.attempts, &self.membership()));
            for index in Vec::from_iter(abandoned.map(|(index, _)| index)) {
                it.draft.interrupt(index);
                it.attempts.retain(|&(own, _)| own != index);
            }
            Ok(())
        });
        edit.await.map(drop)
    }
}
