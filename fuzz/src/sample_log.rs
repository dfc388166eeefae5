//! A short log written by the real journal, and the means to forge its checksums.

use consign_log::*;
use consign_model::*;
use futures_lite::future::block_on;

use crate::memory_disk::{Files, MemoryDisk};

pub const SALT: u64 = 0x5a17;
pub const SEGMENT_BYTES: u32 = 3 * BLOCK_BYTES as u32;
const BATCH_HEADER_BYTES: usize = 48;
const FRAME_HEADER_BYTES: usize = 16;

pub struct SampleLog {
    pub files: Files,
    /// Each batch is one block long.
    pub batches: Vec<Position>,
    pub changes: Vec<Change>,
}

impl SampleLog {
    /// Three messages, each taken in and then updated, over three segments. It ends with a seal.
    pub fn write() -> SampleLog {
        block_on(async {
            let disk = MemoryDisk::default();
            let replay = Replay::start(Segments::new(disk.clone(), SALT), None).await.unwrap();
            let (journal, _) = replay.finish(SEGMENT_BYTES).await.unwrap();
            let (mut batches, mut changes) = (Vec::new(), Vec::new());
            for number in 0..3 {
                let mut change = new_message(number);
                let mut earlier = None;
                for _ in 0..2 {
                    let logged = journal.append(change.clone(), earlier);
                    changes.push(logged.change);
                    batches.push(commit(&journal).await);
                    earlier = Some(logged.location);
                    change.facts = None;
                    change.state.revision += 1;
                }
            }
            batches.push(commit(&journal).await);
            SampleLog { files: disk.files(), batches, changes }
        })
    }

    /// Makes the checksums of every batch, and of the frames in it, fit what `files` now hold.
    pub fn forge_checksums(&self, files: &mut Files) {
        let mut previous = [0; 4];
        for &at in &self.batches {
            let Some(batch) = block_mut(files, at) else { continue };
            forge_frame_checksums(batch, at);
            batch[12..16].copy_from_slice(&previous);
            let body = checksum(at, &batch[BATCH_HEADER_BYTES..]);
            batch[16..20].copy_from_slice(&body);
            previous = checksum(at, &batch[4..BATCH_HEADER_BYTES]);
            batch[..4].copy_from_slice(&previous);
        }
    }
}

pub fn file_name(at: Position) -> String {
    Segments::<MemoryDisk>::file_name(at.segment)
}

pub fn block_mut(files: &mut Files, at: Position) -> Option<&mut [u8]> {
    files.get_mut(&file_name(at))?.get_mut(at.offset as usize..)?.get_mut(..BLOCK_BYTES)
}

/// How much of a batch is not padding, as its header says.
pub fn used_bytes(batch: &[u8]) -> usize {
    number_at(batch, 20)
}

async fn commit(journal: &Journal<MemoryDisk>) -> Position {
    assert_eq!(journal.commit(Time(1)).await.unwrap().bytes, BLOCK_BYTES);
    let end = journal.durable().at;
    Position { offset: end.offset - BLOCK_BYTES as u32, ..end }
}

fn new_message(number: u64) -> Change {
    let id = MessageId { stamp: number, hash: number };
    let mut facts = Facts::new(Direction::Inbound, "as2", "acme", "hub", Time(1));
    facts.as2_message_id = Some(format!("<{number}@sender.example>"));
    facts.details.push("signer", "the fingerprint of a certificate");
    facts.received = Some(Content::Blob(Blob { message: id, number, len: 1 << 20, crc: 0 }));
    facts.parts.push(Part {
        file_name: Some("order.edi".into()),
        content_type: "application/edi-x12".into(),
        content: Content::InMemory(b"ISA*00*~".to_vec()),
        digest: [7; 16],
    });
    let mut state = State::new("default".into());
    state.verdict = Verdict::Accepted;
    state.links = Some(Box::new(Links { after: Some(id), ..Links::default() }));
    state.deliveries.push(retrying_delivery());
    let lines = vec![Line {
        at: Time(1),
        queue: None,
        event: Event::received("received from acme"),
        user: None,
    }];
    let facts = Some(Box::new(facts));
    Change { id, kind: ChangeKind::Update, facts, state, lines }
}

fn retrying_delivery() -> Delivery {
    let fault = Fault::new("disk_full", "the disk is full");
    Delivery {
        state: DeliveryState::Retrying,
        resolution: None,
        attempts: 1,
        budget_attempts: 1,
        budget_since: Time(1),
        lease: 1,
        ready_since: None,
        deadline: Some(Time(2)),
        ticket: Ticket::new(1),
        follows: Box::new([0]),
        last_error: Some(Box::new(fault)),
        progress: Some(Box::default()),
        ..Delivery::new(
            QueueKey::Target { target: "inbox".into(), partner: Some("acme".into()) },
            Time(1),
        )
    }
}

fn forge_frame_checksums(batch: &mut [u8], at: Position) {
    let mut start = BATCH_HEADER_BYTES;
    while start + FRAME_HEADER_BYTES <= used_bytes(batch).min(batch.len()) {
        let end = start + FRAME_HEADER_BYTES + number_at(batch, start + 4);
        let Some(covered) = batch.get(start + 4..end) else { return };
        let sum = checksum(Position { offset: at.offset + start as u32, ..at }, covered);
        batch[start..start + 4].copy_from_slice(&sum);
        start = end.next_multiple_of(FRAME_HEADER_BYTES);
    }
}

fn number_at(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize
}

fn checksum(at: Position, bytes: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&at.offset.to_le_bytes());
    hasher.update(&at.segment.to_le_bytes());
    hasher.update(&SALT.to_le_bytes());
    hasher.update(bytes);
    hasher.finalize().to_le_bytes()
}
