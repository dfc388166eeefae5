//! Takes one batch of files: inspects them, claims them, submits them and puts them aside.

use std::path::{Path, PathBuf};

use consign_reactor::spawn;
use futures_lite::FutureExt;

use super::Poller;
use super::claim::{Claim, ClaimName};
use super::inspect::{self, Obstacle};
use super::kept::Sent;
use super::open_files::OpenFiles;
use super::scan::ListedFile;
use super::submit::Declined;
use crate::folder::FileError;

/// Where the files of a batch lie.
#[derive(Clone)]
pub(super) enum Origin {
    Outbox,
    /// Any file of it may have been accepted before, so none may lose its key by being put back.
    OldClaim(ClaimName),
    /// Changed files in this directory of kept ones, which a person has released.
    Kept(PathBuf),
}

impl Origin {
    /// Below the outbox.
    fn directory(&self) -> &Path {
        match self {
            Self::Outbox => Path::new(""),
            Self::OldClaim(name) => Path::new(&name.directory),
            Self::Kept(directory) => directory,
        }
    }
}

impl Poller {
    /// Says whether more files may follow.
    pub(super) async fn take(
        &mut self,
        origin: &Origin,
        files: &[ListedFile],
    ) -> Result<bool, FileError> {
        let Some(claim) = self.claim(origin, files).await? else { return Ok(true) };
        let results = self.submit_all(origin, &claim).await;
        let (mut accepted, mut goes_on) = (Vec::new(), true);
        let mut declined = claim.files[results.len()..].to_vec();
        for (file, result) in claim.files.iter().zip(results) {
            let why = match result {
                Ok(sent) => {
                    self.holds.end(origin.directory(), file);
                    accepted.push((file.clone(), sent));
                    continue;
                }
                Err(why) => why,
            };
            self.trouble = Some(why.to_string());
            goes_on &= why.is_about_the_file();
            match why {
                // It may have been accepted, so it keeps its key.
                Declined::Unknown(_) => continue,
                Declined::QueueFull(queue) => self.full_queue = Some(queue),
                Declined::Unreadable(error) => {
                    self.holds.hold(origin.directory(), file, Obstacle::Unreadable(error));
                }
                _ => {}
            }
            declined.push(file.clone());
        }
        match origin {
            Origin::Outbox => {}
            Origin::OldClaim(_) => declined.clear(),
            Origin::Kept(directory) => {
                declined.clear();
                for file in &claim.files {
                    self.outbox.kept.forget(directory, file);
                }
            }
        }
        let (hub, source) = (self.shard.hub().clone(), self.name.clone());
        let settled = self.with_outbox(move |outbox, _| {
            let kept = if accepted.is_empty() {
                Ok(())
            } else {
                outbox.kept.add(&source, &claim, accepted)
            };
            // The lease's new holder may have submitted them under this claim's keys.
            if !hub.may_poll(&source) {
                declined.clear();
            }
            kept.and(claim.end(&declined))
        });
        settled.await.map(|()| goes_on)
    }

    /// Gives a result for each file, up to one that no other can follow. Their IDs are in the order of
    /// the files. Their admissions share commits, unless a target keeps an order.
    async fn submit_all(&self, origin: &Origin, claim: &Claim) -> Vec<Result<Sent, Declined>> {
        let (hub, mut admissions) = (self.shard.hub(), Vec::new());
        let readings = self.begin_reading(claim, origin.directory()).await;
        for (file, reading) in claim.files.iter().zip(readings) {
            let released_by = self.holds.released_by(origin.directory(), file);
            let result = match self.read_file(claim, file, reading, released_by).await {
                Ok(read) if read.keeps_order(hub) => read.admit(hub.clone()).await,
                Ok(read) => {
                    admissions.push(spawn(read.admit(hub.clone())).boxed_local());
                    continue;
                }
                Err(why) => Err(why),
            };
            let is_last = result.as_ref().is_err_and(|why| !why.is_about_the_file());
            admissions.push(std::future::ready(result).boxed_local());
            if is_last {
                break;
            }
        }
        let mut results = Vec::new();
        for admission in admissions {
            results.push(admission.await);
        }
        results
    }

    /// Claims those of the files that are whole or released, and holds the others.
    async fn claim(
        &mut self,
        origin: &Origin,
        files: &[ListedFile],
    ) -> Result<Option<Claim>, FileError> {
        let is_released = |file| self.holds.released_by(origin.directory(), file).is_some();
        let files: Vec<_> = files.iter().map(|file| (file.clone(), is_released(file))).collect();
        let (source, is_remote, place) = (self.name.clone(), self.outbox.is_remote, origin.clone());
        let hub = self.shard.hub().clone();
        let claimed = self.folder.run(move |folder| {
            let (from, mut open_files) =
                (folder.path.join(place.directory()), OpenFiles::new(is_remote));
            // An old claim that is empty is taken up to be removed.
            let had_files = !files.is_empty();
            let (mut whole, mut held) = (Vec::new(), Vec::new());
            for (file, is_released) in files {
                let inspect = || inspect::obstacle(&from.join(&file.name), &mut open_files);
                match (!is_released).then(inspect).flatten() {
                    Some(obstacle) => held.push((file, obstacle)),
                    None => whole.push(file),
                }
            }
            let session = hub.cluster().map(|cluster| cluster.session());
            let claim = match place {
                _ if !hub.may_poll(&source) => None,
                _ if had_files && whole.is_empty() => None,
                Origin::OldClaim(name) => Some(Claim::resume(&folder.path, name, session, whole)?),
                Origin::Outbox | Origin::Kept(_) => {
                    let (claim, refused) =
                        Claim::make(&folder.path, &source, session, &from, whole)?;
                    held.extend(
                        refused
                            .into_iter()
                            .map(|(file, error)| (file, Obstacle::Unreadable(error))),
                    );
                    Some(claim)
                }
            };
            Ok::<_, FileError>((claim, held))
        });
        let (claim, held) = claimed.await?;
        for (file, obstacle) in held {
            if let Obstacle::Unreadable(error) = &obstacle {
                self.trouble = Some(error.to_string());
            }
            self.holds.hold(origin.directory(), &file, obstacle);
        }
        Ok(claim)
    }
}
