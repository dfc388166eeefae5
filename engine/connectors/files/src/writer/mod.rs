//! The file writer: each document becomes one file, exactly once.
//!
//! The content is synced under a temporary name, that name is logged with the identity of its
//! directory, and only then is the file renamed. So a logged name that is gone from that directory
//! proves the delivery, even if the consumer has taken the file since. In any other directory it
//! proves nothing, and the file is written again only if a person agrees.
//!
//! In a cluster, an attempt on a node that was frozen may go on beside the one that replaced it. It
//! can log nothing any more, and removes only temporary files that are not logged. Both may try to
//! rename a logged file, and only one can succeed.

mod batch;
mod directories;
mod publish;
mod report;
mod resume;
pub(crate) mod settings;
mod stage;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use self::resume::{StagedFile, Whereabouts};
use crate::writer::settings::FileWriter;
use consign_connector::{Attempt, AttemptError, AttemptReport, Document, Shard, TargetConnector};
use consign_hub::ServiceRole;
use consign_model::{DeliveryId, Fault, INLINE_BYTES_MAX, SmolStr};

use self::batch::Batcher;
use self::publish::{FileOutcome, Publication};
use self::stage::{Staged, Staging};
use crate::folder::{FileError, Folder, Monitor};

/// A batch holds so many of one delivery's files open. Further ones are written one by one.
const BATCHED_PARTS_MAX: usize = 4;
/// How many attempts back the temporary files of interrupted ones are looked for.
const STALE_ATTEMPTS_MAX: u32 = 8;

/// Each target has batches of its own, so that a slow file server holds up no other.
pub struct FileWriterTarget {
    settings: FileWriter,
    folder: Arc<Folder>,
    stagings: Rc<Batcher<Staging, Staged>>,
    publications: Rc<Batcher<Publication, Vec<FileOutcome>>>,
    /// Only on the first shard.
    _monitor: Option<Monitor>,
}

impl TargetConnector for FileWriterTarget {
    const TYPE: &'static str = "file-writer";
    type Settings = FileWriter;

    fn open(shard: &Rc<Shard>, name: &SmolStr, settings: &FileWriter) -> Self {
        let hub = shard.hub();
        let folder = Folder::get(hub, ServiceRole::Target, name, &settings.directory);
        Self {
            settings: settings.clone(),
            stagings: Batcher::new(Arc::clone(&folder), stage::stage),
            publications: Batcher::new(Arc::clone(&folder), publish::publish),
            _monitor: (shard.number() == 0).then(|| Monitor::start(Arc::clone(&folder))),
            folder,
        }
    }

    async fn attempt(&self, attempt: &Attempt) -> Result<AttemptReport, AttemptError> {
        if !self.folder.may_be_used() {
            self.folder.run(Folder::check_sharing).await.map_err(|error| self.failed(error))?;
        }
        let earlier = resume::load(attempt)?;
        let mut kept = Vec::new();
        if !earlier.is_empty() {
            let files: Vec<_> = earlier.iter().map(|file| (file.clone(), false)).collect();
            let outcomes = self.publish(attempt, files.clone()).await;
            let may_repeat = attempt.delivery.starts_afresh();
            let is_to_write = |outcome: &FileOutcome| match outcome {
                FileOutcome::Removed => true,
                FileOutcome::InOtherDirectory | FileOutcome::Untraceable => may_repeat,
                _ => false,
            };
            if !outcomes.iter().any(is_to_write) {
                return self.conclude(attempt, files, outcomes).await;
            }
            let keep =
                |(file, outcome): (&StagedFile, _)| (!is_to_write(outcome)).then(|| file.clone());
            kept = earlier.iter().zip(&outcomes).map(keep).collect();
        }
        let files = self.stage(attempt, &earlier, kept).await?;
        let outcomes = self.publish(attempt, files.clone()).await;
        self.conclude(attempt, files, outcomes).await
    }
}

