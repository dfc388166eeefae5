//! Reads one claimed file into the hub.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use consign_hub::{Admission, Describer, HubError, SpoolError};
use consign_model::{Event, Facts, MessageId, Part, QueueKey, SmolStr};

use super::claim::Claim;
use super::envelope::{polled_content_type, polled_submission};
use super::kept::Sent;
use super::scan::{FileVersion, ListedFile};
use super::{Poller, inspect, open_files};
use crate::folder::{FileError, readable};

const CHUNK_BYTES: u64 = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub(super) enum Declined {
    #[error(transparent)]
    Unreadable(#[from] FileError),
    #[error("{0} changed while it was read, and waits until it is finished")]
    Changed(String),
    #[error("the files wait, because the queue of {0} is at its `high_threshold`")]
    QueueFull(QueueKey),
    #[error("the files wait, because {0}")]
    Storage(#[from] SpoolError),
    #[error("the files wait, because the source is stopped")]
    Stopped,
    #[error(transparent)]
    Unknown(#[from] HubError),
}

impl Poller {
    /// `Ok` once the hub has the file, from now or from before a crash.
    pub(super) async fn submit(
        &self,
        claim: &Claim,
        file: &ListedFile,
        released_by: Option<SmolStr>,
    ) -> Result<Sent, Declined> {
        let (hub, settings) = (self.shard.hub(), &self.settings);
        if !hub.has_space_for(file.version.size) {
            return Err(SpoolError::LowSpace.into());
        }
        let key = format!("poller\n{}", claim.name.key(file));
        let id = hub.new_id(Some(&key));
        let mut submission = polled_submission(&self.name, settings, id);
        submission.facts.repeat_key = Some(key);
        let mut reading = Some(Reading {
            path: claim.path(file),
            version: file.version,
            may_be_open: released_by.is_some(),
            is_remote: self.outbox.is_remote,
            file: None,
        });
        let part = self.read(id, readable(&file.name), &mut reading, &mut submission.facts).await;
        if let Some(unfinished) = reading.filter(|reading| reading.file.is_some()) {
            self.folder.run(move |_| drop(unfinished)).await;
        }
        let part = part?;
        let (size, digest) = (part.content.len(), part.digest);
        let sent =
            Sent { message: id.to_string(), size, digest, modified: Some(file.version.modified) };
        submission.facts.parts.push(part);

        let path = readable(settings.directory.join(&file.name));
        let mut line = format!("took the file {path}, {size} bytes");
        if let Some(user) = released_by {
            line.push_str(&format!("; it was held, and {user} released it"));
        }
        submission.events.push(Event::received(line));
        let (submission, result) = match hub.admit(submission).await? {
            Admission::Stored => return Ok(sent),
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
        while !self.stop.is_closed()
            && let Some(mut current) = reading.take()
        {
            let (chunk, current) = self.folder.run(move |_| (current.next(), current)).await;
            let is_last = current.file.is_none();
            *reading = Some(current);
            let chunk = chunk?.ok_or_else(|| Declined::Changed(name.clone()))?;
            self.shard.compute(|| describer.push(&chunk)).await;
            spool.write(&chunk).await?;
            if is_last {
                let content_type = polled_content_type(&self.settings);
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

struct Reading {
    path: PathBuf,
    version: FileVersion,
    may_be_open: bool,
    is_remote: bool,
    /// Open between the first chunk and the last.
    file: Option<File>,
}

impl Reading {
    /// `None` if the file has changed since it was listed, or may yet.
    fn next(&mut self) -> Result<Option<Vec<u8>>, FileError> {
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
