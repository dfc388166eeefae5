//! Writes temporary files, and removes those that are no longer needed.
//!
//! A file that the log names is removed only after the log has given it up. Otherwise its absence
//! would look like a rename.

use std::collections::BTreeSet;

use super::job::{Failure, Job, unless_refused};
use super::names::split;
use super::resume::{File, Part, Step};
use crate::client::{Cause, Opening, SftpError};

/// After more attempts than this, one listing is cheaper than a removal for each.
const GUESSED_ATTEMPTS_MAX: u32 = 4;
/// Leftovers are looked for among so many entries of a folder.
const LISTED_ENTRIES_MAX: usize = 100_000;

impl Job<'_, '_> {
    /// The temporary file and its witness. With the lease's number, no attempt takes another's file
    /// for its own.
    fn temporary_paths(&self, part: usize, lease: u32) -> [String; 2] {
        let (wanted, delivery) = (self.wanted_path(part), self.attempt.lease.delivery);
        let folder = split(&wanted).0;
        ["tmp", "witness.tmp"].map(|ending| format!("{folder}.{delivery}.{lease}.{part}.{ending}"))
    }

    /// Does nothing for a part that has a file already.
    pub async fn stage(&mut self, part: usize) -> Result<(), Failure> {
        if self.step(part).is_some() {
            return Ok(());
        }
        let [temporary, witness] = self.temporary_paths(part, self.attempt.lease.number);
        self.progress.has_made_temporary_files = true;
        let has_witness = !self.target.removing.is_refused()
            && match unless_refused(self.create(&witness, Opening::Temporary).await)? {
                Some(upload) => unless_refused(upload.close().await)?.is_some(),
                None => false,
            };
        let steps = async {
            let mut upload = self.create(&temporary, Opening::Temporary).await?;
            let sent = self.send(part, &mut upload).await;
            let closed = upload.close().await;
            let remark = sent?;
            closed?;
            Ok::<_, Failure>(remark)
        };
        let remarks = match steps.await {
            Ok(remark) => Vec::from_iter(remark),
            Err(failure) => {
                for path in [witness, temporary] {
                    let _ = self.connection.remove(&path).await;
                }
                return Err(with_hint(failure));
            }
        };
        let (path, witness) = (self.wanted_path(part), has_witness.then_some(witness));
        let file = Some(File { path, step: Step::Staged(temporary), witness, remarks });
        self.progress.parts[part] = Part { file, is_untried: true, may_repeat: false };
        Ok(())
    }

    /// Forgets the part's file, so that it is written afresh. Returns whether nothing is left of it.
    pub async fn give_up(&mut self, part: usize) -> Result<bool, Failure> {
        let Some(file) = std::mem::take(&mut self.progress.parts[part]).file else {
            return Ok(true);
        };
        self.progress.save("the file is given up, and will be written afresh").await?;
        let mut is_clean = true;
        for path in temporary_files(&file) {
            is_clean &= self.remove(path).await?;
        }
        Ok(is_clean)
    }

    /// After an error, so that nothing stays behind if the delivery fails or is discarded.
    pub async fn give_up_untried(&mut self, error: &SftpError) -> Result<(), Failure> {
        for part in 0..self.documents.len() {
            if error.is_answer() && self.progress.parts[part].is_untried {
                self.give_up(part).await?;
            }
        }
        Ok(())
    }

    /// Removes what interrupted attempts have written and not logged.
    pub async fn remove_leftovers(&mut self) -> Result<(), SftpError> {
        let last = self.attempt.lease.number - u32::from(!self.progress.has_made_temporary_files);
        if last == 0 || !self.target.settings.rename {
            return Ok(());
        }
        let listed = match last > GUESSED_ATTEMPTS_MAX {
            true => unless_refused(self.listed_leases().await)?,
            false => None,
        };
        let guessed = last.saturating_sub(GUESSED_ATTEMPTS_MAX) + 1..=last;
        // A higher number is that of an attempt which has replaced this one.
        for &lease in listed.unwrap_or_else(|| guessed.collect()).range(..=last) {
            let paths = (0..self.documents.len()).flat_map(|it| self.temporary_paths(it, lease));
            for path in paths {
                let needed = self.progress.files().chain(self.progress.saved_files());
                if !needed.flat_map(temporary_files).any(|it| *it == path) {
                    unless_refused(self.connection.remove(&path).await)?;
                }
            }
        }
        Ok(())
    }

    /// The numbers of the leases that have left temporary files of this delivery.
    async fn listed_leases(&self) -> Result<BTreeSet<u32>, SftpError> {
        let prefix = format!(".{}.", self.attempt.lease.delivery);
        let lease_of =
            |name: &str| name.strip_prefix(&prefix)?.split('.').next()?.parse::<u32>().ok();
        let folder_of = |part| split(&self.wanted_path(part)).0.to_owned();
        let folders: BTreeSet<_> = (0..self.documents.len()).map(folder_of).collect();
        let (mut leases, mut entries) = (BTreeSet::new(), 0);
        for folder in folders {
            let mut listing = self.connection.list(&folder).await?;
            while entries < LISTED_ENTRIES_MAX
                && let Some(page) = listing.next().await?
            {
                entries += page.len();
                leases.extend(page.iter().filter_map(|entry| lease_of(&entry.filename)));
            }
        }
        Ok(leases)
    }

    /// Once a witness is gone, only the log can tell that its file was written.
    pub async fn remove_witnesses(&mut self) -> Result<(), Failure> {
        if self.progress.files().any(|file| file.witness.is_some()) {
            self.progress.save("the file has its name").await?;
        }
        for part in 0..self.documents.len() {
            self.remove_witness(part).await?;
        }
        Ok(())
    }

    pub async fn remove_witness(&mut self, part: usize) -> Result<(), SftpError> {
        if let Some(witness) = self.file(part).witness.clone()
            && self.remove(&witness).await?
        {
            self.file(part).witness = None;
        }
        Ok(())
    }

    /// Returns whether the file is gone.
    pub async fn remove(&self, path: &str) -> Result<bool, SftpError> {
        let removed = self.connection.remove(path).await;
        if removed.as_ref().is_err_and(|error| error.cause == Cause::Denied) {
            self.target.removing.note();
        }
        Ok(unless_refused(removed)?.is_some())
    }
}

/// The witness comes first, so that it is never left alone by a removal.
fn temporary_files(file: &File) -> impl Iterator<Item = &String> {
    let staged = if let Step::Staged(temporary) = &file.step { Some(temporary) } else { None };
    file.witness.iter().chain(staged)
}

pub fn with_hint(failure: Failure) -> Failure {
    match failure {
        Failure::Server(mut error) if matches!(error.cause, Cause::Denied | Cause::Failed) => {
            error.text += ". If it takes no temporary names, set `rename = false`";
            error.into()
        }
        other => other,
    }
}
