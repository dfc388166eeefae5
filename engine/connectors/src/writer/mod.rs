//! The file writer: each document becomes one file, exactly once.
//!
//! The content is synced under a temporary name, that name is logged with the identity of its
//! directory, and only then is the file renamed. So a logged name that is gone from that directory
//! proves the delivery, even if the consumer has taken the file since. In any other directory it
//! proves nothing, and the file is written again only if a person agrees.

mod batch;
mod directories;
mod monitor;
mod name;
mod publish;
mod report;
mod stage;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use consign_config::{Field, FileWriter};
use consign_log::{DeliveryId, INLINE_BYTES_MAX, SmolStr, StagedFile};
use consign_runtime::{Job, Preparation, Report, ServiceRole};

use self::batch::Batcher;
pub use self::monitor::start_monitor;
use self::publish::{FileOutcome, Publication};
use self::stage::{Staged, Staging};
use crate::attempt::{self, Document, Setback};
use crate::folder::{FileError, Folder};

/// A batch holds so many of one delivery's files open. Further ones are written one by one.
const BATCHED_PARTS_MAX: usize = 4;
/// How many attempts back the temporary files of interrupted ones are looked for.
const STALE_ATTEMPTS_MAX: u32 = 8;

/// Each target has batches of its own, so that a slow file server holds up no other.
#[derive(Default)]
pub struct Writers(RefCell<HashMap<SmolStr, Writer>>);

#[derive(Clone)]
struct Writer {
    folder: Arc<Folder>,
    stagings: Rc<Batcher<Staging, Staged>>,
    publications: Rc<Batcher<Publication, Vec<FileOutcome>>>,
}

impl Writers {
    pub async fn attempt(&self, job: &Job, settings: &FileWriter) -> Result<Report, Setback> {
        let writer = self.get(job, &settings.directory);
        let earlier = job.delivery.staged_files();
        let mut kept = Vec::new();
        if !earlier.is_empty() {
            let files: Vec<_> = earlier.iter().map(|file| (file.clone(), false)).collect();
            let outcomes = writer.publish(job, files.clone()).await;
            let may_repeat = job.delivery.progress.as_ref().is_some_and(|it| it.repack);
            let is_to_write = |outcome: &FileOutcome| match outcome {
                FileOutcome::Removed => true,
                FileOutcome::InOtherDirectory | FileOutcome::Untraceable => may_repeat,
                _ => false,
            };
            if !outcomes.iter().any(is_to_write) {
                return writer.conclude(job, files, outcomes).await;
            }
            let keep =
                |(file, outcome): (&StagedFile, _)| (!is_to_write(outcome)).then(|| file.clone());
            kept = earlier.iter().zip(&outcomes).map(keep).collect();
        }
        let files = writer.stage(job, settings, kept).await?;
        let outcomes = writer.publish(job, files.clone()).await;
        writer.conclude(job, files, outcomes).await
    }

    fn get(&self, job: &Job, directory: &Path) -> Writer {
        let (mut writers, target) = (self.0.borrow_mut(), &job.delivery.target);
        if let Some(writer) = writers.get(target).filter(|it| it.folder.path == directory) {
            return writer.clone();
        }
        let folder = Folder::get(job.shard.hub(), ServiceRole::Target, target, directory);
        let writer = Writer {
            stagings: Batcher::new(Arc::clone(&folder), stage::stage),
            publications: Batcher::new(Arc::clone(&folder), publish::publish),
            folder,
        };
        writers.insert(target.clone(), writer.clone());
        writer
    }
}

impl Writer {
    /// Writes and logs each document that has no entry in `kept`. Returns all the delivery's files,
    /// each with whether it is new.
    async fn stage(
        &self,
        job: &Job,
        settings: &FileWriter,
        mut kept: Vec<Option<StagedFile>>,
    ) -> Result<Vec<(StagedFile, bool)>, Setback> {
        let documents = attempt::documents(job, settings.stage)?;
        kept.resize(documents.len(), None);
        let (delivery, lease) = (job.lease.delivery, job.lease.number);
        let (mut files, mut to_write, mut stale) = (Vec::new(), Vec::new(), Vec::new());
        for (part, (document, kept)) in documents.into_iter().zip(kept).enumerate() {
            if let Some(file) = kept {
                files.push((file, false));
                continue;
            }
            let destination = settings.directory.join(relative_path(job, settings, &document));
            let path = temporary(&destination, delivery, lease, part);
            let earlier = lease.saturating_sub(STALE_ATTEMPTS_MAX).max(1)..lease;
            stale.extend(earlier.map(|lease| temporary(&destination, delivery, lease, part)));
            let (temporary, destination) = (text(&path)?, text(&destination)?);
            files.push((StagedFile { temporary, destination, directory: None }, true));
            to_write.push((document, path));
        }
        // A logged file that reappears with its directory must not vanish unrenamed.
        let logged = job.delivery.staged_files();
        stale.retain(|path| logged.iter().all(|file| Path::new(&file.temporary) != path));
        self.remove(stale).await;

        let paths: Vec<_> = to_write.iter().map(|(_, path)| path.clone()).collect();
        let steps = async {
            let identities = self.fill(job, to_write).await?;
            for ((file, _), identity) in files.iter_mut().filter(|it| it.1).zip(identities) {
                file.directory = Some(identity);
            }
            let logged = files.iter().map(|(file, _)| file.clone()).collect();
            Ok(job.prepare(Preparation::Files(logged)).await?)
        };
        match steps.await {
            Ok(()) => Ok(files),
            Err(setback) => {
                self.remove(paths).await;
                Err(setback)
            }
        }
    }

