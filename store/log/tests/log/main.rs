//! The store on real files: its format, recovery, and what reads it.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod blobs;
mod checkpoints;
mod following;
mod format;
mod recovery;

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use consign_log::{FsDisk, Journal, LogError, Mark, Replay, Segments};
use consign_model::{Change, ChangeKind, Content, Direction, Facts, MessageId, State, Time};
use futures_lite::future::block_on;

const SALT: u64 = 0x0123_4567_89ab_cdef;
const SEGMENT_BYTES: u32 = 32 << 10;

/// One shard's directory.
struct Shard(tempfile::TempDir);

fn id(number: u64) -> MessageId {
    MessageId { stamp: number, hash: !number }
}

fn change(number: u64, content_bytes: usize) -> Change {
    let mut facts = Facts::new(Direction::Inbound, "as2", "acme", "us", Time(number));
    facts.received = Some(Content::InMemory(vec![b'x'; content_bytes]));
    let (facts, state) = (Some(Box::new(facts)), State::new("default".into()));
    Change { id: id(number), kind: ChangeKind::Update, facts, state, lines: vec![] }
}

/// Commits a batch with one change, whose ID is its sequence number.
fn commit(journal: &Journal<FsDisk>, content_bytes: usize) -> Mark {
    journal.append(change(journal.next_sequence(), content_bytes), None);
    block_on(journal.commit(Time(1))).unwrap();
    journal.durable()
}

fn segment(number: u32) -> String {
    Segments::<FsDisk>::file_name(number)
}

impl Shard {
    fn new() -> Shard {
        Shard(tempfile::tempdir().unwrap())
    }

    fn disk(&self) -> FsDisk {
        FsDisk::new(self.0.path())
    }

    fn segments(&self) -> Segments<FsDisk> {
        Segments::new(self.disk(), SALT)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn file(&self, name: &str) -> File {
        File::options().read(true).write(true).open(self.path(name)).unwrap()
    }

    /// A second call undoes it.
    fn flip(&self, name: &str, offset: u64) {
        let (file, mut byte) = (self.file(name), [0]);
        file.read_exact_at(&mut byte, offset).unwrap();
        file.write_all_at(&[byte[0] ^ 1 << (offset % 8)], offset).unwrap();
    }

    /// Reads the log and changes nothing.
    fn replay(&self) -> Result<(Replay<FsDisk>, Vec<Change>), LogError> {
        let (mut replay, mut changes) = (block_on(Replay::start(self.segments(), None))?, vec![]);
        while let Some(batch) = block_on(replay.next())? {
            changes.extend(batch.changes.into_iter().map(|logged| logged.change));
        }
        Ok((replay, changes))
    }

    fn open(&self) -> Journal<FsDisk> {
        block_on(self.replay().unwrap().0.finish(SEGMENT_BYTES)).unwrap().0
    }
}
