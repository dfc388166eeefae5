//! `to = "{edi_receiver}"`: makes one message of each interchange of a claimed file.

use consign_hub::SpoolError;
use consign_hub::split::{FileSurvey, OnFullQueue, Split, SplitError, SplitSource, SurveyedFile};
use consign_reactor::pool;

use super::Poller;
use super::appended::Appended;
use super::backlog::{Batch, Origin};
use super::claim::Claim;
use super::kept::Sent;
use super::progress::Progress;
use super::scan::ListedFile;
use super::submit::{Declined, Reading, origin_of};
use crate::folder::readable;

impl Poller {
    /// `Ok` once the hub has every interchange, from now or from before.
    pub(super) async fn split_file(
        &mut self,
        batch: &Batch,
        claim: &Claim,
        file: &ListedFile,
    ) -> Result<Sent, Declined> {
        let (hub, name, directory) =
            (self.shard.hub().clone(), readable(&file.name), batch.directory());
        if !hub.has_space_for(file.version.size) {
            return Err(SpoolError::LowSpace.into());
        }
        let (surveyed, earlier) =
            self.survey(batch, self.reading(claim, &directory, file), &name).await?;
        let mut progress = earlier.clone().unwrap_or_else(|| Progress::new(&surveyed, 0, None));
        let released =
            self.holds.released_by(&directory, file).map(|user| format!(", which {user} released"));
        let source = SplitSource {
            template: self.new_submission(batch, claim, file),
            file_name: Some(name.clone()),
            content_type: self.settings.polling.content_type().into(),
            origin: origin_of(claim, file) + &released.unwrap_or_default(),
        };
        let on_full_queue = OnFullQueue::Defer(self.full_queues.clone());
        let mut split =
            Split::new(hub, source, surveyed, Some(progress.pending.clone()), on_full_queue);
        let written =
            self.write_all(&mut split, self.reading(claim, &directory, file), &name).await;
        let (outcome, on_full_queue) = split.end().await;
        if let OnFullQueue::Defer(full_queues) = on_full_queue {
            self.full_queues = full_queues;
        }

        progress.has_changed |= outcome.has_changed;
        for (position, message) in outcome.messages {
            progress.pending.remove(&position);
            progress.first_message.get_or_insert_with(|| message.to_string());
        }
        self.deferred.remove(&claim.name.key(file));
        if progress.pending.is_empty() {
            return Ok(sent(progress, file));
        }
        if earlier.as_ref() != Some(&progress) {
            let path = claim.path(file);
            self.folder.run(move |_| progress.write(&path)).await?;
        }
        written?;
        self.deferred.insert(claim.name.key(file), outcome.deferred_partners);
        Err(Declined::Deferred(name))
    }

    /// Also gives what is known of earlier tries at the same content.
    async fn survey(
        &self,
        batch: &Batch,
        mut reading: Reading,
        name: &str,
    ) -> Result<(SurveyedFile, Option<Progress>), Declined> {
        let name = name.to_owned();
        let sent = match &batch.origin {
            Origin::Kept(_, sent) => sent.clone(),
            Origin::Folder | Origin::OldClaim(_) => None,
        };
        let survey = move |_: &_| {
            let (mut survey, mut appended) =
                (FileSurvey::default(), sent.as_ref().map(Appended::to));
            loop {
                pool::note_progress();
                let chunk = reading.next()?.ok_or_else(|| Declined::Changed(name.clone()))?;
                survey.push(&chunk);
                appended.iter_mut().for_each(|appended| appended.push(&chunk));
                if !reading.is_open() {
                    break;
                }
            }
            let file = survey.finish();
            if let Some(done @ 1..) = appended.map(|it| it.pieces_sent(&file.pieces)) {
                Progress::new(&file, done, sent.map(|it| it.message)).write(&reading.path)?;
            }
            let progress = Progress::read(&reading.path)?.filter(|it| it.digest == file.digest);
            Ok((file, progress))
        };
        self.folder.run(survey).await
    }

    async fn write_all(
        &self,
        split: &mut Split,
        mut reading: Reading,
        name: &str,
    ) -> Result<(), Declined> {
        let result = loop {
            if self.must_stop() {
                break Err(Declined::Stopped);
            }
            let chunk;
            (chunk, reading) = self.folder.run(move |_| (reading.next(), reading)).await;
            let written = match chunk {
                Ok(Some(chunk)) => split.write(chunk.into()).await.map_err(declined),
                Ok(None) => Err(Declined::Changed(name.to_owned())),
                Err(error) => Err(error.into()),
            };
            if written.is_err() || !reading.is_open() {
                break written;
            }
        };
        if reading.is_open() {
            self.folder.run(move |_| drop(reading)).await;
        }
        result.and(
            split.is_complete().then_some(()).ok_or_else(|| Declined::Changed(name.to_owned())),
        )
    }
}

/// A file of which the hub has other bytes must not match its record, so that it is kept and reported.
fn sent(progress: Progress, file: &ListedFile) -> Sent {
    let Progress { digest, first_message, has_changed, .. } = progress;
    Sent {
        message: first_message.unwrap_or_default(),
        size: file.version.size,
        digest: if has_changed { [0; 16] } else { digest },
        modified: Some(file.version.modified).filter(|_| !has_changed),
    }
}

fn declined(error: SplitError) -> Declined {
    match error {
        SplitError::Storage(error) => error.into(),
        SplitError::Hub(error) => error.into(),
        // Neither comes where full queues defer.
        SplitError::QueueFull(_) | SplitError::OtherFile(_) => Declined::Stopped,
    }
}
