//! The file poller: each whole file of a directory becomes one message, exactly once.
//!
//! A file passes through these steps: it stops changing (`scan`), is found to be whole (`inspect`)
//! or else is held (`held_files`), is moved into a claim (`claim`), is stored by the hub (`submit`), and
//! is kept aside until it can no longer change (`kept`).

mod claim;
pub(crate) mod envelope;
mod held_files;
mod inspect;
mod kept;
mod open_files;
mod outbox;
mod scan;
pub(crate) mod settings;
mod submit;
mod take;

use std::any::Any;
use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::poller::settings::FilePoller;
use async_channel::{Receiver, Sender};
use consign_connector::{Shard, SourceConnector};
use consign_hub::{Action, ActionRequest, ServiceRole, SystemAlertKind};
use consign_model::{Attributes, QueueKey, SmolStr};
use consign_reactor::sleep;
use futures_lite::future::or;

use self::held_files::HeldFiles;
use self::inspect::Obstacle;
use self::outbox::{Outbox, OutboxContents};
use self::submit::Declined;
use self::take::Origin;
use crate::folder::{FileError, Folder, Monitor};

/// So many files share the syncs of one claim.
const CLAIM_FILES_MAX: usize = 128;
/// A start waits this long for the directory to be created, and then goes on without it.
const START_TIMEOUT: Duration = Duration::from_secs(3);
/// However long the `interval`, a release is acted on and a fault is tried again this soon.
const ATTENTION_INTERVAL: Duration = Duration::from_secs(1);

pub struct FilePollerSource {
    running: Sender<()>,
    ended: Receiver<()>,
    folder: Arc<Folder>,
}

impl SourceConnector for FilePollerSource {
    const TYPE: &'static str = "file-poller";
    type Settings = FilePoller;

    /// Never fails: a poller reports what is wrong with its directory, and keeps trying.
    async fn start(shard: Rc<Shard>, name: SmolStr, settings: &FilePoller) -> Result<Self, String> {
        let folder = Folder::get(shard.hub(), ServiceRole::Source, &name, &settings.directory);
        // Nothing is ever sent on these: each signals by closing.
        let (running, stop) = async_channel::bounded(1);
        let (alive, ended) = async_channel::bounded(1);
        let (opening, opened) = async_channel::bounded(1);
        let poller = Poller {
            holds: HeldFiles::new(name.clone(), settings.directory.clone()),
            shard,
            name,
            settings: Arc::new(settings.clone()),
            folder: Arc::clone(&folder),
            stop,
            outbox: Outbox::default(),
            first_look: None,
            has_judged_all: false,
            annotated: HashSet::new(),
            full_queue: None,
            trouble: None,
        };
        consign_reactor::spawn(poller.run(opening, alive));
        wait_for_close(&opened, &folder, START_TIMEOUT).await;
        Ok(Self { running, ended, folder })
    }

    fn watch(shard: &Shard, name: &SmolStr, settings: &FilePoller) -> Option<Box<dyn Any>> {
        let folder = Folder::get(shard.hub(), ServiceRole::Source, name, &settings.directory);
        Some(Box::new(Monitor::start(folder)))
    }

    async fn stop(self, grace: Duration) {
        self.running.close();
        wait_for_close(&self.ended, &self.folder, grace).await;
    }
}

async fn wait_for_close(channel: &Receiver<()>, folder: &Folder, timeout: Duration) {
    if !folder.is_hung() {
        or(async { _ = channel.recv().await }, sleep(timeout)).await;
    }
}

struct Poller {
    shard: Rc<Shard>,
    name: SmolStr,
    settings: Arc<FilePoller>,
    folder: Arc<Folder>,
    stop: Receiver<()>,
    outbox: Outbox,
    holds: HeldFiles,
    first_look: Option<Instant>,
    /// Every file that was there at the start has been taken or held.
    has_judged_all: bool,
    /// The changed files of which their messages' histories tell.
    annotated: HashSet<String>,
    /// The queue that last pushed back.
    full_queue: Option<QueueKey>,
    /// What went wrong in the current look, short of failing it.
    trouble: Option<String>,
}

impl Poller {
    async fn run(mut self, opening: Sender<()>, _alive: Sender<()>) {
        let folder = Arc::clone(&self.folder);
        if folder.is_hung() {
            // Stopping the source has closed its alert.
            folder.note_look(Ok(()));
        }
        let turn = or(async { Some(folder.polling.lock().await) }, async {
            self.stop.recv().await.ok().and(None)
        });
        let Some(_turn) = turn.await else { return };
        let (source, settings, config) =
            (self.name.clone(), self.settings.clone(), self.shard.hub().config());
        let opened = self
            .with_outbox(move |outbox, folder| outbox.open(folder, &source, &settings, &config));
        if let Err(error) = opened.await {
            self.folder.note_look(Err(error));
        }
        drop(opening);
        while !self.stop.is_closed() {
            if self.must_stop() {
                self.rest(true).await;
                continue;
            }
            let looked = self.look().await;
            if self.stop.is_closed() {
                break;
            }
            let has_failed = looked.is_err();
            let looked = looked.and(self.outbox.kept.fault().cloned().map_or(Ok(()), Err));
            self.folder.note_look(looked);
            self.shard.hub().report_source_health(&self.name, self.trouble.take());
            self.report_held_files().await;
            self.rest(has_failed).await;
        }
    }

