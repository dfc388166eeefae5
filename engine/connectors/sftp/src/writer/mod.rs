//! The SFTP writer: each document becomes one file on a server, exactly once.
//!
//! The content is written under a temporary name (`stage`), that name and the final one are stored in
//! the log (`resume`), and only then is the file renamed (`publish`). If the answer is lost, the next
//! try looks at what is on the server. Where that proves nothing, a person decides. A server that cannot
//! rename gets the file under its final name at once (`direct`).

mod content;
mod direct;
mod job;
mod names;
mod publish;
mod resume;
mod settings;
mod stage;
mod target;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use consign_connector::{Attempt, AttemptError, AttemptReport, Shard, TargetConnector};
use consign_model::SmolStr;
use consign_reactor::sleep;
use futures_lite::future::or;

use self::job::{Failure, Job};
use self::resume::Progress;
pub use self::settings::SftpWriter;
use self::target::Target;
use crate::client::Cause;

/// A connection that breaks is replaced so often within one attempt.
const RECONNECTS_MAX: u32 = 2;
/// How often an attempt that waits for a person looks whether the fault is mended.
const WAITING_INTERVAL: Duration = Duration::from_millis(250);

pub struct SftpWriterTarget(Arc<Target>);

impl TargetConnector for SftpWriterTarget {
    const TYPE: &'static str = "sftp-writer";
    type Settings = SftpWriter;

    fn open(shard: &Rc<Shard>, name: &SmolStr, settings: &SftpWriter) -> Self {
        let target = Target::get(shard.hub(), name, settings);
        if shard.number() == 0 && shard.hub().fault_behind_alert(name).is_some() {
            target.watch(shard.hub());
        }
        Self(target)
    }

    async fn attempt(&self, attempt: &Attempt) -> Result<AttemptReport, AttemptError> {
        let mut progress = Progress::load(attempt)?;
        let cancelled = async { Err(Failure::Hub(attempt.cancelled().await)) };
        let result = or(self.deliver(attempt, &mut progress), cancelled).await;
        // What is left to do once all files are written is only tidying up.
        match (progress.describe_written(), result) {
            (Some(how), _) => Ok(AttemptReport::delivered(how)),
            (None, Err(failure)) => {
                Err(AttemptError::from(failure).may_have_arrived(progress.may_have_arrived()))
            }
            (None, Ok(())) => Ok(AttemptReport::delivered("the message has no document")),
        }
    }
}

impl SftpWriterTarget {
    /// A host key or a login that is refused says nothing about the message. So the attempt waits until
    /// that is mended, and goes on with the settings that then apply.
    async fn deliver(&self, attempt: &Attempt, progress: &mut Progress<'_>) -> Result<(), Failure> {
        let hub = attempt.shard.hub();
        let (mut target, mut reconnects, mut is_waiting) = (self.0.clone(), 0, false);
        loop {
            let result = match target.pool.session().await {
                Ok(session) => Job::new(attempt, &target, &session, progress)?.run().await,
                Err(error) => Err(error.into()),
            };
            let Err(Failure::Server(error)) = &result else { return result };
            if error.cause == Cause::ConnectionLost && reconnects < RECONNECTS_MAX {
                reconnects += 1;
                continue;
            }
            if !error.needs_a_person() || progress.describe_written().is_some() {
                return result;
            }
            target.watch(hub);
            if !std::mem::replace(&mut is_waiting, true) {
                progress.note(&format!("waits, because {error}")).await?;
            }
            sleep(WAITING_INTERVAL).await;
            if hub.is_draining() {
                // An attempt that the stop cancels costs the delivery nothing.
                return Err(attempt.cancelled().await.into());
            }
            match target.current(hub) {
                Some(current) => target = current,
                None => return result,
            }
        }
    }
}
