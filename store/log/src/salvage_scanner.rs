//! Reads a stopped shard's whole log, and goes on past damage.
//!
//! It tells a torn tail from damage as recovery does: by whether a later batch exists. A frame has a
//! checksum of its own, salted with its position, so the whole ones in a damaged batch can be trusted.

use crate::frame::{self, BatchHeader, FRAME_HEADER_BYTES, FrameKind};
use crate::{
    BLOCK_BYTES, Disk, FORMAT_VERSION, Location, LogError, Logged, Mark, Position, Record, Segments,
};

const READ_BYTES: usize = 1 << 20;

pub enum Scanned {
    /// In the order of the log, from a whole batch or from a damaged one.
    Record(Position, Box<Record>),
    /// The end of a whole batch.
    Mark(Mark),
    Damage(Damage),
}

/// A range of acknowledged data that is not whole.
#[derive(Debug, Clone)]
pub struct Damage {
    pub at: Position,
    /// Where whole batches begin again.
    pub until: Position,
    pub why: &'static str,
    /// `None` if the log does not tell.
    pub changes_lost: Option<u64>,
    /// The whole content frames in it, with their lengths.
    pub contents: Vec<(Position, u32)>,
}

/// What has come since the last whole batch.
struct DamagedRange {
    at: Position,
    why: &'static str,
    /// No crash can have left it so.
    is_damage: bool,
    bytes: usize,
    changes: Vec<(Position, Record)>,
    contents: Vec<(Position, u32)>,
}

/// Call order: `scan` for each segment, oldest first, then `finish`.
pub struct SalvageScanner<'a, D: Disk> {
    segments: &'a Segments<D>,
    last_segment: Option<u32>,
    end: Option<Mark>,
    range: Option<DamagedRange>,
}

const UNREADABLE: &str = "an acknowledged batch is unreadable";

impl<'a, D: Disk> SalvageScanner<'a, D> {
    pub fn new(segments: &'a Segments<D>) -> Self {
        SalvageScanner { segments, last_segment: None, end: None, range: None }
    }

    /// Reads no more than `len` bytes of the segment.
    pub async fn scan(
        &mut self,
        segment: u32,
        len: u32,
        mut take: impl FnMut(Scanned),
    ) -> Result<(), LogError> {
        match self.last_segment.replace(segment) {
            None if segment == 1 => self.end = Some(Mark::default()),
            Some(last) if last + 1 != segment => {
                self.damaged_range_from(Position::start_of(last + 1), "the file is missing")
                    .is_damage = true;
            }
            _ => {}
        }
        let mut bytes = self.read_whole(segment).await?;
        bytes.truncate(len as usize);
        let is_used = |block: &[u8]| block != &[0; BLOCK_BYTES][..block.len()];
        let used = bytes.chunks(BLOCK_BYTES).rposition(is_used).map_or(0, |last| last + 1);
        let (start, mut offset) = (Position::start_of(segment), 0);
        if used == 0 {
            self.damaged_range_from(start, UNREADABLE);
        }
        let salt = self.segments.salt;
        let header_at = |offset| BatchHeader::parse(bytes.get(offset..)?, salt, start.plus(offset));
        while offset < used * BLOCK_BYTES {
            let header = header_at(offset);
            let end = header.map(|header| offset + header.len).unwrap_or_else(|| {
                let mut blocks = (offset..used * BLOCK_BYTES).step_by(BLOCK_BYTES);
                blocks.find(|&next| header_at(next).is_some()).unwrap_or(used * BLOCK_BYTES)
            });
            let (at, piece) = (start.plus(offset), &bytes[offset..end.min(bytes.len())]);
            match header {
                Some(header) => self.batch(at, header, piece, &mut take)?,
                None => self.pick_frames(at, piece),
            }
            offset = end;
        }
        Ok(())
    }

    /// `durable` is a position that the log is known to have reached. Returns the start and the
    /// length of a torn tail.
    pub fn finish(
        mut self,
        durable: Option<Position>,
        mut take: impl FnMut(Scanned),
    ) -> Option<(Position, usize)> {
        let end = self.end.unwrap_or_default().at;
        let last = self.last_segment.unwrap_or(0);
        // Only one batch is ever in flight, so a crash leaves at most one segment without a whole one.
        let is_damage = self.range.as_ref().is_some_and(|range| range.is_damage)
            || end.segment.saturating_add(1) < last
            || durable.is_some_and(|durable| end < durable);
        if is_damage {
            let at = if end.segment == 0 { Position::start_of(1) } else { end };
            self.damaged_range_from(at, "the log ends too early");
            self.report(Position::start_of(u32::MAX), None, &mut take);
        }
        self.range.filter(|tail| tail.bytes > 0).map(|tail| (tail.at, tail.bytes))
    }

