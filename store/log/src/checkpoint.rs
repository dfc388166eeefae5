//! Checkpoints: the unfinished messages and the index's leaves, so that a restart replays little.
//!
//! A checkpoint is written piece by piece while the shard works on. It may so hold states newer
//! than its mark, which does no harm: replaying a change replaces the state whole.

use rkyv::{Archive, Deserialize, Serialize};

use crate::disk::{self, Opened, pad_to};
use crate::frame::{self, FRAME_BYTES_MAX, FRAME_HEADER_BYTES, Frame, FrameKind};
use crate::index::Leaf;
use crate::{BLOCK_BYTES, Disk, Index, LogError, Mark, Position, Segments, Unfinished};

const EXTENSION: &str = "checkpoint";

/// The last frame; a checkpoint without it was cut short.
#[derive(Archive, Serialize, Deserialize)]
struct Summary {
    mark: Mark,
    leaves: Vec<Leaf>,
}

pub struct Checkpoint<D: Disk> {
    /// Where to replay from; `None` for the whole log.
    pub mark: Option<Mark>,
    pub unfinished: Vec<Unfinished>,
    pub index: Index<D>,
}

/// Frames are salted with the file's number and their block.
fn frame_position(number: u32, offset: u64) -> Position {
    Position { segment: number, offset: (offset / BLOCK_BYTES as u64) as u32 }
}

impl<D: Disk> Checkpoint<D> {
    /// The start of a replay of the whole log.
    pub async fn none(segments: &Segments<D>) -> Result<Checkpoint<D>, LogError> {
        let index = Index::open(segments.clone(), Vec::new()).await?;
        Ok(Checkpoint { mark: None, unfinished: Vec::new(), index })
    }

    /// The newest whole checkpoint, or [`Checkpoint::none`].
    pub async fn newest(segments: &Segments<D>) -> Result<Checkpoint<D>, LogError> {
        for number in disk::numbers(&segments.disk, EXTENSION).await?.into_iter().rev() {
            match Self::read(segments, number).await {
                Err(LogError::Damaged { .. }) => {}
                read => return read,
            }
        }
        Self::none(segments).await
    }

    /// Why [`Checkpoint::newest`] passes over the checkpoints that it does.
    pub async fn passed_over(segments: &Segments<D>) -> Result<Vec<LogError>, LogError> {
        let mut reasons = Vec::new();
        for number in disk::numbers(&segments.disk, EXTENSION).await?.into_iter().rev() {
            match Self::read(segments, number).await {
                Ok(_) => break,
                Err(reason @ LogError::Damaged { .. }) => reasons.push(reason),
                Err(error) => return Err(error),
            }
        }
        Ok(reasons)
    }

    async fn read(segments: &Segments<D>, number: u32) -> Result<Checkpoint<D>, LogError> {
        let file = Opened::open(&segments.disk, &disk::numbered(number, EXTENSION)).await?;
        let (mut unfinished, mut offset) = (Vec::new(), 0);
        loop {
            let cut_short = || file.damaged(offset, "it was cut short");
            let len = frame::frame_len(&file.read(offset, FRAME_HEADER_BYTES).await?);
            let len = len.filter(|&len| len <= FRAME_BYTES_MAX).ok_or_else(cut_short)?;
            let bytes = file.read(offset, len).await?;
            let at = frame_position(number, offset);
            let open = |kind| frame::open_frame(&bytes, segments.salt, at, kind);
            let (last, piece) = (open(FrameKind::Checkpoint), open(FrameKind::Unfinished));
            if let Some(Frame { version, .. }) = last.or(piece).filter(|frame| frame.is_newer()) {
                return Err(LogError::Newer { file: file.path.clone(), version });
            }
            if let Some(Summary { mark, leaves }) = last.and_then(Frame::unchanged) {
                // The process may have died before it synced this.
                file.sync().await?;
                let index = Index::open(segments.clone(), leaves).await?;
                return Ok(Checkpoint { mark: Some(mark), unfinished, index });
            }
            unfinished.extend(piece.and_then(Frame::unfinished).ok_or_else(cut_short)?);
            offset += len.next_multiple_of(BLOCK_BYTES) as u64;
        }
    }
}

/// Call order: `begin`, `add` for each piece, wait until all that was added is durable, `finish`.
pub struct CheckpointWriter<D: Disk> {
    segments: Segments<D>,
    file: Opened<D>,
    number: u32,
    offset: u64,
    summary: Summary,
}

impl<D: Disk> CheckpointWriter<D> {
    /// `mark` is where the log is durable now.
    pub async fn begin(
        segments: &Segments<D>,
        index: &Index<D>,
        mark: Mark,
    ) -> Result<Self, LogError> {
        let summary = Summary { mark, leaves: index.flush().await? };
        let number = disk::numbers(&segments.disk, EXTENSION).await?.last().map_or(1, |n| n + 1);
        let file = Opened::create(&segments.disk, &disk::numbered(number, EXTENSION), 0).await?;
        Ok(CheckpointWriter { segments: segments.clone(), file, number, offset: 0, summary })
    }

    pub async fn add(&mut self, piece: Vec<Unfinished>) -> Result<(), LogError> {
        self.write(FrameKind::Unfinished, &frame::encode(&piece)).await
    }

    /// Makes it the checkpoint in force, removes what it replaces, and returns its size.
    pub async fn finish(mut self, index: &Index<D>) -> Result<u64, LogError> {
        let disk = self.segments.disk.clone();
        // The leaves' names must be durable before anything can refer to them.
        disk::sync_names(&disk).await?;
        self.write(FrameKind::Checkpoint, &frame::encode(&self.summary)).await?;
        self.file.sync().await?;
        for older in disk::numbers(&disk, EXTENSION).await? {
            if older != self.number {
                disk::remove(&disk, &disk::numbered(older, EXTENSION)).await?;
            }
        }
        disk::sync_names(&disk).await?;
        index.remove_unused().await?;
        Ok(self.offset)
    }

    async fn write(&mut self, kind: FrameKind, payload: &[u8]) -> Result<(), LogError> {
        let (mut bytes, at) = (Vec::new(), frame_position(self.number, self.offset));
        frame::push_frame(&mut bytes, self.segments.salt, at, kind, payload);
        pad_to(&mut bytes, BLOCK_BYTES);
        self.file.write(self.offset, &bytes).await?;
        self.offset += bytes.len() as u64;
        Ok(())
    }
}
