//! Reads a running shard's log from another thread, at the reader's own pace.
//!
//! The catalog, the event stream and the notifier each pull like this, so a slow one neither
//! holds up the shard nor makes anything grow.

use std::sync::{Mutex, PoisonError};

use crate::{Disk, LogError, Logged, Mark, Position, Scanner, Segments};

/// How far a shard's log is durable. The shard advances it and any thread may read it.
#[derive(Debug, Default)]
pub struct Watermark(Mutex<Mark>);

impl Watermark {
    pub fn advance(&self, to: Mark) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = to;
    }

    /// No byte before this mark will change again.
    pub fn mark(&self) -> Mark {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Every change with a lower sequence number is durable.
    pub fn sequence(&self) -> u64 {
        self.mark().sequence
    }
}

/// Plain data, so it can move between threads.
#[derive(Debug, Clone)]
pub struct Follower {
    sequence: u64,
    at: Option<Position>,
}

impl Follower {
    /// Starts with the change that has this sequence number. Where retention has dropped that one,
    /// it starts with the oldest there is, which the caller sees from the numbers it gets.
    pub fn from_sequence(sequence: u64) -> Follower {
        Follower { sequence, at: None }
    }

    /// Starts with the next change to become durable.
    pub fn from_now(durable: &Watermark) -> Follower {
        let mark = durable.mark();
        Follower { sequence: mark.sequence, at: Some(mark.at) }
    }

    /// That of the next change it will return.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// The next durable changes, in whole batches, until there are at least `enough`.
    /// None means that it has caught up.
    pub async fn read<D: Disk>(
        &mut self,
        segments: &Segments<D>,
        durable: &Watermark,
        enough: usize,
    ) -> Result<Vec<Logged>, LogError> {
        let mut changes = Vec::new();
        let mut oldest_seen = None;
        while changes.is_empty() && self.sequence < durable.sequence() {
            let read = self.read_in_segment(segments, durable.mark(), enough.max(1)).await;
            segments.close_files();
            match read {
                Ok(more) => changes = more,
                // Retention may have dropped the segment from under it, and the next one too.
                Err(error) if error.is_not_found() => {
                    let oldest = segments.list().await?.first().copied();
                    if std::mem::replace(&mut oldest_seen, oldest) == oldest {
                        return Err(error);
                    }
                    self.at = None;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(changes)
    }

    async fn read_in_segment<D: Disk>(
        &mut self,
        segments: &Segments<D>,
        end: Mark,
        enough: usize,
    ) -> Result<Vec<Logged>, LogError> {
        let at = match self.at {
            Some(at) => at,
            None => self.seek(segments, end.at).await?,
        };
        let mut scanner = Scanner::new(segments, at).await?;
        // Retention can overtake even the mark, and what lies beyond that may not be durable.
        if at.segment >= end.at.segment {
            scanner.limit = if at.segment == end.at.segment { end.at.offset } else { 0 };
        }
        let mut changes = Vec::new();
        while changes.len() < enough
            && let Some(batch) = scanner.next().await?
        {
            changes.extend(batch.changes.into_iter().filter(|one| one.sequence >= self.sequence));
        }
        let mut stop = scanner.position();
        match changes.last() {
            Some(last) => self.sequence = last.sequence + 1,
            None if self.sequence >= end.sequence => {}
            None if self.continues_after(segments, stop, end.at).await? => {
                stop = Position::start_of(stop.segment + 1);
            }
            None => return Err(segments.damaged(stop, "an acknowledged batch is unreadable")),
        }
        self.at = Some(stop);
        Ok(changes)
    }

    /// Whether the next segment is where the wanted change is to be found.
    async fn continues_after<D: Disk>(
        &self,
        segments: &Segments<D>,
        stop: Position,
        end: Position,
    ) -> Result<bool, LogError> {
        if stop.segment >= end.segment {
            return Ok(false);
        }
        let next = segments.describe(stop.segment + 1).await?;
        Ok(next.is_some_and(|next| next.first_sequence <= self.sequence))
    }

    /// Finds the last segment that starts at or before the wanted change.
    async fn seek<D: Disk>(
        &mut self,
        segments: &Segments<D>,
        end: Position,
    ) -> Result<Position, LogError> {
        let oldest = segments.list().await?.first().map_or(end.segment, |&first| first);
        let first_sequence = async |segment| {
            let unreadable = || segments.damaged(Position::start_of(segment), "it has no batch");
            Ok::<_, LogError>(
                segments.describe(segment).await?.ok_or_else(unreadable)?.first_sequence,
            )
        };
        self.sequence = self.sequence.max(first_sequence(oldest).await?);
        let (mut low, mut high) = (oldest, end.segment);
        while low < high {
            let middle = low + (high - low).div_ceil(2);
            match first_sequence(middle).await? <= self.sequence {
                true => low = middle,
                false => high = middle - 1,
            }
        }
        Ok(Position::start_of(low))
    }
}
