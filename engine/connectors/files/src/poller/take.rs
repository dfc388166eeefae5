//! Takes one batch of files: inspects them, claims them, submits them and puts them aside.

use consign_config::EDI_RECEIVER;
use consign_reactor::spawn;
use futures_lite::FutureExt;

use super::Poller;
use super::backlog::{Batch, Origin};
use super::claim::Claim;
use super::inspect::{self, Obstacle};
use super::kept::Sent;
use super::open_files::OpenFiles;
use super::submit::Declined;
use crate::folder::FileError;

impl Poller {
    /// Says whether the hub takes further files. A full queue stops only those that are for it.
    pub(super) async fn take(&mut self, batch: &Batch) -> Result<bool, FileError> {
        let Some(claim) = self.claim(batch).await? else { return Ok(true) };
        let (directory, is_split) = (batch.directory(), batch.to == EDI_RECEIVER);
        let results = match is_split {
            true => self.split_all(batch, &claim).await,
            false => self.submit_all(batch, &claim).await,
        };
        let (mut accepted, mut goes_on) = (Vec::new(), true);
        let mut declined = claim.files[results.len()..].to_vec();
        for (file, result) in claim.files.iter().zip(results) {
            let why = match result {
                Ok(sent) => {
                    self.holds.end(&directory, file);
                    accepted.push((file.clone(), sent));
                    continue;
                }
                Err(why) => why,
            };
            self.trouble = Some(why.to_string());
            goes_on &= why.is_about_the_file() || matches!(why, Declined::QueueFull(_));
            // The hub may have all or some of it, so it keeps its key.
            if !is_split && !matches!(why, Declined::Unknown(_)) {
                declined.push(file.clone());
            }
            match why {
                Declined::QueueFull(queue) => self.full_queues.note(&batch.to, queue),
                Declined::Unreadable(error) => {
                    self.holds.hold(&directory, file, Obstacle::Unreadable(error));
                }
                _ => {}
            }
        }
        match &batch.origin {
            Origin::Folder => {}
            Origin::OldClaim(_) => declined.clear(),
            Origin::Kept(directory, _) => {
                declined.clear();
                for file in &claim.files {
                    self.outbox.kept.forget(directory, file);
                }
            }
        }
        let folder = batch.folder.clone();
        let (hub, source) = (self.shard.hub().clone(), self.name.clone());
        let settled = self.with_outbox(move |outbox, _| {
            let kept = if accepted.is_empty() {
                Ok(())
            } else {
                outbox.kept.add(&source, &folder, &claim, accepted)
            };
            // The lease's new holder may have submitted them under this claim's keys.
            if !hub.may_poll(&source) {
                declined.clear();
            }
            kept.and(claim.end(&declined))
        });
        settled.await.map(|()| goes_on)
    }

    /// As `submit_all`, one file after the other.
    async fn split_all(&mut self, batch: &Batch, claim: &Claim) -> Vec<Result<Sent, Declined>> {
        let mut results = Vec::new();
        for file in &claim.files {
            let result = self.split_file(batch, claim, file).await;
            let is_last = result.as_ref().is_err_and(|why| !why.is_about_the_file());
            results.push(result);
            if is_last {
                break;
            }
        }
        results
    }

    /// Gives a result for each file, up to one that no other can follow. Their IDs are in the order of
    /// the files. Their admissions share commits, unless a target keeps an order.
    async fn submit_all(&self, batch: &Batch, claim: &Claim) -> Vec<Result<Sent, Declined>> {
        let (hub, mut admissions) = (self.shard.hub(), Vec::new());
        let directory = batch.directory();
        let readings = self.begin_reading(claim, &directory).await;
        for (file, reading) in claim.files.iter().zip(readings) {
            let released_by = self.holds.released_by(&directory, file);
            let result = match self.read_file(batch, claim, file, reading, released_by).await {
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
    async fn claim(&mut self, batch: &Batch) -> Result<Option<Claim>, FileError> {
        let directory = batch.directory();
        let is_released = |file| self.holds.released_by(&directory, file).is_some();
        let files: Vec<_> =
            batch.files.iter().map(|file| (file.clone(), is_released(file))).collect();
        let (source, is_remote, place) =
            (self.name.clone(), self.outbox.is_remote, batch.origin.clone());
        let (outbox, from) = (self.folder.path_of(&batch.folder), self.folder.path_of(&directory));
        let hub = self.shard.hub().clone();
        let claimed = self.folder.run(move |_| {
            let mut open_files = OpenFiles::new(is_remote);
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
                Origin::OldClaim(name) => Some(Claim::resume(&outbox, name, session, whole)?),
                Origin::Folder | Origin::Kept(..) => {
                    let (claim, refused) = Claim::make(&outbox, &source, session, &from, whole)?;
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
            self.holds.hold(&directory, &file, obstacle);
        }
        Ok(claim)
    }
}
