//! Takes files in batches. Those of a batch share the round trips to the server, and the hub's commits.

use std::time::{Duration, Instant};

use consign_control::ControlError;
use consign_hub::split::ordered_queues;
use consign_hub::{HubError, SpoolError};
use consign_model::{MessageId, QueueKey};
use futures_util::future::join_all;

use super::Poller;
use super::claim::Taking;
use super::claim_name::original_name;
use super::download::Download;
use super::folder::{RemoteError, RemoteErrorKind, RemoteFile, RemoteFolder};

const BATCH_FILES_MAX: usize = 16;
/// A larger file is a batch by itself.
const BATCH_BYTES_MAX: u64 = 4 << 20;
/// A backlog is interrupted this often, to show how the source is and to look again.
const TAKING_TIME: Duration = Duration::from_secs(5);
/// The coarsest time of modification that servers have.
const TIME_RESOLUTION: Duration = Duration::from_secs(1);
/// A file that breaks the connection so often in a row is held, so that the others get their turn.
const FAILED_READS_MAX: u32 = 3;

/// Why a file is not taken now.
#[derive(Debug, Clone, thiserror::Error)]
pub(super) enum Declined {
    #[error("a file has changed or gone since it was listed")]
    Changed,
    /// With the tag of the closing segment that it lacks.
    #[error("a file lacks its closing {0} segment")]
    Incomplete(&'static str),
    #[error("a file has changed since it became message {0}")]
    OtherContent(MessageId),
    #[error("{0}")]
    Unreadable(String),
    #[error("{0}")]
    Server(String),
    #[error("the files wait, because the queue of {0} is at its `high_threshold`")]
    QueueFull(QueueKey),
    /// The hub may have the file, or some of its interchanges.
    #[error("the files wait, because {0}")]
    Storage(String),
    #[error(
        "the files wait, because the record of those that were not removed is not at hand: {0}"
    )]
    Record(String),
    #[error("the files wait, because too many of those that were taken cannot be removed")]
    TooManyUnremoved,
    #[error("the files wait, because the source has stopped here")]
    Stopped,
}

impl Declined {
    /// Otherwise the next file would be declined too.
    fn is_about_the_file(&self) -> bool {
        matches!(
            self,
            Self::Changed | Self::Incomplete(_) | Self::OtherContent(_) | Self::Unreadable(_)
        )
    }
}

impl From<RemoteError> for Declined {
    fn from(RemoteError { kind, text }: RemoteError) -> Self {
        match kind {
            RemoteErrorKind::Unavailable => Self::Server(text),
            RemoteErrorKind::Refused | RemoteErrorKind::Unsupported => Self::Unreadable(text),
            RemoteErrorKind::Gone => Self::Changed,
        }
    }
}

impl From<SpoolError> for Declined {
    fn from(error: SpoolError) -> Self {
        Self::Storage(error.to_string())
    }
}

impl From<HubError> for Declined {
    fn from(error: HubError) -> Self {
        Self::Storage(error.to_string())
    }
}

impl From<ControlError> for Declined {
    fn from(error: ControlError) -> Self {
        Self::Record(error.to_string())
    }
}

fn batch_length(files: &[RemoteFile]) -> usize {
    let mut bytes = 0_u64;
    let fits = |file: &&RemoteFile| {
        bytes = bytes.saturating_add(file.size);
        bytes <= BATCH_BYTES_MAX
    };
    files.iter().take(BATCH_FILES_MAX).take_while(fits).count().max(1)
}

impl<F: RemoteFolder> Poller<F> {
    /// Says whether it has come to their end. A slow listing earns a longer turn.
    pub(super) async fn take_all(
        &mut self,
        mut files: &[RemoteFile],
        listing_time: Duration,
    ) -> Result<bool, Declined> {
        let until = Instant::now() + TAKING_TIME.max(4 * listing_time);
        while !files.is_empty() && Instant::now() < until {
            if self.must_stop() {
                return Err(Declined::Stopped);
            } else if self.unremoved.is_full() {
                return Err(Declined::TooManyUnremoved);
            }
            let batch;
            (batch, files) = files.split_at(batch_length(files));
            self.take(batch).await?;
        }
        Ok(files.is_empty())
    }

