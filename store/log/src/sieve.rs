//! Reads a stopped shard's whole log, and goes on past damage.
//!
//! It tells a torn tail from damage as recovery does: by whether a later batch exists. A frame has a
//! checksum of its own, salted with its position, so the whole ones in a damaged batch can be trusted.

use crate::frame::{self, BatchHeader, FRAME_HEADER_BYTES, FrameKind};
use crate::{BLOCK_BYTES, Change, Disk, FORMAT_VERSION, LogError, Mark, Position, Segments};

const READ_BYTES: usize = 1 << 20;

pub enum Sifted {
    /// In the order of the log, from a whole batch or from a damaged one.
    Change(Position, Box<Change>),
    /// The end of a whole batch.
    Mark(Mark),
    Damage(Damage),
}

/// A stretch of acknowledged data that is not whole.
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
struct Stretch {
    at: Position,
    why: &'static str,
    /// No crash can have left it so.
    is_damage: bool,
    bytes: usize,
    changes: Vec<(Position, Change)>,
    contents: Vec<(Position, u32)>,
}

/// Call order: `sift` for each segment, oldest first, then `finish`.
pub struct Sieve<'a, D: Disk> {
    segments: &'a Segments<D>,
    last_segment: Option<u32>,
    end: Option<Mark>,
    stretch: Option<Stretch>,
}

const UNREADABLE: &str = "an acknowledged batch is unreadable";

impl<'a, D: Disk> Sieve<'a, D> {
    pub fn new(segments: &'a Segments<D>) -> Self {
        Sieve { segments, last_segment: None, end: None, stretch: None }
    }

    /// Reads no more than `len` bytes of the segment.
    pub async fn sift(
        &mut self,
        segment: u32,
        len: u32,
        mut take: impl FnMut(Sifted),
    ) -> Result<(), LogError> {
        match self.last_segment.replace(segment) {
            None if segment == 1 => self.end = Some(Mark::default()),
            Some(last) if last + 1 != segment => {
                self.stretch_from(Position::start_of(last + 1), "the file is missing").is_damage =
                    true;
            }
            _ => {}
        }
        let mut bytes = self.read_whole(segment).await?;
        bytes.truncate(len as usize);
        let is_used = |block: &[u8]| block != &[0; BLOCK_BYTES][..block.len()];
        let used = bytes.chunks(BLOCK_BYTES).rposition(is_used).map_or(0, |last| last + 1);
        let (start, mut offset) = (Position::start_of(segment), 0);
        if used == 0 {
            self.stretch_from(start, UNREADABLE);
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
        mut take: impl FnMut(Sifted),
    ) -> Option<(Position, usize)> {
        let end = self.end.unwrap_or_default().at;
        let last = self.last_segment.unwrap_or(0);
        // Only one batch is ever in flight, so a crash leaves at most one segment without a whole one.
        let is_damage = self.stretch.as_ref().is_some_and(|stretch| stretch.is_damage)
            || end.segment.saturating_add(1) < last
            || durable.is_some_and(|durable| end < durable);
        if is_damage {
            let at = if end.segment == 0 { Position::start_of(1) } else { end };
            self.stretch_from(at, "the log ends too early");
            self.report(Position::start_of(u32::MAX), None, &mut take);
        }
        self.stretch.filter(|tail| tail.bytes > 0).map(|tail| (tail.at, tail.bytes))
    }

    fn batch(
        &mut self,
        at: Position,
        header: BatchHeader,
        bytes: &[u8],
        take: &mut impl FnMut(Sifted),
    ) -> Result<(), LogError> {
        if header.version > FORMAT_VERSION {
            let file = self.segments.disk.path(&Segments::<D>::file_name(at.segment));
            return Err(LogError::Newer { file, version: header.version });
        }
        let start = Mark { at, sequence: header.first_sequence, previous_crc: header.previous_crc };
        let follows = match self.end {
            Some(end) => (end.sequence, end.previous_crc) == (start.sequence, start.previous_crc),
            None => self.stretch.is_none(),
        };
        if !follows || self.stretch.as_ref().is_some_and(|stretch| stretch.is_damage) {
            self.stretch_from(self.end.map_or(at, |end| end.at), UNREADABLE);
            let written = self.end.and_then(|end| start.sequence.checked_sub(end.sequence));
            self.report(at, written, take);
        }
        (self.stretch, self.end) = (None, Some(start));
        let is_whole = header.covers(bytes, self.segments.salt, at);
        let Some(changes) = is_whole.then(|| header.changes(bytes, at)).flatten() else {
            if is_whole {
                self.stretch_from(at, "a record cannot be decoded").is_damage = true;
            }
            self.pick_frames(at, bytes);
            return Ok(());
        };
        let sequence = start.sequence.saturating_add(changes.len() as u64);
        changes.into_iter().for_each(|one| take(Sifted::Change(one.at, Box::new(one.change))));
        let end = Mark { at: at.plus(header.len), sequence, previous_crc: header.crc };
        self.end = Some(end);
        take(Sifted::Mark(end));
        Ok(())
    }

    fn stretch_from(&mut self, at: Position, why: &'static str) -> &mut Stretch {
        let (changes, contents) = Default::default();
        let new = Stretch { at, why, is_damage: false, bytes: 0, changes, contents };
        self.stretch.get_or_insert(new)
    }

    fn pick_frames(&mut self, start: Position, bytes: &[u8]) {
        let salt = self.segments.salt;
        let stretch = self.stretch_from(start, UNREADABLE);
        stretch.bytes += bytes.len();
        let mut offset = 0;
        while offset < bytes.len() {
            let (at, rest) = (start.plus(offset), &bytes[offset..]);
            let open = |kind| frame::open_frame(rest, salt, at, kind);
            let mut len = frame::frame_len(rest);
            if let Some(content) = open(FrameKind::Content) {
                stretch.contents.push((at, content.payload.len() as u32));
            } else if let Some(change) = open(FrameKind::Change).and_then(frame::Frame::change) {
                stretch.changes.push((at, change));
            } else {
                len = None;
            }
            offset += len.unwrap_or(FRAME_HEADER_BYTES);
        }
    }

    /// `written` is how many changes the stretch had.
    fn report(&mut self, until: Position, written: Option<u64>, take: &mut impl FnMut(Sifted)) {
        let Some(Stretch { at, why, changes, contents, .. }) = self.stretch.take() else { return };
        let changes_lost = written.and_then(|written| written.checked_sub(changes.len() as u64));
        changes.into_iter().for_each(|(at, change)| take(Sifted::Change(at, Box::new(change))));
        take(Sifted::Damage(Damage { at, until, why, changes_lost, contents }));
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
