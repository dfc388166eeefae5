//! What keeps a shard small: seals, checkpoints, retention, and blobs that nothing refers to.
//!
//! Retention works on the oldest segment. Each message that began there is removed or copied to the
//! end of the log, and then the segment goes.

use std::ops::Bound;
use std::time::Duration;

use consign_log::{CheckpointWriter, Disk, LogError, Position, Scanner, Unfinished};
use consign_model::{
    Attributes, Blob, Change, ChangeKind, Content, Message, MessageId, State, Time, Verdict,
};

use crate::{Host, ShardEngine};

const CHECKPOINT_PIECE_MESSAGES: usize = 512;
/// Checkpoints take at most one part in so many of what is written.
const CHECKPOINT_SHARE: u64 = 4;
/// A segment is ended, and outlives the retention, by this part of the retention, so that a quiet
/// hub frees its space too and few messages need copying.
const RETENTION_SHARE: u32 = 8;
const SEGMENT_AGE_MAX: Duration = Duration::from_hours(24);
/// Retention lets other work run after so many messages.
const RETIRE_PIECE_MESSAGES: usize = 16;

#[derive(Default)]
pub(crate) struct Housekeeping {
    /// The log's sequence number at the last round.
    last_sequence: u64,
    checkpoint_bytes: u64,
    checkpoint_segment: u32,
    oldest_segment: Option<u32>,
    /// When the segment after the oldest began.
    oldest_ended_at: Option<Time>,
    /// The segment being written, when it began, and the sequence number it began with.
    current: Option<(u32, Time, u64)>,
    /// No record names these any more. They wait here while removals are paused.
    freed_blobs: Vec<Blob>,
}

impl<D: Disk, H: Host> ShardEngine<D, H> {
    /// Does what is due. Only one task calls this, and [`ShardEngine::checkpoint`]. An error leaves
    /// everything as it was. Without `may_remove`, no segment or blob goes.
    pub async fn run_housekeeping(&self, may_remove: impl Fn() -> bool) -> Result<(), LogError> {
        let (rules, now) = (self.host.rules(), self.host.now());
        self.table.borrow_mut().keys.prune(now, rules.repeat_window());
        let sequence = self.journal.next_sequence();
        let is_idle =
            std::mem::replace(&mut self.housekeeping.borrow_mut().last_sequence, sequence)
                == sequence;
        if is_idle && !self.pending.borrow().is_sealed {
            self.seal().await;
        }
        let slack = (rules.retention() / RETENTION_SHARE).min(SEGMENT_AGE_MAX);
        self.end_old_segment(now - slack).await?;
        let due = self
            .options
            .checkpoint_bytes
            .max(self.housekeeping.borrow().checkpoint_bytes * CHECKPOINT_SHARE);
        if self.pending.borrow().bytes_since_checkpoint >= due {
            self.checkpoint().await?;
        }
        // If the clock is set back meanwhile, this round's own copies must not look old.
        let before = || now.min(self.host.now()) - rules.retention() - slack;
        while may_remove()
            && let Some(segment) = self.expired_segment(before()).await?
        {
            self.retire_segment(segment).await?;
            if self.housekeeping.borrow().checkpoint_segment <= segment {
                self.checkpoint().await?;
            }
            if !may_remove() {
                break;
            }
            let freed = std::mem::take(&mut self.housekeeping.borrow_mut().freed_blobs);
            freed.iter().for_each(|blob| self.blobs.discard(&blob.file_name()));
            self.housekeeping.borrow_mut().oldest_segment = None;
            self.journal.segments().remove(segment).await?;
        }
        Ok(())
    }

    pub async fn checkpoint(&self) -> Result<(), LogError> {
        let (mark, segments) = (self.journal.durable(), self.journal.segments());
        self.pending.borrow_mut().bytes_since_checkpoint = 0;
        let mut writer = CheckpointWriter::begin(segments, &self.index, mark).await?;
        let mut start = Bound::Unbounded;
        loop {
            let piece: Vec<Unfinished> = {
                let table = self.table.borrow();
                let live =
                    table.live.range((start, Bound::Unbounded)).take(CHECKPOINT_PIECE_MESSAGES);
                live.map(|(&id, live)| Unfinished {
                    id,
                    location: live.location,
                    state: live.state().into_owned(),
                })
                .collect()
            };
            let Some(last) = piece.last() else { break };
            start = Bound::Excluded(last.id);
            writer.add(piece).await?;
        }
        self.durable().await;
        let bytes = writer.finish(&self.index).await?;
        let mut housekeeping = self.housekeeping.borrow_mut();
        housekeeping.checkpoint_bytes = bytes;
        housekeeping.checkpoint_segment = mark.at.segment;
        Ok(())
    }

    async fn end_old_segment(&self, started_before: Time) -> Result<(), LogError> {
        let durable = self.journal.durable();
        let segment = durable.at.segment;
        if self.housekeeping.borrow().current.is_none_or(|(known, ..)| known != segment) {
            let first = self.journal.segments().describe(segment).await?;
            let current = first.map(|first| (segment, first.started_at, first.first_sequence));
            self.housekeeping.borrow_mut().current = current;
        }
        let current = self.housekeeping.borrow().current;
        if current.is_some_and(|(_, at, first)| at < started_before && first < durable.sequence) {
            self.journal.end_segment();
            self.seal().await;
            // The first seal ended the old segment, and this one begins the new.
            self.seal().await;
        }
        Ok(())
    }

