//! Reads one claimed file into the hub.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use consign_log::{Direction, Facts, MessageId, Part};
use consign_net::pool;
use consign_runtime::{Admission, Describer, HubError, Intake, QueueKey, SpoolError, Submission};
use rustix::fs::OFlags;

use super::Poller;
use super::claim::{self, Claim};
use super::scan::Found;
use crate::attempt::UNKNOWN_TYPE;
use crate::files::FileError;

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
    pub(super) async fn submit(&self, claim: &Claim, file: &Found) -> Result<(), Declined> {
        let (hub, settings) = (self.shard.hub(), &self.settings);
        if !hub.has_space_for(file.stamp.size()) {
            return Err(SpoolError::LowSpace.into());
        }
        let direction = match settings.direction {
            consign_config::Direction::Inbound => Direction::Inbound,
            consign_config::Direction::Outbound => Direction::Outbound,
        };
        let key = format!("poller\n{}", claim.key(file));
        let (id, now) = (hub.new_id(Some(&key)), consign_runtime::now());
        let mut facts = Facts::new(direction, &self.name, &settings.from, &settings.to, now);
        facts.repeat_key = Some(key);
        let part = self.read(id, claim.path(file), file, &mut facts).await?;
        facts.parts.push(part);

        let path = settings.directory.join(&file.name);
        let line = format!("took the file {}, {} bytes", path.display(), facts.size());
        let submission = Submission::new(id, facts, Intake::Accept, line);
        let (submission, result) =
            match hub.admit(Submission { group: settings.group.clone(), ..submission }).await? {
                Admission::Stored => return Ok(()),
                Admission::Repeat { submission, .. } => (submission, Ok(())),
                Admission::PushedBack { queue, submission } => {
                    (submission, Err(Declined::QueueFull(queue)))
                }
            };
        hub.abandon(*submission).await;
        result
    }

    async fn read(
        &self,
        id: MessageId,
        path: PathBuf,
        found: &Found,
        facts: &mut Facts,
    ) -> Result<Part, Declined> {
        let (mut spool, mut describer) = (self.shard.spool(id), Describer::default());
        let name = found.name.to_string_lossy().into_owned();
        let mut reading = Reading { path, found: found.clone(), file: None };
        loop {
            if self.stop.is_closed() {
                return Err(Declined::Stopped);
            }
            let chunk;
            (chunk, reading) = pool::run(move || (reading.next(), reading)).await;
            let chunk = chunk?.ok_or_else(|| Declined::Changed(name.clone()))?;
            self.shard.compute(|| describer.push(&chunk)).await;
            spool.write(&chunk).await?;
            if (chunk.len() as u64) < CHUNK_BYTES {
                break;
            }
        }
        let content_type = self.settings.content_type.as_deref().unwrap_or(UNKNOWN_TYPE).to_owned();
        Ok(describer.finish(
            Some(name),
            content_type,
            spool.finish().await?,
            &mut facts.identifiers,
        ))
    }
}

struct Reading {
    path: PathBuf,
    found: Found,
    file: Option<File>,
}

impl Reading {
    /// The last chunk is short. `None` if the file has changed since it was listed.
    fn next(&mut self) -> Result<Option<Vec<u8>>, FileError> {
        let file = match &self.file {
            Some(file) => file,
            None => {
                // Someone may have put a link or a pipe in its place.
                let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
                let opened = File::options().read(true).custom_flags(flags).open(&self.path);
                self.file.insert(opened.map_err(FileError::of("open", &self.path))?)
            }
        };
        let mut chunk = Vec::with_capacity(CHUNK_BYTES.min(self.found.stamp.size() + 1) as usize);
        file.take(CHUNK_BYTES)
            .read_to_end(&mut chunk)
            .map_err(FileError::of("read", &self.path))?;
        Ok(claim::is_unchanged(&self.path, self.found.stamp).then_some(chunk))
    }
}
