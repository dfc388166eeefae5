//! `to = "{edi_receiver}"`: one message for each interchange of a file, for any source.
//!
//! A file is read twice. A [`FileSurvey`] finds its pieces, so that nothing is stored of a file that
//! cannot be read to its end. A [`Split`] then gets the same bytes again, and admits each piece under
//! the file's key and the piece's position. Doing that again after a crash makes no second message.

mod address;
mod admit;
mod full_queue;
mod label;

use std::collections::BTreeSet;

use bytes::Bytes;
use consign_core::{PushBack, Submission};
use consign_edi::{Cutter, Piece};
use consign_model::{MessageId, QueueKey, SmolStr};

pub(crate) use self::address::partner_by_edi_receiver;
pub use self::address::{UNKNOWN_EDI_RECEIVER, address_again, address_by_edi_id};
use self::admit::{BATCH_PIECES_MAX, ReadPiece};
pub use self::admit::{FullQueues, ordered_queues};
pub use self::full_queue::full_queue;
use crate::{Describer, Hub, HubError, SpoolError, Upload};

/// The detail that ties a message to the exact file that it was cut from.
const FILE_DIGEST: &str = "file_digest";

/// The first reading of a file.
#[derive(Default)]
pub struct FileSurvey {
    cutter: Cutter,
    hasher: blake3::Hasher,
}

/// What that reading found.
pub struct SurveyedFile {
    pub pieces: Vec<Piece>,
    /// As that of a message's part.
    pub digest: [u8; 16],
}

impl FileSurvey {
    pub fn push(&mut self, bytes: &[u8]) {
        self.cutter.push(bytes);
        self.hasher.update(bytes);
    }

    pub fn finish(self) -> SurveyedFile {
        let mut digest = [0; 16];
        self.hasher.finalize_xof().fill(&mut digest);
        SurveyedFile { pieces: self.cutter.finish(), digest }
    }
}

/// What all messages of one file have in common.
pub struct SplitSource {
    /// Each message is a copy of it. Its repeat key, if it has one, is the file's.
    pub template: Submission,
    pub file_name: Option<String>,
    pub content_type: String,
    /// For the history, such as "the file outbox/orders.edi".
    pub origin: String,
}

/// What is done about a queue at its high threshold.
pub enum OnFullQueue {
    /// Its partner's pieces are left for later, and the others go on.
    Defer(FullQueues),
    /// For a sender that cannot come back for the rest: a file is taken whole or not at all. One
    /// that has not been begun is turned away by this queue, or by one that its first piece meets.
    RefuseFile(Option<QueueKey>),
}

