//! One session's `/in`.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use consign_hub::SpoolError;
use consign_model::Time;
use russh_sftp::protocol::OpenFlags;

use super::intake::{self, NotTaken, ReceivedFile};
use super::login::Login;
use super::refusal::Refusal;
use super::state::ServerState;
use super::upload::Upload;

/// Clients check the size of what they have uploaded, or set its time. So a file that has become a
/// message can still be asked for by name, though it is not listed.
const RECENT_FOR: Duration = Duration::from_secs(60);
const RECENT_MAX: usize = 256;

pub(super) struct Inbox {
    server: Arc<ServerState>,
    login: Login,
    /// The name, size and time of each, newest first.
    recent: VecDeque<(String, u64, Time)>,
}

impl Inbox {
    pub fn new(server: Arc<ServerState>, login: Login) -> Inbox {
        Inbox { server, login, recent: VecDeque::new() }
    }

    /// Only the temporary files, each with its size and time.
    pub fn list(&self) -> Vec<(String, u64, Time)> {
        self.server.temporary_files().list(&self.login.partner)
    }

    pub fn size_and_time(&self, name: &str) -> Option<(u64, Time)> {
        let temporary = self.server.temporary_files().size_and_time(&self.login.partner, name);
        temporary.or_else(|| {
            let (_, size, time) = self.recent.iter().find(|(own, ..)| own == name)?;
            (Time::now().since(*time) < RECENT_FOR).then_some((*size, *time))
        })
    }

    pub fn open(&self, name: String, flags: OpenFlags) -> Result<Upload, Refusal> {
        let is_temporary = self.server.settings().is_temporary(&name);
        // Only the new end of such a file would come, and pass for a document.
        let continues = flags.contains(OpenFlags::APPEND) || is_temporary;
        let replaces = flags.contains(OpenFlags::TRUNCATE) && !flags.contains(OpenFlags::EXCLUDE);
        if continues && !replaces && self.size_and_time(&name).is_some() {
            return Err(Refusal::failed(
                "the file exists and cannot be added to; upload all of it",
            ));
        } else if !flags.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE) {
            return Err(Refusal::no_such_file());
        } else if !self.server.hub.has_space_for(0) {
            return Err(SpoolError::LowSpace.into());
        } else if is_temporary && !self.server.temporary_files().has_room_for(&self.login.partner) {
            return Err(Refusal::failed(
                "too many files wait to be renamed; rename or remove some",
            ));
        }
        Ok(Upload::new(self.server.clone(), self.login.clone(), name))
    }

    pub async fn close(&mut self, upload: Upload) -> Result<(), Refusal> {
        let Err(NotTaken { refusal, file }) = self.take(upload.finish().await?).await else {
            return Ok(());
        };
        intake::discard(&self.server, file.map(|file| *file)).await;
        Err(refusal)
    }

    /// For a file that has been closed or renamed.
    async fn take(&mut self, file: ReceivedFile) -> Result<(), NotTaken> {
        if self.server.settings().is_temporary(file.name()) {
            let replaced = self.server.temporary_files().insert(file);
            intake::discard(&self.server, replaced).await;
            return Ok(());
        }
        let (name, size) = (file.name().to_owned(), file.part.content.len());
        intake::admit(&self.server, file).await?;
        self.recent.truncate(RECENT_MAX - 1);
        self.recent.push_front((name, size, Time::now()));
        Ok(())
    }

    pub async fn rename(&mut self, old: &str, new: String) -> Result<(), Refusal> {
        let temporary = self.server.temporary_files().begin_rename(&self.login.partner, old);
        let Some(mut file) = temporary else { return self.rename_other(old, new) };
        file.part.file_name = Some(new);
        let Err(NotTaken { refusal, file }) = self.take(file).await else {
            self.server.temporary_files().end_rename(&self.login.partner, old);
            return Ok(());
        };
        if let Some(mut file) = file {
            file.part.file_name = Some(old.to_owned());
            let unwanted = self.server.temporary_files().undo_rename(*file);
            intake::discard(&self.server, unwanted).await;
        }
        Err(refusal)
    }

    fn rename_other(&mut self, old: &str, new: String) -> Result<(), Refusal> {
        if self.server.temporary_files().size_and_time(&self.login.partner, old).is_some() {
            return Err(Refusal::failed(
                "an earlier rename of it has not ended well; upload it again",
            ));
        }
        // It is a message already. A failure would only make its client upload it again.
        let recent = self.recent.iter_mut().find(|(own, ..)| own == old);
        let (name, ..) = recent.ok_or_else(Refusal::no_such_file)?;
        tracing::warn!(
            source = %self.server.name,
            "{} has renamed {old} to {new} after it became a message; add a pattern for such names \
             to `temporary_names`",
            self.login.partner
        );
        *name = new;
        Ok(())
    }

    pub async fn remove(&mut self, name: &str) -> Result<(), Refusal> {
        let temporary = self.server.temporary_files().remove(&self.login.partner, name);
        // A message cannot be taken back, and to its client it is like any file that has been collected.
        self.recent.retain(|(own, ..)| own != name);
        intake::discard(&self.server, temporary.ok_or_else(Refusal::no_such_file)?).await;
        Ok(())
    }
}
