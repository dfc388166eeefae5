//! The bytes of a batch and of the frames in it. All numbers are little-endian.
//!
//! A batch is what one write and one sync make durable, so it is all there or not at all:
//!
//! | offset | batch header | frame header |
//! |---|---|---|
//! | 0 | checksum of the rest of the header | checksum of the rest of the frame |
//! | 4 | length, a multiple of the block size | length of the payload |
//! | 8 | `CSG` and the format version | kind, version, 1 if compressed, zero |
//! | 12 | header checksum of the batch before | zeros |
//! | 16 | checksum of all after the header | payload, padded to 16 bytes |
//! | 20 | offset at which the frames end | |
//! | 24 | sequence number of the first change | |
//! | 32 | time, then zeros up to 48 | |
//!
//! A compressed payload is its length, in four bytes, and an LZ4 block.
//!
//! Checksums are CRC-32, salted with a secret and the position. So neither a misplaced block nor
//! a payload that imitates a batch is ever taken for one.

use std::borrow::Cow;

use lz4_flex::block::compress_into_with_table;
use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;

use crate::disk::pad_to;
use crate::{BLOCK_BYTES, Logged, Position, Record, Unfinished, format_1};
use consign_model::Time;

pub const FORMAT_VERSION: u8 = 2;
pub(crate) const BATCH_HEADER_BYTES: usize = 48;
pub(crate) const FRAME_HEADER_BYTES: usize = 16;
const FRAME_ALIGNMENT: usize = 16;
/// No frame comes near this; a longer one has a damaged length.
pub(crate) const FRAME_BYTES_MAX: usize = 256 << 20;
/// Every reader pays for compression, so it must save at least one part in so many.
const SAVED_SHARE_MIN: usize = 16;
/// A longer payload would need a larger table, which takes longer to clear for every frame after it.
const COMPRESSED_BYTES_MAX: usize = u16::MAX as usize - 1;
const MAGIC: &[u8; 3] = b"CSG";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FrameKind {
    Content = 1,
    Change = 2,
    Unfinished = 3,
    Checkpoint = 4,
    Index = 5,
}

fn checksum(salt: u64, at: Position, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&(u128::from(salt) << 64 | u128::from(at.to_bits())).to_le_bytes());
    hasher.update(bytes);
    hasher.finalize()
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn u64_at(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

pub(crate) fn push_frame(
    out: &mut Vec<u8>,
    salt: u64,
    at: Position,
    kind: FrameKind,
    payload: &[u8],
) {
    push_stored(out, salt, at, [kind as u8, FORMAT_VERSION, 0], payload);
}

/// Keeps its table and its buffer from frame to frame, so that they stay in the processor's cache.
#[derive(Default)]
pub(crate) struct Compressor {
    table: lz4_flex::block::CompressTable,
    buffer: Vec<u8>,
}

impl Compressor {
    /// As [`push_frame`], compressed if that is worth it.
    pub fn push_frame(
        &mut self,
        out: &mut Vec<u8>,
        salt: u64,
        at: Position,
        kind: FrameKind,
        payload: &[u8],
    ) {
        match self.compress(payload) {
            Some(short) => push_stored(out, salt, at, [kind as u8, FORMAT_VERSION, 1], short),
            None => push_frame(out, salt, at, kind, payload),
        }
    }

    fn compress(&mut self, payload: &[u8]) -> Option<&[u8]> {
        if payload.len() > COMPRESSED_BYTES_MAX {
            return None;
        }
        let room = 4 + lz4_flex::block::get_maximum_output_size(payload.len());
        self.buffer.resize(room.max(self.buffer.len()), 0);
        let (length, block) = self.buffer.split_at_mut(4);
        length.copy_from_slice(&(payload.len() as u32).to_le_bytes());
        let len = 4 + compress_into_with_table(payload, block, &mut self.table).ok()?;
        (len <= payload.len() - payload.len() / SAVED_SHARE_MIN).then(|| &self.buffer[..len])
    }
}

fn push_stored(out: &mut Vec<u8>, salt: u64, at: Position, labels: [u8; 3], payload: &[u8]) {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    out.extend_from_slice(&(payload.len() as u32).to_le_bytes());
    out.extend_from_slice(&labels);
    out.extend_from_slice(&[0; 5]);
    out.extend_from_slice(payload);
    let crc = checksum(salt, at, &out[start + 4..]);
    out[start..start + 4].copy_from_slice(&crc.to_le_bytes());
    pad_to(out, FRAME_ALIGNMENT);
}

/// The unchecked length, header and padding included, of the frame that `bytes` start with.
pub(crate) fn frame_len(bytes: &[u8]) -> Option<usize> {
    Some((FRAME_HEADER_BYTES + u32_at(bytes, 4)? as usize).next_multiple_of(FRAME_ALIGNMENT))
}

/// A frame whose checksum is right. Its methods decode the payload by the frame's version, and give
/// `None` if that is unknown or the payload is invalid.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub version: u8,
    is_compressed: bool,
    stored: &'a [u8],
}

