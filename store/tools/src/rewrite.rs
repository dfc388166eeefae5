//! Writes messages to a new generation of logs, each as one record that holds all of it.

use std::path::Path;
use std::time::Duration;

use consign_log::{
    Checkpoint, CheckpointWriter, FsDisk, Index, IndexEntry, Journal, LogEnd, LogError, Logged,
    MANIFEST, Manifest, Position, Replay, Segments, Unfinished, log_ends_path, write_log_ends,
};
use consign_model::{Message, MessageId, Time};
use futures_lite::future::block_on;

use crate::error::failed;
use crate::log_scan::LogScan;
use crate::{Progress, ToolError, files};

const SEGMENT_BYTES: u32 = 64 << 20;
const BATCH_BYTES: usize = 1 << 20;
/// Retention drops whole segments, so each holds the messages of about this long.
const SEGMENT_SPAN: Duration = Duration::from_hours(24);
const CHECKPOINT_PIECE_MESSAGES: usize = 512;

/// Puts a generation in force.
pub(crate) fn switch_to(directory: &Path, manifest: &Manifest) -> Result<(), ToolError> {
    files::write_json(&directory.join(MANIFEST), manifest)
}

/// Writes the logs that `manifest` names, and removes them again if it fails. `read` gives each
/// message, with its inline content held in memory, or leaves it out.
pub(crate) fn rewrite(
    scans: &[LogScan],
    directory: &Path,
    manifest: &Manifest,
    progress: &dyn Progress,
    mut read: impl FnMut(&LogScan, MessageId, Position) -> Result<Option<Message>, ToolError>,
) -> Result<(), ToolError> {
    let heads = scans.iter().flat_map(|it| it.heads.iter().map(move |(&id, &at)| (id, it, at)));
    let mut heads: Vec<_> = heads.collect();
    heads.sort_unstable_by_key(|&(id, ..)| (id.shard(manifest.shards), id));
    progress.begin("writing messages", heads.len() as u64);
    let mut heads = heads.into_iter().peekable();
    let logs = directory.join(manifest.log_directory());
    // An interrupted run may have left one.
    files::remove(&logs)?;
    let write_shard = |shard| {
        let path = directory.join(manifest.shard_directory(shard));
        files::create_directory(&path)?;
        let segments = Segments::new(FsDisk::new(path), manifest.shard_salt(shard));
        let mut log = block_on(NewLog::create(segments))?;
        while let Some((id, scan, head)) =
            heads.next_if(|(id, ..)| id.shard(manifest.shards) == shard)
        {
            if let Some(message) = read(scan, id, head)? {
                block_on(log.add(message))?;
            }
            progress.advance();
        }
        Ok(block_on(log.finish())?)
    };
    let ends: Result<Vec<LogEnd>, ToolError> = (0..manifest.shards).map(write_shard).collect();
    let ends_path = log_ends_path(directory, manifest);
    let written = ends.and_then(|ends| {
        write_log_ends(directory, manifest, &ends).map_err(failed("write", &ends_path))
    });
    if written.is_err() {
        let _ = files::remove(&logs);
        let _ = files::remove(&ends_path);
    }
    written
}

/// Batches are dated by their messages, or retention would start counting afresh.
struct NewLog {
    journal: Journal<FsDisk>,
    index: Index<FsDisk>,
    unfinished: Vec<Unfinished>,
    /// When the latest message, and the first of the last span, arrived.
    latest: Option<Time>,
    span_start: Option<Time>,
}

impl NewLog {
    async fn create(segments: Segments<FsDisk>) -> Result<NewLog, LogError> {
        let index = Checkpoint::none(&segments).await?.index;
        let (journal, _) = Replay::start(segments, None).await?.finish(SEGMENT_BYTES).await?;
        Ok(NewLog { journal, index, unfinished: Vec::new(), latest: None, span_start: None })
    }

    /// In the order of their IDs.
    async fn add(&mut self, message: Message) -> Result<(), LogError> {
        let (id, arrived) = (message.id, message.id.time());
        if arrived.since(*self.span_start.get_or_insert(arrived)) > SEGMENT_SPAN {
            self.journal.end_segment();
            self.commit().await?;
            self.span_start = Some(arrived);
        } else if self.journal.gathered_bytes() >= BATCH_BYTES {
            self.commit().await?;
        }
        self.latest = Some(arrived);
        let Logged { location, change, .. } = self.journal.append(message.into_copy(), None);
        let state = change.state;
        match state.is_finished() {
            true => self.index.insert(IndexEntry {
                id,
                head: location.head,
                holds_key: state.holds_key,
            }),
            false => self.unfinished.push(Unfinished { id, location, state }),
        }
        Ok(())
    }

    async fn commit(&self) -> Result<(), LogError> {
        let now = Time::now();
        self.journal.commit(self.latest.unwrap_or(now).min(now)).await.map(drop)
    }

    async fn finish(self) -> Result<LogEnd, LogError> {
        self.commit().await?;
        // The seal also gives back the rest of the segment.
        self.journal.end_segment();
        self.commit().await?;
        let (segments, mark) = (self.journal.segments(), self.journal.durable());
        let mut checkpoint = CheckpointWriter::begin(segments, &self.index, mark).await?;
        for piece in self.unfinished.chunks(CHECKPOINT_PIECE_MESSAGES) {
            checkpoint.add(piece.to_vec()).await?;
        }
        checkpoint.finish(&self.index).await?;
        Ok(mark.into())
    }
}
