//! Renames a staged file, and finds out whether a rename has happened.

use russh_sftp::protocol::FileAttributes;

use super::content::Likeness;
use super::job::{Failure, Job, unless_refused};
use super::resume::{Remark, Step};
use super::stage::with_hint;
use crate::client::{Cause, SftpError};

const VANISHED: &str = "the connection or the hub failed during the rename, and the server now has \
                        neither the file nor our temporary ones";
const TAKEN_EARLY: &str = "its temporary file vanished before the rename. Have the server leave \
                           names that start with a dot alone, or set `rename = false`";

impl Job<'_, '_> {
    /// Finds out what has become of a file that an earlier connection has left.
    pub async fn trace(&mut self, part: usize) -> Result<(), Failure> {
        let temporary = match self.step(part) {
            Some(Step::Staged(temporary)) => temporary,
            Some(Step::Untraceable) => return self.ask_a_person(part, "it has vanished").await,
            _ => return Ok(()),
        };
        let size = self.documents[part].size();
        match unless_refused(self.connection.lstat(&temporary).await)? {
            // The server hides its files, so only the rename can tell.
            None => {}
            Some(Some(found)) if found.size.is_none_or(|it| it == size) => {
                let is_linked = self.is_linked(part, &temporary, &found).await?;
                if is_linked {
                    self.mark_written(part, Some(Remark::Found));
                    self.progress.save("the file has its name").await?;
                    self.remove(&temporary).await?;
                }
            }
            Some(None) if !self.progress.parts[part].is_untried => self.judge(part, true).await?,
            // It was never renamed, and the server has lost some or all of it.
            Some(_) => drop(self.give_up(part).await?),
        }
        Ok(())
    }

    /// OpenSSH renames by making a link and then removing the old name, and may have died between the
    /// two. SFTP shows no inodes, but a time that is set under one name shows under the other.
    async fn is_linked(
        &mut self,
        part: usize,
        temporary: &str,
        staged: &FileAttributes,
    ) -> Result<bool, SftpError> {
        let (connection, path) = (self.connection, &self.file(part).path);
        let look = async || {
            let found = unless_refused(connection.lstat(path).await)?.flatten();
            Ok::<_, SftpError>(found.filter(|it| it.size == staged.size).and_then(|it| it.mtime))
        };
        let Some(time) = look().await?.filter(|time| Some(*time) == staged.mtime) else {
            return Ok(false);
        };
        // Some file systems keep times in steps of two seconds.
        let earlier = time.wrapping_sub(2);
        unless_refused(connection.set_modified(temporary, earlier).await)?;
        Ok(look().await? == Some(earlier))
    }

    /// For a file whose temporary name is gone. With `may_be_renamed`, we have sent a rename and do not
    /// know its answer.
    async fn judge(&mut self, part: usize, may_be_renamed: bool) -> Result<(), Failure> {
        let file = self.file(part).clone();
        let has_witness = match file.witness.as_ref().filter(|_| may_be_renamed) {
            Some(witness) => {
                unless_refused(self.connection.lstat(witness).await)?.flatten().is_some()
            }
            None => false,
        };
        if self.compare(part, &file.path).await? == Likeness::Same {
            self.mark_written(part, Some(Remark::Found));
        } else if has_witness {
            self.mark_written(part, Some(Remark::Inferred));
        } else {
            self.ask_a_person(part, if may_be_renamed { VANISHED } else { TAKEN_EARLY }).await?;
        }
        Ok(())
    }

    /// Does nothing unless the part is staged. If the server cannot rename, it gives the file up.
    pub async fn publish(&mut self, part: usize) -> Result<(), Failure> {
        let mut refusals = 0;
        while let Some(Step::Staged(temporary)) = self.step(part) {
            self.progress.save("content is on the server under a temporary name").await?;
            let path = self.file(part).path.clone();
            let was_untried = std::mem::take(&mut self.progress.parts[part].is_untried);
            let error = match self.connection.rename(&temporary, &path).await {
                Ok(()) => {
                    self.mark_written(part, None);
                    break;
                }
                Err(error) if error.is_answer() => error,
                Err(error) => return Err(error.into()),
            };
            // A server may have done what it reports as failed, so look.
            let is_gone = match unless_refused(self.connection.lstat(&temporary).await)? {
                Some(found) => found.is_none(),
                // An earlier rename may be why this one has failed.
                None => error.cause == Cause::Missing || !was_untried,
            };
            if is_gone && was_untried && error.cause != Cause::Missing {
                if self.compare(part, &path).await? == Likeness::Same {
                    self.mark_written(part, None);
                    break;
                }
                // It has refused the file and dropped it, as a server does that is busy.
                self.give_up(part).await?;
                return Err(error.into());
            } else if is_gone {
                // A rename from an earlier connection may have come just before this one.
                self.judge(part, !was_untried && error.cause == Cause::Missing).await?;
                // A person may have agreed to a second copy.
                self.stage(part).await?;
                if self.progress.parts[part].is_untried {
                    self.choose_name(part, None).await?;
                }
                continue;
            }
            self.progress.parts[part].is_untried = was_untried;
            refusals += 1;
            if self.may_be_taken(part, refusals).await? {
                self.choose_name(part, Some(&path)).await?;
            } else if error.cause == Cause::Denied {
                self.cannot_rename = true;
                self.has_left_files |= !self.give_up(part).await?;
            } else {
                return Err(with_hint(error.into()));
            }
        }
        Ok(())
    }
}
