//! Answers questions. An answer about a message shows only what is durable.

use std::ops::Bound;

use consign_log::{Disk, LogError, Position};
use consign_model::{Facts, Message, MessageId, QueueKey, State, Verdict};

use crate::{Host, ShardEngine};
use consign_core::{
    QueueCount, QueuePosition, QueueReport, SnapshotRow, UnfinishedMessage, WaitReason,
};

impl<D: Disk, H: Host> ShardEngine<D, H> {
    /// Also finds an unmatched receipt; such a record has no status.
    pub async fn message(&self, id: MessageId) -> Result<Option<Message>, LogError> {
        let message =
            self.read_stable(id, async |head| self.journal.read_message(head).await).await?;
        self.durable().await;
        Ok(message.filter(|message| message.state.verdict != Verdict::Expired))
    }

    /// For a worker, whose claim is durable already.
    pub async fn facts(&self, id: MessageId) -> Result<Option<Facts>, LogError> {
        Ok(self.find_with_facts(id).await?.map(|(_, facts)| facts))
    }

    /// As [`ShardEngine::message`], without the history.
    pub async fn state_and_facts(&self, id: MessageId) -> Result<Option<(State, Facts)>, LogError> {
        let found = self.find_with_facts(id).await?;
        self.durable().await;
        Ok(found.filter(|(state, _)| state.verdict != Verdict::Expired))
    }

    /// Reads again if retention has moved the message meanwhile.
    pub(crate) async fn find_with_facts(
        &self,
        id: MessageId,
    ) -> Result<Option<(State, Facts)>, LogError> {
        loop {
            let Some(found) = self.find(id).await? else { return Ok(None) };
            let facts = self.journal.read_facts(found.location).await;
            if facts.is_ok() || self.head(id).await? == Some(found.location.head) {
                return Ok(Some((found.state, facts?)));
            }
        }
    }

    /// Reads from a message's latest change, and again if retention moved it meanwhile.
    pub(crate) async fn read_stable<T>(
        &self,
        id: MessageId,
        read: impl AsyncFn(Position) -> Result<T, LogError>,
    ) -> Result<Option<T>, LogError> {
        loop {
            let Some(head) = self.head(id).await? else { return Ok(None) };
            let result = read(head).await;
            if result.is_ok() || self.head(id).await? == Some(head) {
                return result.map(Some);
            }
        }
    }

    /// The next `limit` unfinished messages, oldest first.
    pub async fn unfinished(
        &self,
        after: Option<MessageId>,
        limit: usize,
    ) -> Vec<UnfinishedMessage> {
        let start = after.map_or(Bound::Unbounded, Bound::Excluded);
        let mut messages = Vec::new();
        for (&id, live) in self.table.borrow().live.range((start, Bound::Unbounded)).take(limit) {
            let is_receiving = self.receiving.borrow().contains(&id);
            messages.push(UnfinishedMessage { id, state: live.state().into_owned(), is_receiving });
        }
        self.durable().await;
        messages
    }

    /// Whether every shard has recovered, so that this one's gates let deliveries go.
    pub fn is_open(&self) -> bool {
        self.gates.borrow().is_open()
    }

    /// The queues whose gates are on this shard.
    pub fn queues(&self) -> Vec<QueueReport> {
        self.gates.borrow().reports(&*self.host.rules(), self.host.now())
    }

    pub fn snapshot(
        &self,
        queue: &QueueKey,
        after: Option<QueuePosition>,
        counted_in: Option<QueueCount>,
        limit: usize,
    ) -> Vec<SnapshotRow> {
        let (rules, now) = (self.host.rules(), self.host.now());
        self.gates.borrow().snapshot(queue, after, counted_in, limit, &*rules, now)
    }

    pub fn wait_reason(&self, queue: &QueueKey, position: QueuePosition) -> Option<WaitReason> {
        self.gates.borrow().wait_reason(queue, position, &*self.host.rules(), self.host.now())
    }
}
