//! The file writer: each document becomes one file, exactly once.
//!
//! The content is synced under a temporary name, that name is logged, and only then is the file
//! renamed. So a logged name that is gone proves the delivery, even if the consumer has taken the
//! file since.

mod batch;
mod disk;
mod name;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use consign_config::{Field, FileWriter};
use consign_log::{DeliveryId, INLINE_BYTES_MAX, SmolStr, StagedFile};
use consign_net::pool;
use consign_runtime::{Job, Outcome, Preparation, Report};

use self::batch::Batcher;
use self::disk::{Publication, PublishError, Published, Staging};
use crate::attempt::{self, Document, Setback};
use crate::files::FileError;

/// A batch holds so many of one delivery's files open. Further ones are written one by one.
const BATCHED_PARTS_MAX: usize = 4;
/// How many attempts back the temporary files of interrupted ones are looked for.
const STALE_ATTEMPTS_MAX: u32 = 8;

/// Temporary name and destination.
type Names = Vec<(PathBuf, PathBuf)>;

/// Each target has batches of its own, so that a slow file server holds up no other.
#[derive(Default)]
pub struct Writers(RefCell<HashMap<SmolStr, Writer>>);

#[derive(Clone)]
struct Writer {
    stagings: Rc<Batcher<Staging, Result<(), FileError>>>,
    publications: Rc<Batcher<Publication, Result<Vec<Published>, PublishError>>>,
}

impl Writers {
    pub async fn attempt(&self, job: &Job, settings: &FileWriter) -> Result<Report, Setback> {
        let new = || Writer {
            stagings: Batcher::new(disk::stage),
            publications: Batcher::new(disk::publish),
        };
        let writer =
            self.0.borrow_mut().entry(job.delivery.target.clone()).or_insert_with(new).clone();
        let (names, resumed) = match job.delivery.staged_files() {
            [] => (writer.stage(job, settings).await?, false),
            staged => {
                let paths = |it: &StagedFile| ((&it.temporary).into(), (&it.destination).into());
                (staged.iter().map(paths).collect(), true)
            }
        };
        writer.publish(job, names, resumed).await
    }
}

impl Writer {
    async fn stage(&self, job: &Job, settings: &FileWriter) -> Result<Names, Setback> {
        let documents = attempt::documents(job, settings.stage)?;
        let (delivery, lease) = (job.lease.delivery, job.lease.number);
        let name = |(part, document)| {
            let destination = settings.directory.join(relative_path(job, settings, document));
            (temporary(&destination, delivery, lease, part), destination)
        };
        let names: Names = documents.iter().enumerate().map(name).collect();
        let earlier = (lease.saturating_sub(STALE_ATTEMPTS_MAX).max(1)..lease).flat_map(|lease| {
            (0..).zip(&names).map(move |(part, (_, path))| temporary(path, delivery, lease, part))
        });
        remove(earlier.collect()).await;

        let steps = async {
            self.fill(job, documents, &names).await?;
            let files = names.iter().map(|(temporary, destination)| {
                Ok(StagedFile {
                    temporary: text(temporary)?,
                    destination: text(destination)?,
                    directory: None,
                })
            });
            let files = files.collect::<Result<_, Setback>>()?;
            Ok(job.prepare(Preparation::Files(files)).await?)
        };
        match steps.await {
            Ok(()) => Ok(names),
            Err(setback) => {
                remove(names.into_iter().map(|(temporary, _)| temporary).collect()).await;
                Err(setback)
            }
        }
    }

    async fn fill(
        &self,
        job: &Job,
        documents: Vec<Document<'_>>,
        names: &Names,
    ) -> Result<(), Setback> {
        let mut staging = Staging::new();
        for (document, (path, _)) in documents.into_iter().zip(names) {
            if document.len() <= INLINE_BYTES_MAX as u64 && staging.len() < BATCHED_PARTS_MAX {
                let bytes = attempt::read_whole(job, document.contents).await?;
                staging.push((path.clone(), Some(bytes)));
            } else {
                stream(job, document, path).await?;
                staging.push((path.clone(), None));
            }
        }
        Ok(self.stagings.run(staging).await?)
    }

    async fn publish(&self, job: &Job, names: Names, resumed: bool) -> Result<Report, Setback> {
        let message = job.lease.delivery.message;
        match self.publications.run(Publication { message, files: names.clone(), resumed }).await {
            Ok(published) => Ok(Report::new(Outcome::Delivered, describe(&published))),
            Err(PublishError { cause, renamed }) => {
                // Left in the log, a temporary file that someone clears away would count as delivered.
                let is_untouched = renamed == 0 && !resumed;
                if is_untouched && job.prepare(Preparation::Files(Vec::new())).await.is_ok() {
                    remove(names.into_iter().map(|(temporary, _)| temporary).collect()).await;
                }
                Err(cause.into())
            }
        }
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

/// With the lease's number, since the worker of an expired lease may still be writing.
fn temporary(destination: &Path, delivery: DeliveryId, lease: u32, part: usize) -> PathBuf {
    destination.with_file_name(format!(".{delivery}.{lease}.{part}.tmp"))
}

fn text(path: &Path) -> Result<String, Setback> {
    let problem =
        || Setback::lasting(format!("{} is not UTF-8; rename the directory", path.display()));
    path.to_str().map(str::to_owned).ok_or_else(problem)
}

async fn remove(paths: Vec<PathBuf>) {
    if !paths.is_empty() {
        pool::run(move || paths.iter().for_each(|path| drop(std::fs::remove_file(path)))).await;
    }
}

/// Writes and syncs one file by itself, so that its size holds up no batch.
async fn stream(job: &Job, document: Document<'_>, path: &Path) -> Result<(), Setback> {
    let (mut reader, path) = (job.shard.read(document.contents), path.to_owned());
    let mut open = pool::run(move || disk::create(&path).map(|file| (file, path))).await?;
    while let Some(chunk) = reader.next().await? {
        open = pool::run(move || disk::append(&mut open.0, &open.1, &chunk).map(|()| open)).await?;
    }
    Ok(pool::run(move || open.0.sync_data().map_err(FileError::of("sync", &open.1))).await?)
}

fn describe(published: &[Published]) -> String {
    let each = published.iter().map(|file| match file {
        Published::Now(path) => path.display().to_string(),
        Published::Earlier(path) => {
            format!(
                "{} (in an interrupted attempt; with the ID added if that name was taken)",
                path.display()
            )
        }
    });
    format!("wrote {}", each.collect::<Vec<_>>().join(", "))
}