    /// Returns the identity of each file's directory.
    async fn fill(
        &self,
        job: &Job,
        files: Vec<(Document<'_>, PathBuf)>,
    ) -> Result<Vec<String>, Setback> {
        let mut staging = Staging::new();
        for (document, path) in files {
            if document.len() <= INLINE_BYTES_MAX as u64 && staging.len() < BATCHED_PARTS_MAX {
                staging.push((path, Some(attempt::read_whole(job, document.contents).await?)));
            } else {
                self.stream(job, document, path.clone()).await?;
                staging.push((path, None));
            }
        }
        self.stagings.run(staging).await.map_err(|error| self.failed(error))
    }

    /// Writes and syncs one file by itself, so that its size holds up no batch.
    async fn stream(
        &self,
        job: &Job,
        document: Document<'_>,
        path: PathBuf,
    ) -> Result<(), Setback> {
        let (mut reader, failed) = (job.shard.read(document.contents), |error| self.failed(error));
        let create = move |folder: &Folder| stage::create(folder, &path).map(|file| (file, path));
        let (mut file, mut path) = self.folder.run(create).await.map_err(failed)?;
        loop {
            match reader.next().await {
                Ok(Some(chunk)) => {
                    let append = move |_: &Folder| {
                        stage::append(&mut file, &path, &chunk).map(|()| (file, path))
                    };
                    (file, path) = self.folder.run(append).await.map_err(failed)?;
                }
                Ok(None) => {
                    let sync =
                        move |_: &Folder| file.sync_data().map_err(FileError::of("sync", &path));
                    return self.folder.run(sync).await.map_err(failed);
                }
                Err(error) => {
                    self.folder.run(move |_| drop(file)).await;
                    return Err(error.into());
                }
            }
        }
    }

    async fn publish(&self, job: &Job, files: Vec<(StagedFile, bool)>) -> Vec<FileOutcome> {
        self.publications.run(Publication { message: job.lease.delivery.message, files }).await
    }

    async fn remove(&self, paths: Vec<PathBuf>) {
        if paths.is_empty() {
            return;
        }
        let remove = move |_: &Folder| {
            for path in paths {
                // Most of these names do not exist, and one that stays is only litter.
                let _ = std::fs::remove_file(path);
            }
        };
        self.folder.run(remove).await;
    }

    fn failed(&self, error: FileError) -> Setback {
        self.folder.note_failed_write(&error);
        error.into()
    }
}

fn relative_path(job: &Job, settings: &FileWriter, document: &Document<'_>) -> PathBuf {
    let (id, facts) = (job.lease.delivery.message, &job.facts);
    name::render(&settings.file_name, id, |field| match field {
        Field::FileName => document.part?.file_name.clone(),
        Field::Id => Some(id.to_string()),
        Field::From => Some(facts.from.to_string()),
        Field::To => Some(facts.to.to_string()),
        Field::Date => Some(facts.created_at.timestamp().strftime("%Y-%m-%d").to_string()),
        Field::Group => Some(job.group.to_string()),
        Field::As2MessageId => {
            facts.as2_message_id.as_deref().map(|it| consign_as2::normalize_message_id(it).into())
        }
        _ => None,
    })
}

/// With the lease's number, so that no attempt takes another's file for its own.
fn temporary(destination: &Path, delivery: DeliveryId, lease: u32, part: usize) -> PathBuf {
    destination.with_file_name(format!(".{delivery}.{lease}.{part}.tmp"))
}

fn text(path: &Path) -> Result<String, Setback> {
    let problem =
        || Setback::lasting(format!("{} is not UTF-8; rename the directory", path.display()));
    path.to_str().map(str::to_owned).ok_or_else(problem)
}
