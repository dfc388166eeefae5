//! The file poller: each finished file of a directory becomes one message, exactly once.

mod claim;
mod scan;
mod submit;

use std::ffi::OsStr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use async_channel::{Receiver, Sender};
use consign_config::FilePoller;
use consign_log::SmolStr;
use consign_net::pool;
use consign_runtime::{QueueKey, RunningSource, Shard};
use futures_lite::future::{BoxedLocal, or};
use glommio::timer::sleep;

use self::claim::Claim;
use self::scan::{Found, Watch};
use self::submit::Declined;
use crate::files::{self, FileError};

/// So many files share the syncs of one claim.
const CLAIM_FILES_MAX: usize = 64;

pub async fn start(
    shard: Rc<Shard>,
    name: SmolStr,
    settings: FilePoller,
) -> Result<Box<dyn RunningSource>, String> {
    let directory = settings.directory.clone();
    pool::run(move || files::create_directory(&directory)).await.map_err(|it| it.to_string())?;
    // Nothing is ever sent on these: each signals by closing.
    let ((running, stop), (alive, ended)) = (async_channel::bounded(1), async_channel::bounded(1));
    let poller = Poller {
        shard,
        name,
        settings,
        stop,
        watch: Watch::default(),
        may_have_claims: true,
        full_queue: None,
        trouble: None,
    };
    glommio::spawn_local(poller.run(alive)).detach();
    Ok(Box::new(Handle { running, ended }))
}

struct Handle {
    running: Sender<()>,
    ended: Receiver<()>,
}

impl RunningSource for Handle {
    fn stop(self: Box<Self>, grace: Duration) -> BoxedLocal<()> {
        self.running.close();
        Box::pin(async move { or(async { _ = self.ended.recv().await }, sleep(grace)).await })
    }
}

struct Poller {
    shard: Rc<Shard>,
    name: SmolStr,
    settings: FilePoller,
    stop: Receiver<()>,
    watch: Watch,
    may_have_claims: bool,
    /// The queue that last pushed back.
    full_queue: Option<QueueKey>,
    /// What went wrong in the current look.
    trouble: Option<String>,
}

impl Poller {
    async fn run(mut self, _alive: Sender<()>) {
        let mut reported = None;
        while !self.stop.is_closed() {
            let trouble = self.look().await.err().map(|it| it.to_string()).or(self.trouble.take());
            if trouble != reported && !self.stop.is_closed() {
                trouble.iter().for_each(|text| tracing::warn!(source = %self.name, "{text}"));
                self.shard.hub().report_source_health(&self.name, trouble.clone());
                reported = trouble;
            }
            or(async { _ = self.stop.recv().await }, sleep(self.settings.interval)).await;
        }
    }

    async fn look(&mut self) -> Result<(), FileError> {
        let settled = self.settled_files().await?;
        if self.must_wait().await || self.may_have_claims && !self.resume_claims().await? {
            return Ok(());
        }
        for batch in settled.chunks(CLAIM_FILES_MAX) {
            let (outbox, source) = (self.settings.directory.clone(), self.name.clone());
            let batch = batch.to_vec();
            let claimed = pool::run(move || Claim::make(&outbox, &source, batch)).await;
            let (claim, problem) = claimed.inspect_err(|_| self.may_have_claims = true)?;
            self.trouble = problem.map(|it| it.to_string()).or(self.trouble.take());
            if !self.submit_all(claim, true).await? {
                break;
            }
        }
        Ok(())
    }

    async fn settled_files(&mut self) -> Result<Vec<Found>, FileError> {
        let (directory, patterns) =
            (self.settings.directory.clone(), self.settings.file_name.clone());
        let wanted = move |name: &OsStr| {
            scan::is_finished_name(name) && patterns.as_ref().is_none_or(|it| it.is_match(name))
        };
        let mut watch = std::mem::take(&mut self.watch);
        let look = move || {
            let listing = scan::list(&directory, wanted);
            (listing.map(|listing| watch.settled(listing, Instant::now())), watch)
        };
        let settled;
        (settled, self.watch) = pool::run(look).await;
        settled
    }

    /// Asking the queue spares us reading files only to put them back.
    async fn must_wait(&mut self) -> bool {
        if let Some(queue) = self.full_queue.take()
            && let Ok(reports) = self.shard.hub().queues().await
            && reports.iter().any(|report| report.queue == queue && report.is_at_threshold)
        {
            self.trouble = Some(Declined::QueueFull(queue.clone()).to_string());
            self.full_queue = Some(queue);
        }
        self.full_queue.is_some()
    }

    /// Says whether new files may follow.
    async fn resume_claims(&mut self) -> Result<bool, FileError> {
        let (outbox, source) = (self.settings.directory.clone(), self.name.clone());
        let claims = pool::run(move || Claim::left_over(&outbox, &source)).await?;
        self.may_have_claims = false;
        for claim in claims {
            if !self.submit_all(claim, false).await? {
                self.may_have_claims = true;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// One by one, which makes the order of acceptance that of the files. Says whether more may follow.
    async fn submit_all(&mut self, claim: Claim, is_new: bool) -> Result<bool, FileError> {
        let (mut accepted, mut declined, mut goes_on) = (Vec::new(), Vec::new(), true);
        for file in &claim.files {
            if !goes_on {
                declined.push(file.clone());
                continue;
            }
            let Err(why) = self.submit(&claim, file).await else {
                accepted.push(file.clone());
                continue;
            };
            self.trouble = Some(why.to_string());
            goes_on = matches!(why, Declined::Unreadable(_) | Declined::Changed(_));
            match why {
                // It may have been accepted, so it keeps its key.
                Declined::Unknown(_) => continue,
                Declined::QueueFull(queue) => self.full_queue = Some(queue),
                _ => {}
            }
            declined.push(file.clone());
        }
        // Before the crash, any file of an old claim may have been accepted.
        declined.retain(|_| is_new);
        let settled = pool::run(move || claim.settle(&accepted, &declined)).await;
        self.may_have_claims |= !matches!(settled, Ok(true));
        settled.map(|_| goes_on)
    }
}