impl<'f> Frame<'f> {
    /// `frame` ends with its payload.
    fn new(frame: &'f [u8]) -> Frame<'f> {
        Frame {
            version: frame[9],
            is_compressed: frame[10] == 1,
            stored: &frame[FRAME_HEADER_BYTES..],
        }
    }

    pub fn payload(self) -> Option<Cow<'f, [u8]>> {
        if !self.is_compressed {
            return Some(self.stored.into());
        }
        let len = Some(u32_at(self.stored, 0)? as usize).filter(|&len| len <= FRAME_BYTES_MAX)?;
        let payload = lz4_flex::block::decompress(&self.stored[4..], len).ok()?;
        (payload.len() == len).then_some(payload.into())
    }

    pub fn is_newer(self) -> bool {
        self.version > FORMAT_VERSION
    }

    pub fn record(self) -> Option<Record> {
        match self.version {
            1 => decode::<format_1::Change>(&self.payload()?).map(Record::from),
            FORMAT_VERSION => decode(&self.payload()?),
            _ => None,
        }
    }

    pub fn unfinished(self) -> Option<Vec<Unfinished>> {
        match self.version {
            1 => {
                let piece = decode::<Vec<format_1::Unfinished>>(&self.payload()?)?;
                Some(piece.into_iter().map(Unfinished::from).collect())
            }
            FORMAT_VERSION => decode(&self.payload()?),
            _ => None,
        }
    }

    /// For the types that have the same layout in every version so far.
    pub fn unchanged<T>(self) -> Option<T>
    where
        T: rkyv::Archive,
        T::Archived: for<'a> CheckBytes<HighValidator<'a, rancor::Failure>>
            + rkyv::Deserialize<T, HighDeserializer<rancor::Failure>>,
    {
        if self.is_newer() { None } else { decode(&self.payload()?) }
    }
}

/// The frame that `bytes` start with, if it is whole and of this kind.
pub(crate) fn open_frame(
    bytes: &[u8],
    salt: u64,
    at: Position,
    kind: FrameKind,
) -> Option<Frame<'_>> {
    let frame = bytes.get(..FRAME_HEADER_BYTES + u32_at(bytes, 4)? as usize)?;
    let is_whole = frame[8] == kind as u8 && u32_at(frame, 0)? == checksum(salt, at, &frame[4..]);
    is_whole.then(|| Frame::new(frame))
}

pub(crate) fn encode<T>(value: &T) -> AlignedVec
where
    T: for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, rancor::Panic>>,
{
    let buffer = AlignedVec::with_capacity(4096);
    rancor::ResultExt::always_ok(rkyv::api::high::to_bytes_in::<_, rancor::Panic>(value, buffer))
}