    /// A node may find its lease gone before it is told to stop the poller, as after it was frozen.
    fn must_stop(&self) -> bool {
        self.stop.is_closed() || !self.shard.hub().may_poll(&self.name)
    }

    async fn rest(&self, has_failed: bool) {
        let until = Instant::now() + self.settings.interval;
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            or(async { _ = self.stop.recv().await }, sleep(left.min(ATTENTION_INTERVAL))).await;
            let has_release = !self.shard.hub().released_files(&self.name).is_empty();
            if has_failed || has_release || self.stop.is_closed() {
                break;
            }
        }
    }

    async fn with_outbox<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut Outbox, &Folder) -> T + Send + 'static,
    ) -> T {
        let mut outbox = std::mem::take(&mut self.outbox);
        let (result, outbox) =
            self.folder.run(move |folder| (work(&mut outbox, folder), outbox)).await;
        self.outbox = outbox;
        result
    }

    async fn look(&mut self) -> Result<(), FileError> {
        let (source, settings, config) =
            (self.name.clone(), self.settings.clone(), self.shard.hub().config());
        let started = Instant::now();
        let contents = self
            .with_outbox(move |outbox, folder| outbox.look(folder, &source, &settings, &config));
        let contents = contents.await?;
        let first_look = *self.first_look.get_or_insert_with(Instant::now);
        let batches = self.batches(contents);
        self.check_kept().await;
        if self.must_wait().await {
            return Ok(());
        }
        let mut checked_at = Instant::now();
        for (origin, files) in batches {
            if self.must_stop() || !self.take(&origin, &files).await? {
                return Ok(());
            }
            // A backlog can take long, and what is kept must not pile up meanwhile.
            if checked_at.elapsed() >= ATTENTION_INTERVAL {
                self.check_kept().await;
                self.report_held_files().await;
                checked_at = Instant::now();
            }
        }
        self.has_judged_all |= started.duration_since(first_look) > self.settings.min_age;
        Ok(())
    }

    /// What there is to take, in its order.
    fn batches(
        &mut self,
        OutboxContents { files, mut settled, claims }: OutboxContents,
    ) -> Vec<(Origin, Vec<scan::ListedFile>)> {
        let (holds, top) = (&mut self.holds, Path::new(""));
        let claimed = claims
            .iter()
            .flat_map(|(name, files)| files.iter().map(|file| (Path::new(&name.directory), file)));
        holds.keep_only(files.iter().map(|file| (top, file)).chain(claimed));
        holds.releases = self.shard.hub().released_files(&self.name);

        let mut batches = Vec::new();
        for (name, mut files) in claims {
            let (directory, is_ours) = (Path::new(&name.directory), name.source == self.name);
            let is_empty = files.is_empty();
            // An orphan may have been meant for another partner, so only a person may send it.
            files.retain(|file| {
                let is_orphan = !is_ours && holds.released_by(directory, file).is_none();
                if is_orphan {
                    holds.hold(directory, file, Obstacle::Orphaned(name.source.clone()));
                }
                !is_orphan && !holds.must_wait(directory, file)
            });
            if !files.is_empty() || (is_ours && is_empty) {
                batches.push((Origin::OldClaim(name), files));
            }
        }
        for changed in self.outbox.kept.changed() {
            if holds.released_by(&changed.directory, &changed.file).is_some() {
                batches.push((Origin::Kept(changed.directory.clone()), vec![changed.file.clone()]));
            }
        }
        settled.retain(|file| !holds.must_wait(top, file));
        batches
            .extend(settled.chunks(CLAIM_FILES_MAX).map(|files| (Origin::Outbox, files.to_vec())));
        batches
    }

    async fn check_kept(&mut self) {
        let keep_for = self.settings.keep_for;
        if self.outbox.kept.is_due() {
            self.with_outbox(move |outbox, folder| {
                outbox.kept.check(&folder.path, keep_for, outbox.is_remote)
            })
            .await;
        }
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

    async fn report_held_files(&mut self) {
        let (hub, files) = (self.shard.hub(), self.holds.list(&self.outbox.kept));
        self.annotated.retain(|name| files.iter().any(|file| file.name == *name));
        for file in &files {
            // An open alert shows that the history was told before a restart.
            if let Some(message) = file.message
                && self.annotated.insert(file.name.clone())
                && !hub
                    .open_alert_subjects(SystemAlertKind::FileHeld)
                    .contains(&file.alert_subject())
            {
                let action =
                    Action::Annotate { text: file.text.clone(), details: Attributes::default() };
                // Retention may have removed the message, and the alert says it all.
                let _ = hub.act(message, ActionRequest::new(action, None)).await;
            }
        }
        if !self.must_stop() {
            hub.report_held_files(&self.name, files, self.has_judged_all);
        }
    }
}
