//! Appends to one shard's log, commits in groups, and reads messages back.
//!
//! Whatever is appended during one write and sync goes into the next. A failed commit must end the
//! process: the kernel may have dropped the data, so a later success would prove nothing.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use crate::frame::{
    self, BATCH_HEADER_BYTES, BatchHeader, Compressor, FRAME_BYTES_MAX, FRAME_HEADER_BYTES, Frame,
    FrameKind,
};
use crate::{Disk, Location, LogError, Logged, Mark, Position, Record, Segments};
use consign_model::{Change, Content, ContentKey, Facts, Message, Time};

/// Deliveries mostly read what was just written, so the latest batches stay in memory.
const RECENT_BYTES_MAX: usize = 4 << 20;
/// Covers most changes in one read.
const CHANGE_BYTES_GUESS: usize = 2048;

/// What one commit made durable.
#[derive(Debug, Clone, Copy)]
pub struct Commit {
    pub changes: u64,
    pub bytes: usize,
}

pub struct Journal<D: Disk> {
    segments: Segments<D>,
    segment_bytes: u32,
    tail: RefCell<Tail>,
}

struct Tail {
    /// The batch being gathered, and where it will go.
    open: Vec<u8>,
    open_at: Position,
    next_sequence: u64,
    durable: Mark,
    wants_new_segment: bool,
    recent: VecDeque<(Position, Rc<Vec<u8>>)>,
    recent_bytes: usize,
    compressor: Compressor,
}

impl<D: Disk> Journal<D> {
    /// Writing always resumes in a new segment, so no block is ever written twice.
    pub(crate) fn after(segments: Segments<D>, end: Mark, segment_bytes: u32) -> Journal<D> {
        let tail = Tail {
            open: vec![0; BATCH_HEADER_BYTES],
            open_at: Position::start_of(end.at.segment + 1),
            next_sequence: end.sequence,
            durable: end,
            wants_new_segment: false,
            recent: VecDeque::new(),
            recent_bytes: 0,
            compressor: Compressor::default(),
        };
        Journal { segments, segment_bytes, tail: RefCell::new(tail) }
    }

    /// For reading a log that nothing writes to. Never commit with it.
    pub fn reader(segments: Segments<D>) -> Journal<D> {
        let end = Mark { at: Position::start_of(u32::MAX - 1), ..Mark::default() };
        Journal::after(segments, end, 0)
    }

    pub fn segments(&self) -> &Segments<D> {
        &self.segments
    }

    pub fn next_sequence(&self) -> u64 {
        self.tail.borrow().next_sequence
    }

    /// Every change with a lower sequence number than this mark's is on disk.
    pub fn durable(&self) -> Mark {
        self.tail.borrow().durable
    }

    /// Bytes appended since the last commit began.
    pub fn gathered_bytes(&self) -> usize {
        self.tail.borrow().open.len() - BATCH_HEADER_BYTES
    }

    /// Ends the current segment with the next commit.
    pub fn end_segment(&self) {
        self.tail.borrow_mut().wants_new_segment = true;
    }

    /// Adds a change to the open batch, after the contents that it holds. `earlier` is where the
    /// message was before, unless this change starts a chain.
    pub fn append(&self, mut change: Change, earlier: Option<Location>) -> Logged {
        let mut tail = self.tail.borrow_mut();
        let salt = self.segments.salt;
        // A message with layers is stored twice, as it came and unpacked, and beside its cryptography
        // compression takes little time. Later changes are small. Only a plain message would notice.
        let is_compact = change.facts.as_ref().is_none_or(|facts| !facts.trace.is_empty());
        // The body of a plain message is also its document; that is stored once.
        let mut stored: Vec<(Vec<u8>, Position)> = Vec::new();
        for content in change.contents_mut() {
            let Content::InMemory(bytes) = content else { continue };
            let bytes = std::mem::take(bytes);
            let same = stored.iter().find(|(other, _)| *other == bytes).map(|&(_, at)| at);
            let at =
                same.unwrap_or_else(|| tail.push(salt, FrameKind::Content, &bytes, is_compact));
            *content = Content::Inline { key: at.into(), len: bytes.len() as u32 };
            stored.push((bytes, at));
        }
        let at = tail.open_at.plus(tail.open.len());
        let record = Record {
            previous: earlier.map(|earlier| earlier.head),
            origin: earlier.map_or(at, |earlier| earlier.origin),
            facts_at: earlier
                .filter(|_| change.facts.is_none())
                .map_or(at, |earlier| earlier.facts_at),
            change,
        };
        tail.push(salt, FrameKind::Change, &frame::encode(&record), is_compact);
        tail.next_sequence += 1;
        Logged::new(tail.next_sequence - 1, at, record)
    }

    /// Writes and syncs the open batch; an empty one is a seal. One commit runs at a time.
    pub async fn commit(&self, now: Time) -> Result<Commit, LogError> {
        let before = self.durable();
        let (at, batch, end) = self.close_batch(now);
        let file = match at.offset {
            0 => self.segments.create(at.segment, self.segment_bytes.into()).await?,
            _ => self.segments.file(at.segment).await?,
        };
        file.write(at.offset.into(), &batch).await?;
        file.sync().await?;
        if self.tail.borrow().open_at.offset == 0 && end.at.offset < self.segment_bytes {
            file.truncate(end.at.offset.into()).await?;
        }
        self.tail.borrow_mut().durable = end;
        Ok(Commit { changes: end.sequence - before.sequence, bytes: batch.len() })
    }