#[derive(Debug, thiserror::Error)]
pub enum SplitError {
    #[error(transparent)]
    Storage(#[from] SpoolError),
    #[error(transparent)]
    Hub(#[from] HubError),
    /// Only with [`OnFullQueue::RefuseFile`], and before anything is stored.
    #[error("the queue of {0} is at its high_threshold")]
    QueueFull(QueueKey),
    /// Only with [`OnFullQueue::RefuseFile`], and before anything is stored.
    #[error("message {0} was cut from another file with the same key")]
    OtherFile(MessageId),
}

/// What has become of the pieces so far.
#[derive(Default)]
pub struct SplitOutcome {
    /// By the position of their pieces.
    pub messages: Vec<(usize, MessageId)>,
    /// How many of them are new.
    pub stored: usize,
    /// A piece is not what the earlier message with its key has.
    pub has_changed: bool,
    /// Those whose pieces are left for later.
    pub deferred_partners: BTreeSet<SmolStr>,
}

/// The second reading: [`write`](Self::write) all of the file, then call [`end`](Self::end).
pub struct Split {
    hub: Hub,
    source: SplitSource,
    file: SurveyedFile,
    interchanges: usize,
    /// The positions of the pieces that are still to be admitted, if that is known.
    wanted: Option<BTreeSet<usize>>,
    /// Of the next byte, and of the piece that it belongs to or comes before.
    offset: u64,
    position: usize,
    interchanges_begun: usize,
    current: Option<(Submission, Box<dyn Upload>, Describer)>,
    batch: Vec<ReadPiece>,
    on_full_queue: OnFullQueue,
    outcome: SplitOutcome,
}

impl Split {
    pub fn new(
        hub: Hub,
        source: SplitSource,
        file: SurveyedFile,
        wanted: Option<BTreeSet<usize>>,
        on_full_queue: OnFullQueue,
    ) -> Split {
        Split {
            hub,
            source,
            interchanges: file.pieces.iter().filter(|piece| piece.is_interchange()).count(),
            file,
            wanted,
            offset: 0,
            position: 0,
            interchanges_begun: 0,
            current: None,
            batch: Vec::new(),
            on_full_queue,
            outcome: SplitOutcome::default(),
        }
    }

    /// An empty file needs one call too.
    pub async fn write(&mut self, chunk: Bytes) -> Result<(), SplitError> {
        let (chunk_start, chunk_end) = (self.offset, self.offset + chunk.len() as u64);
        self.offset = chunk_end;
        while let Some(piece) = self.file.pieces.get(self.position) {
            let range = piece.range.clone();
            if range.start >= chunk_end && !range.is_empty() {
                break;
            } else if range.start >= chunk_start {
                self.begin_piece();
            }
            let within =
                |offset: u64| (offset.clamp(chunk_start, chunk_end) - chunk_start) as usize;
            if let Some((_, upload, describer)) = &mut self.current {
                let bytes = chunk.slice(within(range.start)..within(range.end));
                describer.push(&bytes);
                upload.write(bytes).await?;
            }
            if range.end > chunk_end {
                break;
            }
            self.end_piece().await?;
        }
        Ok(())
    }

    /// Whether every piece has been admitted or deferred.
    pub fn is_complete(&self) -> bool {
        self.position == self.file.pieces.len() && self.batch.is_empty()
    }

    /// Must be called after an error too, to remove what was read and not admitted.
    pub async fn end(mut self) -> (SplitOutcome, OnFullQueue) {
        for piece in self.batch {
            self.hub.abandon(piece.submission).await;
        }
        self.outcome.messages.sort_unstable();
        (self.outcome, self.on_full_queue)
    }

    fn begin_piece(&mut self) {
        let piece = &self.file.pieces[self.position];
        self.interchanges_begun += usize::from(piece.is_interchange());
        if self.wanted.as_ref().is_some_and(|wanted| !wanted.contains(&self.position)) {
            return;
        }
        let mut submission = self.source.template.clone();
        let key = submission.facts.repeat_key.take().map(|key| format!("{key}\n{}", self.position));
        submission.id = self.hub.new_id(key.as_deref());
        submission.facts.repeat_key = key;
        submission.facts.created_at = submission.id.time();
        submission.facts.details.push(FILE_DIGEST, label::hex(self.file.digest));
        submission.events.splice(0..0, self.label().history(&self.source.origin));
        submission.push_back = match &self.on_full_queue {
            OnFullQueue::RefuseFile(_) if self.position > 0 => PushBack::Never,
            OnFullQueue::RefuseFile(Some(queue)) => PushBack::By(Box::new(queue.clone())),
            _ => PushBack::AtThreshold,
        };
        match &piece.receiver {
            Ok(receiver) => address_by_edi_id(&self.hub.config(), &mut submission, receiver),
            Err(flaw) => address::fail_for_flaw(&mut submission, *flaw),
        }
        if !self.defer_if_partner_waits(&submission.facts.to) {
            let upload = self.hub.upload(submission.id);
            self.current = Some((submission, upload, Describer::default()));
        }
    }

    fn label(&self) -> label::Label<'_> {
        label::Label {
            piece: &self.file.pieces[self.position],
            is_only_piece: self.file.pieces.len() == 1,
            number: self.interchanges_begun,
            total: self.interchanges,
        }
    }

    async fn end_piece(&mut self) -> Result<(), SplitError> {
        if let Some((mut submission, upload, describer)) = self.current.take() {
            let content = upload.finish().await?;
            let name = self.source.file_name.as_deref().map(|name| self.label().file_name(name));
            let (facts, content_type) = (&mut submission.facts, self.source.content_type.clone());
            let part = describer.finish(name, content_type, content, &mut facts.identifiers);
            facts.parts.push(part);
            self.batch.push(ReadPiece { position: self.position, submission });
        }
        self.position += 1;
        let decides_for_file =
            self.position == 1 && matches!(self.on_full_queue, OnFullQueue::RefuseFile(_));
        let is_last = self.position == self.file.pieces.len();
        if decides_for_file || is_last || self.batch.len() == BATCH_PIECES_MAX {
            self.admit_batch().await?;
        }
        Ok(())
    }
}
