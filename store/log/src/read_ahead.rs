//! A stretch of a segment that has been read at once, for the many small frames in it.

use consign_model::{ContentKey, Facts};

use crate::frame::{self, Frame, FrameKind};
use crate::{Disk, Location, Position, Segments};

/// What one read may bring.
const STRETCH_BYTES_MAX: u32 = 1 << 20;
/// Reading over a wider gap between two records costs more than a read of its own.
const GAP_BYTES_MAX: u32 = 128 << 10;
/// Covers most of the last record, and the small content that lies before the first.
const MARGIN_BYTES: u32 = 8 << 10;

/// It answers `None` for a frame that is not in it, or not whole. The journal then reads that.
#[derive(Default)]
pub struct ReadAhead {
    salt: u64,
    start: Position,
    bytes: Vec<u8>,
}

impl ReadAhead {
    /// Reads the first of these records, and those that follow it closely. Also returns how many
    /// that is. The positions must be in order.
    pub async fn of_first<D: Disk>(
        segments: &Segments<D>,
        records: &[Position],
    ) -> (ReadAhead, usize) {
        let Some(&first) = records.first() else { return Default::default() };
        let is_close = |pair: &&[Position]| {
            pair[1].segment == first.segment
                && pair[1].offset - pair[0].offset <= GAP_BYTES_MAX
                && pair[1].offset - first.offset <= STRETCH_BYTES_MAX
        };
        let last = records.windows(2).take_while(is_close).count();
        let start = Position { offset: first.offset.saturating_sub(MARGIN_BYTES), ..first };
        let len = (records[last].offset - start.offset + MARGIN_BYTES) as usize;
        let read =
            async { segments.file(start.segment).await?.read(start.offset.into(), len).await };
        // The read of each frame meets an error again, and reports it.
        let bytes = read.await.unwrap_or_default();
        (ReadAhead { salt: segments.salt, start, bytes }, last + 1)
    }

    pub fn facts(&self, location: Location) -> Option<Facts> {
        let record = self.frame(location.facts_at, FrameKind::Change)?.record()?;
        record.change.facts.map(|facts| *facts)
    }

    pub fn content(&self, key: ContentKey) -> Option<Vec<u8>> {
        Some(self.frame(key.into(), FrameKind::Content)?.payload()?.into())
    }

    fn frame(&self, at: Position, kind: FrameKind) -> Option<Frame<'_>> {
        let offset = at.offset.checked_sub(self.start.offset)?;
        let bytes =
            self.bytes.get(offset as usize..).filter(|_| at.segment == self.start.segment)?;
        frame::open_frame(bytes, self.salt, at, kind)
    }
}