    /// The oldest segment, if all in it was written before that time.
    async fn expired_segment(&self, before: Time) -> Result<Option<u32>, LogError> {
        let segments = self.journal.segments();
        if self.housekeeping.borrow().oldest_segment.is_none() {
            let oldest = segments.list().await?.first().copied();
            let mut housekeeping = self.housekeeping.borrow_mut();
            housekeeping.oldest_segment = oldest;
            housekeeping.oldest_ended_at = None;
        }
        let oldest = self.housekeeping.borrow().oldest_segment;
        let Some(oldest) = oldest.filter(|&oldest| oldest < self.journal.durable().at.segment)
        else {
            return Ok(None);
        };
        if self.housekeeping.borrow().oldest_ended_at.is_none() {
            let next = segments.describe(oldest + 1).await?;
            // Without its date, retention would wait for ever and say nothing.
            let next = next.ok_or_else(|| {
                segments.damaged(Position::start_of(oldest + 1), "the first batch is unreadable")
            })?;
            self.housekeeping.borrow_mut().oldest_ended_at = Some(next.started_at);
        }
        Ok(self
            .housekeeping
            .borrow()
            .oldest_ended_at
            .filter(|&ended| ended < before)
            .map(|_| oldest))
    }

    /// Once this returns, nothing durable needs the segment or the blobs that are freed.
    async fn retire_segment(&self, segment: u32) -> Result<(), LogError> {
        let segments = self.journal.segments();
        let mut scanner = Scanner::new(segments, Position::start_of(segment)).await?;
        let (mut next_sequence, mut retired) = (None, 0);
        while let Some(batch) = scanner.next().await? {
            next_sequence = Some(batch.next_sequence());
            for first in batch.changes.iter().filter(|logged| logged.previous.is_none()) {
                let freed = self.retire(first.change.id, first.location.head).await?;
                self.housekeeping.borrow_mut().freed_blobs.extend(freed);
                retired += 1;
                if retired % RETIRE_PIECE_MESSAGES == 0 {
                    self.host.pause().await;
                }
            }
        }
        // Messages behind a damaged batch have not been seen, and must not go with the segment.
        if segments.describe(segment + 1).await?.map(|next| next.first_sequence) != next_sequence {
            return Err(segments.damaged(scanner.position(), "an acknowledged batch is unreadable"));
        }
        self.durable().await;
        Ok(())
    }

    /// Removes or copies the message whose chain starts at `origin`. Returns the blobs it frees.
    async fn retire(&self, id: MessageId, origin: Position) -> Result<Vec<Blob>, LogError> {
        loop {
            self.wait_for_room().await;
            let found = self.find(id).await?.filter(|found| found.location.origin == origin);
            let Some(found) = found else { return Ok(Vec::new()) };
            let (rules, now) = (self.host.rules(), self.host.now());
            let has_expired =
                found.state.may_expire() && found.state.modified_at + rules.retention() <= now;
            let guards_key = found.state.holds_key && id.time() + rules.repeat_window() >= now;
            let (mut change, earlier, freed) = if has_expired && !guards_key {
                let facts = self.journal.read_facts(found.location).await?;
                let freed = facts
                    .contents()
                    .chain(found.state.contents())
                    .filter_map(Content::blob)
                    .collect();
                (removal(id, &found.state), Some(found.location), freed)
            } else {
                let mut message = self.journal.read_message(found.location.head).await?;
                let freed = if has_expired { reduce_to_key(&mut message) } else { Vec::new() };
                (message.into_copy(), None, freed)
            };
            self.journal.detach(&mut change).await?;
            if self.head(id).await? == Some(found.location.head) {
                // Reminders that changed only in memory are in the live state alone.
                if let Some(live) = self.find_live(id) {
                    let pairs = change.state.deliveries.iter_mut().zip(&live.state.deliveries);
                    pairs.for_each(|(copy, live)| copy.ready_since = live.ready_since);
                }
                self.write(change, earlier);
                return Ok(freed);
            }
        }
    }

    /// Removes a blob file unless its message refers to it. Only for a file that no spool of this
    /// run can be writing, and only on the message's own shard.
    pub async fn sweep_blob(&self, file_name: &str) -> Result<(), LogError> {
        let Some(id) = Blob::owner(file_name) else { return Ok(()) };
        let is_it =
            |content: &Content| content.blob().is_some_and(|blob| blob.file_name() == file_name);
        let found = self.find_with_facts(id).await?;
        let is_used =
            found.is_some_and(|(state, facts)| state.contents().chain(facts.contents()).any(is_it));
        if !is_used {
            self.durable().await;
            self.blobs.discard(file_name);
        }
        Ok(())
    }
}

fn removal(id: MessageId, old: &State) -> Change {
    let state = State {
        verdict: Verdict::Expired,
        holds_key: old.holds_key,
        ..State::new(old.group.clone())
    };
    Change { id, kind: ChangeKind::Removal, facts: None, state, lines: Vec::new() }
}

/// Leaves what answers a repeat: the key, the digests and the receipt. Returns the blobs it frees.
fn reduce_to_key(message: &mut Message) -> Vec<Blob> {
    let Message { facts, state, .. } = message;
    let receipt = facts.receipt.take();
    let freed = facts.contents().chain(state.contents()).filter_map(Content::blob).collect();
    facts.parts.iter_mut().for_each(|part| part.content = Content::InMemory(Vec::new()));
    facts.received = None;
    facts.headers = None;
    facts.receipt = receipt;
    facts.trace.clear();
    facts.identifiers = Attributes::default();
    facts.reference = None;
    state.verdict = Verdict::Expired;
    state.deliveries.clear();
    state.links = None;
    message.history.clear();
    freed
}
