//! Writes a file under its final name, for a server that cannot rename.
//!
//! The name is logged before the file is created, and again before any content is sent. So the next
//! attempt knows whether the partner can have seen content, and which file is ours to finish.

use super::content::Likeness;
use super::job::{Failure, Job, unless_refused};
use super::resume::{File, Remark, Step};
use crate::client::{Cause, Opening, SftpError, Upload};

const INTERRUPTED: &str = "writing it under its final name was interrupted, and it has gone or \
                           changed since, so the partner may have all of it or a part";

impl Job<'_, '_> {
    /// Does nothing for a part that is written.
    pub async fn write_directly(&mut self, part: usize) -> Result<(), Failure> {
        let resumed = match self.step(part) {
            Some(step @ (Step::Named | Step::Created)) => self.reopen(part, step).await?,
            _ => None,
        };
        if self.step(part) == Some(Step::Written) {
            return Ok(());
        }
        let mut upload = match resumed {
            Some(upload) => upload,
            None => self.create_under_free_name(part).await?,
        };
        self.file(part).step = Step::Created;
        self.progress.save("the file is created under its final name").await?;
        let remark = match self.send(part, &mut upload).await {
            Ok(remark) => remark,
            Err(failure) => {
                let path = self.file(part).path.clone();
                // Unless it can be removed, it stays open: a server takes a closed file for a whole one.
                if let Ok(true) = self.connection.remove(&path).await {
                    let _ = upload.close().await;
                    self.give_up(part).await?;
                }
                return Err(failure);
            }
        };
        upload.close().await?;
        self.mark_written(part, remark);
        // Only now is it clear that the refusal was about renaming, and not about the folder.
        if self.cannot_rename {
            self.target.renaming.note();
        }
        Ok(())
    }

    /// Gives the file that an earlier connection has begun, if it is still there and unfinished.
    async fn reopen(&mut self, part: usize, step: Step) -> Result<Option<Upload>, Failure> {
        let path = self.file(part).path.clone();
        self.reservations[part] = self.target.reserved_names.reserve(&path);
        let is_free = self.reservations[part].is_some();
        if step == Step::Named {
            let found = unless_refused(self.connection.lstat(&path).await)?.flatten();
            if !is_free || found.is_none_or(|found| found.size != Some(0)) {
                return Ok(None);
            }
        } else if !is_free {
            let text = format!("another delivery is looking at {path}; this one follows it");
            return Err(SftpError::new(Cause::Failed, text).into());
        } else {
            match self.compare(part, &path).await? {
                Likeness::Beginning => {}
                Likeness::Same => {
                    self.file(part).remarks.push(Remark::NotSynced);
                    self.mark_written(part, Some(Remark::Found));
                    return Ok(None);
                }
                Likeness::Unknown => {
                    return self.ask_a_person(part, INTERRUPTED).await.map(|()| None);
                }
            }
        }
        Ok(Some(Upload::open(self.connection, &path, Opening::Again).await?))
    }

    async fn create_under_free_name(&mut self, part: usize) -> Result<Upload, Failure> {
        let mut remarks = vec![Remark::NotRenamed];
        remarks.extend(self.has_left_files.then_some(Remark::TemporaryFileLeft));
        let file = File { path: self.wanted_path(part), step: Step::Named, witness: None, remarks };
        self.progress.parts[part].file = Some(file);
        self.progress.parts[part].may_repeat = false;
        let (mut refused, mut refusals) = (None, 0);
        loop {
            self.choose_name(part, refused.as_deref()).await?;
            self.progress.save("the file's name is chosen").await?;
            let path = self.file(part).path.clone();
            let error = match self.create(&path, Opening::New).await {
                Err(error) if error.is_answer() => error,
                created => return Ok(created?),
            };
            refusals += 1;
            if !self.may_be_taken(part, refusals).await? {
                self.give_up(part).await?;
                return Err(error.into());
            }
            refused = Some(path);
        }
    }
}
