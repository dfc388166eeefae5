//! The S3 writer: each document becomes one object, exactly once.
//!
//! Every object is written as a multipart upload, however small it is. An upload is invisible, has an
//! ID, and can be completed only once, so it serves as the file writer's temporary file does. Its ID
//! is logged (`resume`), its parts are sent (`stage`), and then it is completed (`publish`). After a
//! lost answer, an upload that is gone proves the delivery, even if the consumer has removed the
//! object since. A plain `PUT` would leave no such trace.
//!
//! In a cluster, an attempt on a node that was frozen may go on beside the one that replaced it. It
//! can log nothing any more, and aborts only uploads that are not logged as complete. Both may try to
//! complete an upload, and only one can succeed.

mod names;
mod probe;
mod publish;
mod resume;
mod stage;
mod target;

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use consign_connector::{Attempt, AttemptError, AttemptReport, Document, Shard, TargetConnector};
use consign_connector_remote::Reservation;
use consign_model::{Fault, SmolStr};
use futures_lite::future::or;

pub use self::probe::{OVERWRITE_WARNING, refuses_overwrites};
use self::resume::{Object, Phase};
use self::target::Target;
use crate::client::S3Error;
use crate::settings::S3Writer;

/// An attempt uploads a document at most so often, if others keep taking its name first.
const ROUNDS_MAX: usize = 4;

pub struct S3WriterTarget(Arc<Target>);

impl TargetConnector for S3WriterTarget {
    const TYPE: &'static str = "s3-writer";
    type Settings = S3Writer;

    fn open(shard: &Rc<Shard>, name: &SmolStr, settings: &S3Writer) -> Self {
        Self(Target::get(shard.hub(), name, settings))
    }

    async fn attempt(&self, attempt: &Attempt) -> Result<AttemptReport, AttemptError> {
        let documents = attempt.documents(self.0.settings.stage.into())?;
        let saved = resume::load(attempt)?;
        let mut objects = saved.clone();
        objects.resize(documents.len().max(saved.len()), None);
        let mut job = Job {
            attempt,
            target: &self.0,
            documents: &documents,
            objects,
            saved,
            may_repeat: attempt.delivery.starts_afresh(),
            is_guarded: false,
            taken_keys: HashSet::new(),
            reservations: Vec::new(),
        };
        let result = or(job.run(), async { Err(attempt.cancelled().await) }).await;
        match result {
            Ok(()) => Ok(AttemptReport::delivered(job.describe())),
            Err(error) => Err(error.may_have_arrived(job.may_have_arrived())),
        }
    }
}

/// One attempt.
struct Job<'a> {
    attempt: &'a Attempt,
    target: &'a Arc<Target>,
    documents: &'a [Document<'a>],
    /// For each document, as far as this attempt knows.
    objects: Vec<Option<Object>>,
    /// The same, as it is in the log.
    saved: Vec<Option<Object>>,
    /// A person has agreed to a second copy, where nothing can tell.
    may_repeat: bool,
    /// The store refuses to replace an object.
    is_guarded: bool,
    taken_keys: HashSet<String>,
    reservations: Vec<Reservation<'static>>,
}

impl Job<'_> {
    async fn run(&mut self) -> Result<(), AttemptError> {
        self.is_guarded = match self.target.refuses_overwrites().await {
            // A policy may allow the documents' names, and not that of the probe.
            Err(error) if error.is_denied() => false,
            found => found?,
        };
        let result = self.write_all().await;
        if result.is_err() {
            // If this fails too, the next attempt does it.
            let _ = self.abort_unfinished().await;
        }
        result
    }

    async fn write_all(&mut self) -> Result<(), AttemptError> {
        for index in 0..self.objects.len() {
            self.publish(index, None).await?;
        }
        for _ in 0..ROUNDS_MAX {
            self.abort_unfinished().await?;
            self.reservations.clear();
            let mut staged = self.stage().await?.into_iter();
            while let Some((index, tags)) = staged.next() {
                if let Err(error) = self.publish(index, Some(tags)).await {
                    for (untried, _) in staged {
                        self.set_phase(untried, Phase::Unfinished);
                    }
                    return Err(error);
                }
            }
            if self.objects.iter().flatten().all(|object| object.phase.is_written()) {
                return Ok(());
            }
        }
        let text = "other programs keep taking the object's name first, or aborting its upload; add \
                    {id} to `file_name`, and check what cleans up the bucket";
        Err(AttemptError::temporary(Fault::new("s3_failed", text)).own_fault(true))
    }

    fn set_phase(&mut self, index: usize, phase: Phase) {
        if let Some(object) = &mut self.objects[index] {
            object.phase = phase;
        }
    }

    fn may_have_arrived(&self) -> bool {
        self.objects.iter().flatten().any(|object| object.phase != Phase::Unfinished)
    }

    fn describe(&self) -> String {
        let describe = |object: &Object| {
            let url = self.target.settings.store.url.url_of(&object.upload.key);
            match object.phase {
                Phase::WrittenAndGone => format!(
                    "{url} (the answer was lost and the object is no longer there, but its upload \
                     has ended)"
                ),
                _ => url,
            }
        };
        let objects: Vec<_> = self.objects.iter().flatten().map(describe).collect();
        let wrote = format!("wrote {}", objects.join(", "));
        if self.is_guarded { wrote } else { format!("{wrote}; {OVERWRITE_WARNING}") }
    }
}

/// A wrong key or a missing bucket gets mended, and then the backlog should go by itself.
impl From<S3Error> for AttemptError {
    fn from(error: S3Error) -> Self {
        match error.cause.code() {
            "EntityTooLarge" | "KeyTooLongError" | "XMinioInvalidObjectName" => {
                Self::permanent(error.fault())
            }
            _ => Self::temporary(error.fault()),
        }
    }
}