impl FileWriterTarget {
    /// Writes and logs each document that has no entry in `kept`. Returns all the delivery's files,
    /// each with whether it is new.
    async fn stage(
        &self,
        attempt: &Attempt,
        logged: &[StagedFile],
        mut kept: Vec<Option<StagedFile>>,
    ) -> Result<Vec<(StagedFile, bool)>, AttemptError> {
        let settings = &self.settings;
        let documents = attempt.documents(settings.stage.into())?;
        kept.resize(documents.len(), None);
        let (delivery, lease) = (attempt.lease.delivery, attempt.lease.number);
        let (mut files, mut to_write, mut stale) = (Vec::new(), Vec::new(), Vec::new());
        for (part, (document, kept)) in documents.into_iter().zip(kept).enumerate() {
            if let Some(file) = kept {
                files.push((file, false));
                continue;
            }
            let destination =
                settings.directory.join(attempt.file_path(&settings.file_name, &document));
            let path = temporary(&destination, delivery, lease, part);
            let earlier = lease.saturating_sub(STALE_ATTEMPTS_MAX).max(1)..lease;
            stale.extend(earlier.map(|lease| temporary(&destination, delivery, lease, part)));
            let (temporary, destination) = (text(&path)?, text(&destination)?);
            files.push((
                StagedFile { temporary, destination, whereabouts: Whereabouts::Unknown },
                true,
            ));
            to_write.push((document, path));
        }
        // A logged file that reappears with its directory must not vanish unrenamed.

        stale.retain(|path| logged.iter().all(|file| Path::new(&file.temporary) != path));
        self.remove(stale).await;

        let paths: Vec<_> = to_write.iter().map(|(_, path)| path.clone()).collect();
        let steps = async {
            let identities = self.fill(attempt, to_write).await?;
            for ((file, _), identity) in files.iter_mut().filter(|it| it.1).zip(identities) {
                file.whereabouts = Whereabouts::Directory(identity);
            }
            let staged: Vec<_> = files.iter().map(|(file, _)| file.clone()).collect();
            resume::save(attempt, &staged).await
        };
        match steps.await {
            Ok(()) => Ok(files),
            Err(error) => {
                self.remove(paths).await;
                Err(error)
            }
        }
    }

    /// Returns the identity of each file's directory.
    async fn fill(
        &self,
        attempt: &Attempt,
        files: Vec<(Document<'_>, PathBuf)>,
    ) -> Result<Vec<String>, AttemptError> {
        let mut staging = Staging::new();
        for (document, path) in files {
            if document.size() <= INLINE_BYTES_MAX as u64 && staging.len() < BATCHED_PARTS_MAX {
                staging.push((path, Some(attempt.read_whole(document.contents).await?)));
            } else {
                self.stream(attempt, document, path.clone()).await?;
                staging.push((path, None));
            }
        }
        self.stagings.run(staging).await.map_err(|error| self.failed(error))
    }

    /// Writes and syncs one file by itself, so that its size holds up no batch.
    async fn stream(
        &self,
        attempt: &Attempt,
        document: Document<'_>,
        path: PathBuf,
    ) -> Result<(), AttemptError> {
        let (mut reader, failed) =
            (attempt.shard.read(document.contents), |error| self.failed(error));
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

    async fn publish(&self, attempt: &Attempt, files: Vec<(StagedFile, bool)>) -> Vec<FileOutcome> {
        self.publications.run(Publication { message: attempt.lease.delivery.message, files }).await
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

    /// A full disk or a wrong permission gets mended, and then the backlog should go by itself.
    fn failed(&self, error: FileError) -> AttemptError {
        self.folder.note_failed_write(&error);
        AttemptError::temporary(error.into())
    }
}

/// With the lease's number, so that no attempt takes another's file for its own.
fn temporary(destination: &Path, delivery: DeliveryId, lease: u32, part: usize) -> PathBuf {
    destination.with_file_name(format!(".{delivery}.{lease}.{part}.tmp"))
}

fn text(path: &Path) -> Result<String, AttemptError> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        let text = format!("{} is not UTF-8; rename the directory", path.display());
        AttemptError::permanent(Fault::new("file_name_invalid", text))
    })
}