    fn close_batch(&self, now: Time) -> (Position, Rc<Vec<u8>>, Mark) {
        let tail = &mut *self.tail.borrow_mut();
        // Growing it would copy it, so it has room for a larger batch than this one.
        let mut next =
            Vec::with_capacity((tail.open.len() * 3 / 2).next_multiple_of(crate::BLOCK_BYTES));
        next.resize(BATCH_HEADER_BYTES, 0);
        let mut batch = std::mem::replace(&mut tail.open, next);
        let (at, salt, before) = (tail.open_at, self.segments.salt, tail.durable);
        let crc =
            BatchHeader::seal(&mut batch, salt, at, before.previous_crc, before.sequence, now);
        let end =
            Mark { at: at.plus(batch.len()), sequence: tail.next_sequence, previous_crc: crc };
        let is_full = end.at.offset >= self.segment_bytes;
        tail.open_at = match std::mem::take(&mut tail.wants_new_segment) || is_full {
            true => Position::start_of(at.segment + 1),
            false => end.at,
        };
        // The batch in flight is always kept: it cannot be read from the disk yet.
        while tail.recent_bytes + batch.capacity() > RECENT_BYTES_MAX
            && let Some((_, oldest)) = tail.recent.pop_front()
        {
            tail.recent_bytes -= oldest.capacity();
        }
        tail.recent_bytes += batch.capacity();
        let batch = Rc::new(batch);
        tail.recent.push_back((at, batch.clone()));
        (at, batch, end)
    }

    pub async fn read_record(&self, at: Position) -> Result<Record, LogError> {
        let decoded = self.read_frame(at, FrameKind::Change, CHANGE_BYTES_GUESS, |it| it.record());
        decoded.await?.ok_or_else(|| self.segments.damaged(at, "a record cannot be decoded"))
    }

    pub async fn read_facts(&self, location: Location) -> Result<Facts, LogError> {
        let facts = self.read_record(location.facts_at).await?.change.facts;
        let missing = || self.segments.damaged(location.facts_at, "a record lacks its facts");
        facts.map(|facts| *facts).ok_or_else(missing)
    }

    pub async fn read_inline(&self, key: ContentKey, len: u32) -> Result<Vec<u8>, LogError> {
        let bytes = FRAME_HEADER_BYTES + len as usize;
        let read =
            self.read_frame(key.into(), FrameKind::Content, bytes, |it| Some(it.payload()?.into()));
        read.await?.ok_or_else(|| self.segments.damaged(key.into(), "content cannot be decoded"))
    }

    /// Follows a message's chain back from its latest change.
    pub async fn read_message(&self, head: Position) -> Result<Message, LogError> {
        let Record { change, mut previous, .. } = self.read_record(head).await?;
        let Change { id, mut facts, state, lines, .. } = change;
        let mut history: Vec<_> = lines.into_iter().rev().collect();
        let mut later = head;
        while let Some(at) = previous.filter(|&at| at < later) {
            let record = self.read_record(at).await?;
            history.extend(record.change.lines.into_iter().rev());
            facts = facts.or(record.change.facts);
            previous = record.previous;
            later = at;
        }
        history.reverse();
        let facts = facts.ok_or_else(|| self.segments.damaged(head, "a record lacks its facts"))?;
        Ok(Message { id, facts: *facts, state, history })
    }

    /// Reads a change's inline contents into it, so that it can be appended anywhere.
    pub async fn detach(&self, change: &mut Change) -> Result<(), LogError> {
        for content in change.contents_mut() {
            if let Content::Inline { key, len } = *content {
                *content = Content::InMemory(self.read_inline(key, len).await?);
            }
        }
        Ok(())
    }

    async fn read_frame<T>(
        &self,
        at: Position,
        kind: FrameKind,
        likely_bytes: usize,
        take: impl FnOnce(Frame) -> T,
    ) -> Result<T, LogError> {
        let salt = self.segments.salt;
        if let Some(bytes) = self.tail.borrow().in_memory(at)
            && let Some(frame) = frame::open_frame(bytes, salt, at, kind)
        {
            return Ok(take(frame));
        }
        let file = self.segments.file(at.segment).await?;
        let mut bytes = file.read(at.offset.into(), likely_bytes).await?;
        if frame::open_frame(&bytes, salt, at, kind).is_none()
            && let Some(len) = frame::frame_len(&bytes).filter(|&len| len <= FRAME_BYTES_MAX)
        {
            bytes = file.read(at.offset.into(), len).await?;
        }
        let frame = frame::open_frame(&bytes, salt, at, kind);
        frame.map(take).ok_or_else(|| self.segments.damaged(at, "a checksum does not match"))
    }
}

impl Tail {
    fn push(&mut self, salt: u64, kind: FrameKind, payload: &[u8], is_compact: bool) -> Position {
        let at = self.open_at.plus(self.open.len());
        match is_compact {
            true => self.compressor.push_frame(&mut self.open, salt, at, kind, payload),
            false => frame::push_frame(&mut self.open, salt, at, kind, payload),
        }
        at
    }

    /// The bytes from `at` to the end of its batch.
    fn in_memory(&self, at: Position) -> Option<&[u8]> {
        let (start, batch) = if at >= self.open_at {
            (self.open_at, &self.open)
        } else {
            let after = self.recent.partition_point(|&(start, _)| start <= at);
            let (start, batch) = self.recent.get(after.checked_sub(1)?)?;
            (*start, &**batch)
        };
        let offset = (start.segment == at.segment).then(|| at.offset - start.offset)?;
        batch.get(offset as usize..)
    }
}