    fn batch(
        &mut self,
        at: Position,
        header: BatchHeader,
        bytes: &[u8],
        take: &mut impl FnMut(Scanned),
    ) -> Result<(), LogError> {
        if header.version > FORMAT_VERSION {
            let file = self.segments.disk.path(&Segments::<D>::file_name(at.segment));
            return Err(LogError::Newer { file, version: header.version });
        }
        let start = Mark { at, sequence: header.first_sequence, previous_crc: header.previous_crc };
        let follows = match self.end {
            Some(end) => (end.sequence, end.previous_crc) == (start.sequence, start.previous_crc),
            None => self.range.is_none(),
        };
        if !follows || self.range.as_ref().is_some_and(|range| range.is_damage) {
            self.damaged_range_from(self.end.map_or(at, |end| end.at), UNREADABLE);
            let written = self.end.and_then(|end| start.sequence.checked_sub(end.sequence));
            self.report(at, written, take);
        }
        (self.range, self.end) = (None, Some(start));
        let is_whole = header.covers(bytes, self.segments.salt, at);
        let Some(changes) = is_whole.then(|| header.changes(bytes, at)).flatten() else {
            if is_whole {
                self.damaged_range_from(at, "a record cannot be decoded").is_damage = true;
            }
            self.pick_frames(at, bytes);
            return Ok(());
        };
        let sequence = start.sequence.saturating_add(changes.len() as u64);
        for Logged { location, previous, change, .. } in changes {
            let Location { head, origin, facts_at } = location;
            take(Scanned::Record(head, Box::new(Record { change, previous, origin, facts_at })));
        }
        let end = Mark { at: at.plus(header.len), sequence, previous_crc: header.crc };
        self.end = Some(end);
        take(Scanned::Mark(end));
        Ok(())
    }

    fn damaged_range_from(&mut self, at: Position, why: &'static str) -> &mut DamagedRange {
        let (changes, contents) = Default::default();
        let new = DamagedRange { at, why, is_damage: false, bytes: 0, changes, contents };
        self.range.get_or_insert(new)
    }

    fn pick_frames(&mut self, start: Position, bytes: &[u8]) {
        let salt = self.segments.salt;
        let range = self.damaged_range_from(start, UNREADABLE);
        range.bytes += bytes.len();
        let mut offset = 0;
        while offset < bytes.len() {
            let (at, rest) = (start.plus(offset), &bytes[offset..]);
            let open = |kind| frame::open_frame(rest, salt, at, kind);
            let mut len = frame::frame_len(rest);
            if let Some(content) = open(FrameKind::Content).and_then(frame::Frame::payload) {
                range.contents.push((at, content.len() as u32));
            } else if let Some(change) = open(FrameKind::Change).and_then(frame::Frame::record) {
                range.changes.push((at, change));
            } else {
                len = None;
            }
            offset += len.unwrap_or(FRAME_HEADER_BYTES);
        }
    }

    /// `written` is how many changes the range had.
    fn report(&mut self, until: Position, written: Option<u64>, take: &mut impl FnMut(Scanned)) {
        let Some(DamagedRange { at, why, changes, contents, .. }) = self.range.take() else {
            return;
        };
        let changes_lost = written.and_then(|written| written.checked_sub(changes.len() as u64));
        for (at, record) in changes {
            take(Scanned::Record(at, Box::new(record)));
        }
        take(Scanned::Damage(Damage { at, until, why, changes_lost, contents }));
    }

    /// A block that the disk cannot read comes as one that no checksum fits.
    async fn read_whole(&self, segment: u32) -> Result<Vec<u8>, LogError> {
        let file = self.segments.file(segment).await?;
        let (mut bytes, mut step) = (Vec::new(), READ_BYTES);
        loop {
            let before = bytes.len();
            match file.read(before as u64, step).await {
                Ok(chunk) => bytes.extend_from_slice(&chunk),
                Err(error) if !error.is_bad_block() || before >= u32::MAX as usize => {
                    return Err(error);
                }
                Err(_) if step > BLOCK_BYTES => {
                    step = BLOCK_BYTES;
                    continue;
                }
                Err(_) => bytes.resize(before + BLOCK_BYTES, 0xff),
            }
            if bytes.len() < before + step {
                return Ok(bytes);
            }
        }
    }
}