    async fn take(&mut self, batch: &[RemoteFile]) -> Result<(), Declined> {
        let (mut takings, mut result) = (Vec::new(), Ok(()));
        let claims = join_all(batch.iter().map(|file| self.claim(file))).await;
        for (file, claim) in batch.iter().zip(claims) {
            match claim {
                Ok(taking) if result.is_ok() => takings.push(taking),
                // It stays claimed, and so cannot overtake the file that has failed.
                Ok(_) => {}
                Err(why) => result = result.and(self.note_declined(file, why).await),
            }
        }
        self.wait_for_later_time(&takings).await;
        // The IDs are made here, in the order of the files.
        let download = |taking| {
            let Taking { file, .. }: &Taking = taking;
            self.download(taking, self.new_submission(self.repeat_key(file)))
        };
        let downloads = join_all(takings.iter().map(download)).await;
        let outcomes = self.submit_all(&takings, downloads).await;

        let put_back = takings.iter_mut().zip(&outcomes).filter(|(_, outcome)| {
            use Declined::{Changed, Incomplete, QueueFull, Unreadable};
            matches!(outcome, Err(Changed | Incomplete(_) | Unreadable(_) | QueueFull(_)))
        });
        join_all(put_back.map(|(taking, _)| self.put_back(taking))).await;
        let (mut stored, mut first_failure) = (Vec::new(), Ok(()));
        for (Taking { file, .. }, outcome) in takings.into_iter().zip(outcomes) {
            match outcome {
                Ok(()) => stored.push(file),
                // Only the first is blamed for a failure that has hit them all.
                Err(why) if first_failure.is_err() && !why.is_about_the_file() => {}
                Err(why) => first_failure = first_failure.and(self.note_failed(&file, why).await),
            }
        }
        for file in &stored {
            self.failing = None;
            self.holds.end(file);
            self.failed_reads.remove(original_name(&file.name));
        }
        self.remove_all(stored).await.and(first_failure).and(result)
    }

    /// Until a file that is sent again must get a later time than these have, if they are taken in place.
    async fn wait_for_later_time(&self, takings: &[Taking]) {
        // A store that gives tags also sets the times, so a newer file shows how far its clock is.
        let is_old = |file: &RemoteFile| {
            let age = self.newest_listed.abs_diff(file.modified);
            file.tag.is_some() && Duration::from_millis(age) >= TIME_RESOLUTION
        };
        let seen_for = self.settings.min_age + self.listed_at.elapsed();
        if takings.iter().any(|taking| taking.is_in_place() && !is_old(&taking.file))
            && let Some(left) = TIME_RESOLUTION.checked_sub(seen_for)
        {
            consign_reactor::sleep(left).await;
        }
    }

    /// Their admissions share commits, unless a target keeps an order.
    async fn submit_all(
        &self,
        takings: &[Taking],
        downloads: Vec<Result<Download, Declined>>,
    ) -> Vec<Result<(), Declined>> {
        let keeps_order = downloads.iter().flatten().any(|download| {
            download.pieces.is_some()
                || !ordered_queues(self.hub(), &download.submission).is_empty()
        });
        let submit = async |(taking, download): (&Taking, Result<Download, Declined>)| {
            self.submit(taking, download?).await
        };
        if !keeps_order {
            return join_all(takings.iter().zip(downloads).map(&submit)).await;
        }
        let mut outcomes = Vec::<Result<(), Declined>>::new();
        for (taking, download) in takings.iter().zip(downloads) {
            let latest = outcomes.last().and_then(|outcome| outcome.clone().err());
            outcomes.push(match latest.filter(|why| !why.is_about_the_file()) {
                None => submit((taking, download)).await,
                Some(why) => {
                    if let Ok(download) = download {
                        self.hub().abandon(download.submission).await;
                    }
                    Err(why)
                }
            });
        }
        outcomes
    }

    /// As [`Self::note_declined`], for a file whose reading had begun.
    async fn note_failed(&mut self, file: &RemoteFile, why: Declined) -> Result<(), Declined> {
        if let Declined::Server(text) = &why {
            let count = self.failed_reads.entry(original_name(&file.name).into()).or_default();
            *count = count.saturating_add(1);
            if *count >= FAILED_READS_MAX {
                self.holds.hold_unreadable(file, text.clone());
            }
        }
        self.note_declined(file, why).await
    }

    /// Holds the file if it is at fault. Otherwise the error ends the look.
    async fn note_declined(&mut self, file: &RemoteFile, why: Declined) -> Result<(), Declined> {
        match why {
            Declined::Changed => {}
            Declined::Incomplete(tag) => self.holds.hold_incomplete(file, tag),
            Declined::OtherContent(message) => {
                self.holds.hold_changed(file, message, self.shard.hub()).await;
            }
            Declined::Unreadable(text) => self.holds.hold_unreadable(file, text),
            Declined::QueueFull(ref queue) => {
                self.full_queues.note(&self.to, queue.clone());
                return Err(why);
            }
            _ => return Err(why),
        }
        Ok(())
    }
}
