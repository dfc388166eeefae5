//! Replays a shard's log after a stop or a crash, and tells a torn tail from damage.
//!
//! Only one batch is ever in flight, and each names the one before it:
//!
//! | after the last whole batch comes | it is | so |
//! |---|---|---|
//! | nothing, or zeros | a clean end | go on |
//! | the next segment, which names that batch | a segment's end | read on there |
//! | other bytes, and no batch header after them | a write that was never acknowledged | keep it aside, cut it off |
//! | other bytes or zeros, then a batch header | damage to acknowledged data | stop |
//!
//! An idle or stopping shard writes an empty batch, a seal, so that its last data is never the tail.
//! A log cannot show that it has lost its own end, so the caller may say how far it once went.

use crate::disk::{self, Opened, pad_to};
use crate::{
    BLOCK_BYTES, Batch, Disk, Journal, LogEnd, LogError, Mark, Position, Scanner, Segments,
};

pub struct Replay<D: Disk> {
    segments: Segments<D>,
    /// `None` for a log without segments.
    scanner: Option<Scanner<D>>,
    last_segment: u32,
    /// The end of what has been replayed. `None` before the first batch of a log read whole.
    end: Option<Mark>,
}

impl LogEnd {
    /// What is wrong with a log whose last whole batch ends at `found`, if it stops short of this.
    pub fn check<D: Disk>(self, found: Mark, segments: &Segments<D>) -> Result<(), LogError> {
        if found.at.segment < self.segment {
            let why = "the file is missing or empty, so the log has lost its end";
            return Err(segments.damaged(Position::start_of(self.segment), why));
        }
        if found.sequence < self.sequence {
            let why = "the log has lost its end, which had acknowledged records";
            return Err(segments.damaged(found.at, why));
        }
        Ok(())
    }
}

/// A write that a crash cut short.
#[derive(Debug)]
pub struct TornTail {
    pub kept_in: String,
    pub bytes: usize,
}

impl<D: Disk> Replay<D> {
    /// Starts at a checkpoint's mark, or at the oldest segment.
    pub async fn start(segments: Segments<D>, from: Option<Mark>) -> Result<Self, LogError> {
        let numbers = segments.list().await?;
        if let Some(pair) = numbers.windows(2).find(|pair| pair[0] + 1 != pair[1]) {
            return Err(segments.damaged(Position::start_of(pair[0] + 1), "the file is missing"));
        }
        let first = numbers.first().map(|&number| Position::start_of(number));
        let scanner = match from.map(|mark| mark.at).or(first) {
            Some(at) if !numbers.contains(&at.segment) => {
                return Err(segments.damaged(at, "the file is missing"));
            }
            Some(at) => Some(Scanner::new(&segments, at).await?),
            None => None,
        };
        // Nothing before the mark is replayed, so nothing else would miss it.
        if let Some(Mark { at, .. }) = from.filter(|mark| mark.at.offset > 0) {
            let file = segments.file(at.segment).await?;
            if file.read(u64::from(at.offset) - 1, 1).await?.is_empty() {
                return Err(segments.damaged(at, "the file is cut short before this offset"));
            }
        }
        Ok(Replay { segments, scanner, last_segment: numbers.last().map_or(0, |&n| n), end: from })
    }

    /// The next batch, or `None` once only a torn tail can be left.
    pub async fn next(&mut self) -> Result<Option<Batch>, LogError> {
        let Some(scanner) = &mut self.scanner else { return Ok(None) };
        let stop = scanner.position();
        let mut batch = scanner.next().await?;
        if batch.is_none() && stop.segment < self.last_segment {
            let start = Position::start_of(stop.segment + 1);
            *scanner = Scanner::new(&self.segments, start).await?;
            batch = scanner.next().await?;
        }
        let Some(batch) = batch else {
            self.check_tail(stop).await?;
            self.scanner = None;
            return Ok(None);
        };
        let follows = match self.end {
            Some(end) => (end.previous_crc, end.sequence),
            None if batch.at == stop => (batch.header.previous_crc, batch.header.first_sequence),
            None => return Err(self.segments.damaged(stop, "the first batch is unreadable")),
        };
        if follows != (batch.header.previous_crc, batch.header.first_sequence) {
            return Err(self.segments.damaged(stop, "an acknowledged batch is unreadable"));
        }
        let (at, sequence) = (batch.end(), batch.next_sequence());
        self.end = Some(Mark { at, sequence, previous_crc: batch.header.crc });
        Ok(Some(batch))
    }

    async fn check_tail(&self, stop: Position) -> Result<(), LogError> {
        let next = Position::start_of(stop.segment + 1);
        let has_next = stop.segment < self.last_segment;
        for at in [stop].into_iter().chain(has_next.then_some(next)) {
            let mut scanner = Scanner::new(&self.segments, at).await?;
            let names_another = scanner.header().await?.is_some_and(|header| {
                self.end.is_some_and(|end| end.previous_crc != header.previous_crc)
            });
            if names_another || scanner.skip_to_header().await? {
                let at = if names_another { stop } else { at };
                return Err(self.segments.damaged(at, "an acknowledged batch is unreadable"));
            }
        }
        if next.segment < self.last_segment {
            return Err(self.segments.damaged(next, "the first batch is unreadable"));
        }
        Ok(())
    }

    /// Once [`Replay::next`] has returned `None`: cuts off the tail and opens the log for writing.
    pub async fn finish(self, segment_bytes: u32) -> Result<(Journal<D>, Vec<TornTail>), LogError> {
        let end = self.end.unwrap_or_default();
        self.segments.known_end.check(end, &self.segments)?;
        let mut torn = Vec::new();
        for segment in self.segments.list().await?.into_iter().rev() {
            if segment > end.at.segment {
                torn.extend(self.keep_aside(Position::start_of(segment)).await?);
                self.segments.remove(segment).await?;
            } else if segment == end.at.segment {
                torn.extend(self.keep_aside(end.at).await?);
                let file = self.segments.file(segment).await?;
                file.truncate(end.at.offset.into()).await?;
                // The last batch may have been written and not synced when the process died.
                file.sync().await?;
            }
        }
        Ok((Journal::after(self.segments, end, segment_bytes), torn))
    }

    async fn keep_aside(&self, from: Position) -> Result<Option<TornTail>, LogError> {
        let mut scanner = Scanner::new(&self.segments, from).await?;
        let (mut tail, mut zeros) = (Vec::new(), 0);
        loop {
            match scanner.take_block().await? {
                [] => break,
                block if block == &[0; BLOCK_BYTES][..block.len()] => zeros += block.len(),
                block => {
                    tail.resize(tail.len() + std::mem::take(&mut zeros), 0);
                    tail.extend_from_slice(block);
                }
            }
        }
        if tail.is_empty() {
            return Ok(None);
        }
        pad_to(&mut tail, BLOCK_BYTES);
        let disk = &self.segments.disk;
        let number = disk::numbers(disk, "torn").await?.last().map_or(1, |last| last + 1);
        let file = Opened::create(disk, &disk::numbered(number, "torn"), 0).await?;
        file.write(0, &tail).await?;
        file.sync().await?;
        disk::sync_names(disk).await?;
        Ok(Some(TornTail { kept_in: file.path, bytes: tail.len() }))
    }
}
