//! Reads claimed files into the hub.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use consign_connector::polling::polled_submission;
use consign_hub::split::ordered_queues;
use consign_hub::{Admission, Describer, Hub, HubError, SpoolError, Submission};
use consign_model::{Event, Facts, INLINE_BYTES_MAX, MessageId, Part, QueueKey, SmolStr};
use consign_reactor::cpu::{self, Work};
use consign_reactor::pool;

use super::backlog::Batch;
use super::claim::Claim;
use super::kept::Sent;
use super::scan::{FileVersion, ListedFile};
use super::{Poller, inspect, open_files};
use crate::folder::{FileError, Folder, readable};

const CHUNK_BYTES: u64 = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub(super) enum Declined {
    #[error(transparent)]
    Unreadable(#[from] FileError),
    #[error("{0} changed while it was read, and waits until it is finished")]
    Changed(String),
    #[error("the files wait, because the queue of {0} is at its `high_threshold`")]
    QueueFull(QueueKey),
    #[error("some interchanges of {0} wait, because a queue is at its `high_threshold`")]
    Deferred(String),
    #[error("the files wait, because {0}")]
    Storage(#[from] SpoolError),
    #[error("the files wait, because the source has stopped here")]
    Stopped,
    #[error(transparent)]
    Unknown(#[from] HubError),
}

impl Declined {
    /// Otherwise the next file would be declined too.
    pub fn is_about_the_file(&self) -> bool {
        matches!(self, Declined::Unreadable(_) | Declined::Changed(_) | Declined::Deferred(_))
    }
}

/// A file that is read, and not yet admitted.
pub(super) struct ReadFile {
    submission: Submission,
    sent: Sent,
}

impl ReadFile {
    /// Whether it must be admitted before the next file is, because a target would notice their order.
    pub fn keeps_order(&self, hub: &Hub) -> bool {
        !ordered_queues(hub, &self.submission).is_empty()
    }

    /// `Ok` once the hub has the file, from now or from before a crash.
    pub async fn admit(self, hub: Hub) -> Result<Sent, Declined> {
        let ReadFile { submission, sent } = self;
        let (submission, result) = match hub.admit(submission).await? {
            Admission::Stored(_) => return Ok(sent),
            // The file may have changed since it became that message.
            Admission::Repeat { original, facts, submission } => {
                let digest = facts.parts.first().map(|part| part.digest).unwrap_or_default();
                let modified = sent.modified.filter(|_| digest == sent.digest);
                (
                    submission,
                    Ok(Sent {
                        message: original.to_string(),
                        size: facts.size(),
                        digest,
                        modified,
                    }),
                )
            }
            Admission::PushedBack { queue, submission } => {
                (submission, Err(Declined::QueueFull(queue)))
            }
        };
        hub.abandon(*submission).await;
        result
    }
}

/// Where a claimed file was found, for the history.
pub(super) fn origin_of(claim: &Claim, file: &ListedFile) -> String {
    format!("the file {}", readable(claim.outbox.join(&file.name)))
}

impl Poller {
    /// It has its key, and no content and no history yet.
    pub(super) fn new_submission(
        &self,
        batch: &Batch,
        claim: &Claim,
        file: &ListedFile,
    ) -> Submission {
        let key = format!("poller\n{}", claim.name.key(file));
        let id = self.shard.hub().new_id(Some(&key));
        let mut submission = polled_submission(&self.name, &self.settings.polling, &batch.to, id);
        submission.facts.repeat_key = Some(key);
        submission
    }

    /// `directory` is where the file was listed.
    pub(super) fn reading(&self, claim: &Claim, directory: &Path, file: &ListedFile) -> Reading {
        Reading {
            path: claim.path(file),
            version: file.version,
            may_be_open: self.holds.released_by(directory, file).is_some(),
            is_remote: self.outbox.is_remote,
            file: None,
            whole: None,
        }
    }

    /// One for each file of the claim. The small ones are read already, in one call to the folder.
    pub(super) async fn begin_reading(&self, claim: &Claim, directory: &Path) -> Vec<Reading> {
        let reading = |file| self.reading(claim, directory, file);
        let mut readings: Vec<_> = claim.files.iter().map(reading).collect();
        let read_small = move |_: &Folder| {
            for reading in
                readings.iter_mut().filter(|it| it.version.size <= INLINE_BYTES_MAX as u64)
            {
                pool::note_progress();
                reading.whole = Some(reading.next());
                // It is still open only if it has grown, and then it is declined.
                reading.file = None;
            }
            readings
        };
        self.folder.run(read_small).await
    }

    pub(super) async fn read_file(
        &self,
        batch: &Batch,
        claim: &Claim,
        file: &ListedFile,
        reading: Reading,
        released_by: Option<SmolStr>,
    ) -> Result<ReadFile, Declined> {
        if !self.shard.hub().has_space_for(file.version.size) {
            return Err(SpoolError::LowSpace.into());
        }
        let mut submission = self.new_submission(batch, claim, file);
        let id = submission.id;
        let mut reading = Some(reading);
        let part = self.read(id, readable(&file.name), &mut reading, &mut submission.facts).await;
        if let Some(unfinished) = reading.filter(Reading::is_open) {
            self.folder.run(move |_| drop(unfinished)).await;
        }
        let part = part?;
        let (size, digest) = (part.content.len(), part.digest);
        let sent =
            Sent { message: id.to_string(), size, digest, modified: Some(file.version.modified) };
        submission.facts.parts.push(part);

        let mut line = format!("took {}, {size} bytes", origin_of(claim, file));
        if let Some(user) = released_by {
            line.push_str(&format!("; it was held, and {user} released it"));
        }
        submission.events.push(Event::received(line));
        Ok(ReadFile { submission, sent })
    }

    /// Leaves `reading` to the caller, since closing its file may block.
    async fn read(
        &self,
        id: MessageId,
        name: String,
        reading: &mut Option<Reading>,
        facts: &mut Facts,
    ) -> Result<Part, Declined> {
        let (mut spool, mut describer) =
            (self.shard.spool(id, consign_connector::SpoolPurpose::Intake), Describer::default());
        while !self.must_stop()
            && let Some(mut current) = reading.take()
        {
            let (chunk, current) = match current.whole.take() {
                Some(whole) => (whole, current),
                None => self.folder.run(move |_| (current.next(), current)).await,
            };
            let is_last = !current.is_open();
            *reading = Some(current);
            let chunk = chunk?.ok_or_else(|| Declined::Changed(name.clone()))?;
            cpu::compute(Work::New, || describer.push(&chunk)).await;
            spool.write(&chunk).await?;
            if is_last {
                let content_type = self.settings.polling.content_type();
                let content = spool.finish().await?;
                return Ok(describer.finish(
                    Some(name),
                    content_type.into(),
                    content,
                    &mut facts.identifiers,
                ));
            }
        }
        Err(Declined::Stopped)
    }
}

pub(super) struct Reading {
    pub path: PathBuf,
    version: FileVersion,
    may_be_open: bool,
    is_remote: bool,
    /// Open between the first chunk and the last.
    file: Option<File>,
    /// What [`Reading::next`] gave for a small file.
    whole: Option<Result<Option<Vec<u8>>, FileError>>,
}

impl Reading {
    /// After a chunk, whether more follow. Closing the file may block.
    pub fn is_open(&self) -> bool {
        self.file.is_some()
    }

    /// `None` if the file has changed since it was listed, or may yet.
    pub fn next(&mut self) -> Result<Option<Vec<u8>>, FileError> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                let file = inspect::open(&self.path).map_err(FileError::of("open", &self.path))?;
                // Its producer may have opened it again just before it was claimed.
                if !self.may_be_open
                    && open_files::lease_shows_writer(&file, self.is_remote) == Some(true)
                {
                    return Ok(None);
                }
                file
            }
        };
        let mut chunk = Vec::with_capacity(CHUNK_BYTES.min(self.version.size + 1) as usize);
        let read = (&file).take(CHUNK_BYTES).read_to_end(&mut chunk);
        if read.map_err(FileError::of("read", &self.path))? as u64 == CHUNK_BYTES {
            self.file = Some(file);
        }
        Ok(self.version.still_fits(&self.path).then_some(chunk))
    }
}
