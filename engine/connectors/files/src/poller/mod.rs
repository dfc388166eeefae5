//! The file poller: each whole file of a directory becomes one message, exactly once.
//!
//! A file passes through these steps: it stops changing (`scan`), is found to be whole (`inspect`)
//! or else is held (`held_files`), is moved into a claim (`claim`), is stored by the hub (`submit`), and
//! is kept aside until it can no longer change (`kept`). The directory may have a folder for each partner
//! (`partner_folders`), and a file may become one message for each of its interchanges (`split`).

mod appended;
mod backlog;
mod claim;
mod held_files;
mod idle;
mod inspect;
mod kept;
mod open_files;
mod outbox;
mod partner_folders;
mod plan;
mod progress;
mod scan;
pub(crate) mod settings;
mod split;
mod submit;
mod take;

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::poller::settings::FilePoller;
use async_channel::{Receiver, Sender};
use consign_config::Config;
use consign_connector::polling::tell_history;
use consign_connector::{Shard, SourceConnector};
use consign_hub::ServiceRole;
use consign_hub::split::FullQueues;
use consign_model::SmolStr;
use consign_reactor::sleep;
use futures_lite::future::or;

use self::backlog::Backlog;
use self::held_files::HeldFiles;
use self::outbox::{Look, Outbox};
use self::submit::Declined;
use crate::folder::{FileError, Folder, Monitor};

/// A start waits this long for the directory to be created, and then goes on without it.
const START_TIMEOUT: Duration = Duration::from_secs(3);
/// However long the `interval`, a release is acted on and a fault is tried again this soon. A
/// backlog is interrupted this often, to look at the other folders and at what is kept.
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
            config: shard.hub().config(),
            shard,
            name,
            settings: Arc::new(settings.clone()),
            folder: Arc::clone(&folder),
            stop,
            outbox: Outbox::default(),
            first_look: None,
            has_judged_all: false,
            annotated: HashSet::new(),
            backlog: Backlog::default(),
            faults: BTreeMap::new(),
            full_queues: FullQueues::default(),
            deferred: HashMap::new(),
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
    /// That of the latest look.
    config: Arc<Config>,
    backlog: Backlog,
    /// By folder below the outbox.
    faults: BTreeMap<PathBuf, FileError>,
    full_queues: FullQueues,
    /// By the key of a file that is being split: the partners whose interchanges wait in it.
    deferred: HashMap<String, BTreeSet<SmolStr>>,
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
        let look = self.new_look();
        if let Err(error) = self.with_outbox(move |outbox, _| outbox.prepare(&look)).await {
            self.folder.note_look(Err(error));
        }
        drop(opening);
        while !self.stop.is_closed() {
            if self.must_stop() {
                self.backlog.clear();
                self.rest(true).await;
                continue;
            }
            let looked = self.look().await;
            if self.stop.is_closed() {
                break;
            }
            let looked = looked.and(self.faults.values().next().cloned().map_or(Ok(()), Err));
            let has_failed = looked.is_err();
            let looked = looked.and(self.outbox.kept.fault().cloned().map_or(Ok(()), Err));
            self.folder.note_look(looked);
            self.shard.hub().report_source_health(&self.name, self.trouble.take());
            self.report_held_files().await;
            if self.backlog.is_empty() {
                self.rest(has_failed).await;
            }
        }
    }

    /// A node may find its lease gone before it is told to stop the poller, as after it was frozen.
    fn must_stop(&self) -> bool {
        self.stop.is_closed() || !self.shard.hub().may_poll(&self.name)
    }

    async fn rest(&self, has_failed: bool) {
        let until = Instant::now() + self.settings.polling.interval;
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            or(async { _ = self.stop.recv().await }, sleep(left.min(ATTENTION_INTERVAL))).await;
            let has_release = !self.shard.hub().released_files(&self.name).is_empty();
            if has_failed || has_release || self.may_have_other_partners() || self.stop.is_closed()
            {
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

    fn may_have_other_partners(&self) -> bool {
        self.settings.has_partner_folders && !Arc::ptr_eq(&self.config, &self.shard.hub().config())
    }

    fn new_look(&mut self) -> Look {
        if self.may_have_other_partners() {
            self.backlog.clear();
        }
        self.config = self.shard.hub().config();
        Look {
            folder: self.folder.clone(),
            source: self.name.clone(),
            settings: self.settings.clone(),
            config: self.config.clone(),
            busy: self.backlog.folders(),
            full_queues: self.full_queues.clone(),
            now: Instant::now(),
        }
    }

    async fn look(&mut self) -> Result<(), FileError> {
        // Otherwise a later file of the backlog could overtake the interchanges that wait in a claim.
        if self.settings.has_partner_folders || self.backlog.is_empty() {
            self.full_queues.refresh(self.shard.hub()).await;
        }
        let look = self.new_look();
        let started = look.now;
        let looked = self.with_outbox(move |outbox, _| outbox.look(&look)).await;
        let looked = looked.inspect_err(|_| self.backlog.clear())?;
        let first_look = *self.first_look.get_or_insert_with(Instant::now);
        self.plan(looked);
        self.check_kept().await;
        let has_taken_all = self.take_backlog().await;
        if let Some(queue) = self.full_queues.any() {
            self.trouble = Some(Declined::QueueFull(queue.clone()).to_string());
        }
        let waits =
            self.settings.polling.to.as_ref().is_some_and(|to| self.full_queues.must_wait(to));
        self.has_judged_all |= has_taken_all
            && !waits
            && started.duration_since(first_look) > self.settings.polling.min_age;
        Ok(())
    }

    /// Says whether it has come to the end of what can be taken.
    async fn take_backlog(&mut self) -> bool {
        let started = Instant::now();
        while let Some(batch) = self.backlog.next(|batch| self.full_queues.must_wait(&batch.to)) {
            let taken = if self.must_stop() { Ok(false) } else { self.take(&batch).await };
            match taken {
                Ok(true) => drop(self.faults.remove(&batch.folder)),
                Ok(false) => {
                    self.backlog.clear();
                    return false;
                }
                Err(error) => {
                    self.backlog.drop_folder(&batch.folder);
                    self.faults.insert(batch.folder, error);
                }
            }
            if started.elapsed() >= ATTENTION_INTERVAL {
                break;
            }
        }
        self.backlog.is_empty()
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

    async fn report_held_files(&mut self) {
        let (hub, files) = (self.shard.hub(), self.holds.list(&self.outbox.kept));
        self.annotated.retain(|name| files.iter().any(|file| file.name == *name));
        for file in &files {
            if file.message.is_some() && self.annotated.insert(file.name.clone()) {
                tell_history(hub, file).await;
            }
        }
        if !self.must_stop() {
            hub.report_held_files(&self.name, files, self.has_judged_all);
        }
    }
}