pub(crate) fn decode<T>(payload: &[u8]) -> Option<T>
where
    T: rkyv::Archive,
    T::Archived: for<'a> CheckBytes<HighValidator<'a, rancor::Failure>>
        + rkyv::Deserialize<T, HighDeserializer<rancor::Failure>>,
{
    let mut aligned = AlignedVec::<FRAME_ALIGNMENT>::with_capacity(payload.len());
    aligned.extend_from_slice(payload);
    rkyv::from_bytes::<T, rancor::Failure>(&aligned).ok()
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct BatchHeader {
    pub crc: u32,
    pub len: usize,
    pub version: u8,
    pub previous_crc: u32,
    body_crc: u32,
    frames_end: usize,
    pub first_sequence: u64,
    pub written_at: Time,
}

impl BatchHeader {
    /// Pads a batch, whose first bytes were left free, and writes its header there.
    /// Returns the header's checksum.
    pub fn seal(
        batch: &mut Vec<u8>,
        salt: u64,
        at: Position,
        previous_crc: u32,
        first_sequence: u64,
        now: Time,
    ) -> u32 {
        let frames_end = batch.len() as u32;
        pad_to(batch, BLOCK_BYTES);
        let len = batch.len() as u32;
        let body_crc = checksum(salt, at, &batch[BATCH_HEADER_BYTES..]);
        batch[4..8].copy_from_slice(&len.to_le_bytes());
        batch[8..11].copy_from_slice(MAGIC);
        batch[11] = FORMAT_VERSION;
        batch[12..16].copy_from_slice(&previous_crc.to_le_bytes());
        batch[16..20].copy_from_slice(&body_crc.to_le_bytes());
        batch[20..24].copy_from_slice(&frames_end.to_le_bytes());
        batch[24..32].copy_from_slice(&first_sequence.to_le_bytes());
        batch[32..40].copy_from_slice(&now.0.to_le_bytes());
        let crc = checksum(salt, at, &batch[4..BATCH_HEADER_BYTES]);
        batch[..4].copy_from_slice(&crc.to_le_bytes());
        crc
    }

    pub fn parse(bytes: &[u8], salt: u64, at: Position) -> Option<BatchHeader> {
        let bytes = bytes.get(..BATCH_HEADER_BYTES).filter(|bytes| &bytes[8..11] == MAGIC)?;
        let header = BatchHeader {
            crc: u32_at(bytes, 0).filter(|&crc| crc == checksum(salt, at, &bytes[4..]))?,
            len: u32_at(bytes, 4)? as usize,
            version: bytes[11],
            previous_crc: u32_at(bytes, 12)?,
            body_crc: u32_at(bytes, 16)?,
            frames_end: u32_at(bytes, 20)? as usize,
            first_sequence: u64_at(bytes, 24)?,
            written_at: Time(u64_at(bytes, 32)?),
        };
        let fits = (BATCH_HEADER_BYTES..=header.len).contains(&header.frames_end)
            && header.len.is_multiple_of(BLOCK_BYTES)
            && at.offset.checked_add(header.len as u32).is_some();
        fits.then_some(header)
    }

    pub fn covers(&self, batch: &[u8], salt: u64, at: Position) -> bool {
        batch.len() == self.len && self.body_crc == checksum(salt, at, &batch[BATCH_HEADER_BYTES..])
    }

    /// Decodes the changes of a batch that this header [covers](Self::covers).
    pub fn changes(&self, batch: &[u8], at: Position) -> Option<Vec<Logged>> {
        let mut changes = Vec::new();
        let mut offset = BATCH_HEADER_BYTES;
        while offset < self.frames_end {
            let frame = batch.get(offset..offset + frame_len(batch.get(offset..)?)?)?;
            if frame[8] == FrameKind::Change as u8 {
                let record = Frame::new(&frame[..FRAME_HEADER_BYTES + u32_at(frame, 4)? as usize])
                    .record()?;
                let sequence = self.first_sequence.checked_add(changes.len() as u64)?;
                changes.push(Logged::new(sequence, at.plus(offset), record));
            }
            offset += frame.len();
        }
        Some(changes)
    }
}

/// A batch that has been read and checked. One without changes is a seal.
pub struct Batch {
    pub at: Position,
    pub changes: Vec<Logged>,
    pub(crate) header: BatchHeader,
}

impl Batch {
    pub fn end(&self) -> Position {
        self.at.plus(self.header.len)
    }

    pub fn next_sequence(&self) -> u64 {
        self.header.first_sequence.saturating_add(self.changes.len() as u64)
    }
}
