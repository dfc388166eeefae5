//! Works through a job's plan, slowly enough that new traffic keeps its pace.
//!
//! No message is acted on twice, even across a crash. Before the job touches a batch of its plan,
//! it stores where that batch ends. Each step puts a line that names the job into the message's
//! history, in the same record as its effect. After a restart, the histories of that one batch
//! say which steps were taken.
//!
//! In a cluster, a run belongs to one session of its node. It ends when that session does, or when
//! a server is away, and [`takeover`](super::takeover) starts another as a restart would.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use consign_answers::{Job, JobState, Principal, Time};
use consign_config::QueueKind;
use consign_hub::{HubError, Session};
use futures_util::future::join_all;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until};

use super::counts::MessageOutcome;
use super::handle::JobHandle;
use super::history::NotedStep;
use super::plan::{Plan, PlanItem};
use super::record::JobRecord;
use super::step::{Step, StepOptions, is_outage};
use super::work::BulkWork;
use crate::error::Error;
use crate::{CONCURRENT_MESSAGES_MAX, Operations};

const RATE_DEFAULT: NonZeroU32 = NonZeroU32::new(2000).unwrap();
/// A batch is about a second's work, and at most so many messages.
const BATCH_MESSAGES_MAX: usize = 2048;
const SAVE_RETRY: Duration = Duration::from_secs(2);
/// How often a node of a cluster stores its progress for the others to show, and learns of a cancel.
const SHARE_INTERVAL: Duration = Duration::from_millis(250);

/// Returns once the job is durable.
pub(crate) async fn start_job(
    ops: Arc<Operations>,
    user: Principal,
    work: BulkWork,
    permit: OwnedSemaphorePermit,
) -> Result<Arc<JobHandle>, Error> {
    if ops.hub.is_draining() {
        return Err(HubError::Stopping.into());
    }
    let job = Job {
        id: ops.hub.new_id(None).to_string(),
        action: work.action,
        parameters: work.parameters,
        state: JobState::Running,
        started_by: user.name.to_string(),
        partners: user.partners.clone(),
        started_at: Time(consign_model::Time::now()),
        confirm: work.settings.is_confirmed(),
        reason: work.settings.reason,
        rate: work.settings.rate.unwrap_or(RATE_DEFAULT),
        cancelled_by: None,
        ended_at: None,
        trouble: None,
        counts: work.counts,
    };
    let record = JobRecord {
        job,
        checks_revisions: work.checks_revisions,
        position: 0,
        reserved: 0,
        session: ops.hub.cluster().map(|cluster| cluster.session()),
    };
    let job = Arc::new(JobHandle::new(record.clone()));
    if record.session.is_some() {
        // Once it is stored, it would otherwise look like one to take over.
        ops.jobs.add(job.clone());
    }
    let plan = work.plan;
    let store = move |ops: &Operations| match ops.jobs.storage.create(&record, &plan) {
        Ok(()) => Ok((record, plan)),
        Err(error) if record.session.is_some() => Err(Error::unavailable(format_args!(
            "{error}. The job may have been stored all the same, and then it runs; look at \
             /api/v1/jobs/{} before you repeat the action",
            record.job.id
        ))),
        Err(error) => Err(Error::unavailable(format_args!(
            "the job cannot be stored, so nothing was done ({error}); check the data directory's \
             free space and permissions"
        ))),
    };
    let (record, plan) = ops.blocking(store).await.inspect_err(|_| ops.jobs.forget(&job.id))?;
    let action = record.job.action.name();
    let messages = plan.items.len();
    tracing::info!(user = %user.name, action, messages, "job {} started", record.job.id);
    ops.jobs.add(job.clone());
    tokio::spawn(Run::new(ops, job.clone(), plan).work(Some(permit)));
    Ok(job)
}

/// Goes on with the jobs that a stop or a crash has interrupted.
pub(crate) fn resume_jobs(ops: &Arc<Operations>, runtime: &tokio::runtime::Handle) {
    for job in ops.jobs.handles().into_iter().filter(|job| job.is_running()) {
        runtime.spawn(resume(ops.clone(), job, ops.jobs.permit(false).ok()));
    }
}

pub(super) async fn resume(
    ops: Arc<Operations>,
    job: Arc<JobHandle>,
    permit: Option<OwnedSemaphorePermit>,
) {
    let id = job.id.clone();
    match ops.blocking(move |ops| Ok(ops.jobs.storage.read_plan(&id))).await {
        Ok(Ok(Some(plan))) => {
            tracing::info!("job {} goes on", job.id);
            Run::new(ops, job, plan).work(permit).await;
        }
        // The database is away, so it is taken over again later.
        Ok(Err(_)) if ops.hub.cluster().is_some() => ops.jobs.forget(&job.id),
        Ok(unreadable) => {
            let error = unreadable.err().map_or("it is damaged".into(), |error| error.to_string());
            let trouble = format!(
                "its list of messages cannot be read ({error}), and it may have changed a few more \
                 than it has counted; repeat the action for what is left"
            );
            tracing::error!("job {} has failed: {trouble}", job.id);
            let _ = Run::new(ops, job, Plan::default()).end(JobState::Failed, Some(trouble)).await;
        }
        // The hub is stopping.
        Err(_) => {}
    }
}

struct Run {
    ops: Arc<Operations>,
    job: Arc<JobHandle>,
    plan: Plan,
    options: StepOptions,
    rate: NonZeroU32,
    checks_revisions: bool,
    /// Items before this one may have been acted on before the restart.
    uncertain_until: usize,
    /// `None` unless this is a node of a cluster.
    session: Option<Session>,
}

/// On a node of a cluster, the job is from now on shown from the store, and can be taken over.
impl Drop for Run {
    fn drop(&mut self) {
        if self.session.is_some() {
            self.ops.jobs.forget(&self.job.id);
        }
    }
}

/// Why a run ends before its job does.
enum Interrupted {
    /// The job goes on at the next start, or on another node.
    Stopping,
    /// This node's session has ended, or another node has taken the job.
    NotOwner,
    /// A server is away. It holds the cause and the remedy.
    Outage(String),
}

/// What came of one item.
struct ItemResult {
    /// `None` if the job was cancelled before it came to the item.
    outcome: Option<MessageOutcome>,
    /// Whether it was changed now, and not before a restart.
    has_acted: bool,
}

impl Run {
    fn new(ops: Arc<Operations>, job: Arc<JobHandle>, plan: Plan) -> Run {
        let record = job.record.borrow().clone();
        let Job { started_by, reason, confirm, rate, .. } = record.job;
        let options = StepOptions { user: started_by.into(), reason, confirm, dry_run: false };
        Run {
            ops,
            job,
            plan,
            options,
            rate,
            checks_revisions: record.checks_revisions,
            uncertain_until: record.reserved,
            session: record.session,
        }
    }

    async fn work(self, permit: Option<OwnedSemaphorePermit>) {
        let walked = self.walk().await;
        drop(permit);
        // What cannot be stored now is worked out again after the restart.
        let _ = match walked {
            Ok(()) if self.job.record.borrow().job.counts.remaining > 0 => {
                self.end(JobState::Cancelled, None).await
            }
            Ok(()) => self.end(JobState::Done, None).await,
            Err(Interrupted::Stopping) => self.save(|record| record.session = None).await,
            Err(Interrupted::NotOwner) => {
                tracing::warn!("job {} stops here, since this node has lost it", self.job.id);
                Ok(())
            }
            Err(Interrupted::Outage(cause)) => {
                tracing::warn!("job {} is held up: {cause}", self.job.id);
                let _ = self.save(move |record| record.job.trouble = Some(cause.clone())).await;
                self.pause_until(Instant::now() + SAVE_RETRY).await
            }
        };
    }

    fn check_session(&self) -> Result<(), Interrupted> {
        match self.ops.hub.cluster().zip(self.session) {
            Some((cluster, own)) if cluster.session() != own || cluster.has_ended(own) => {
                Err(Interrupted::NotOwner)
            }
            _ => Ok(()),
        }
    }

    async fn walk(&self) -> Result<(), Interrupted> {
        let started = Instant::now();
        let mut position = self.job.record.borrow().position;
        let mut reserved = self.uncertain_until;
        let mut acted = 0;
        let mut shared_at = started;
        while position < self.plan.items.len() {
            self.pause_until(started + Duration::from_secs(acted) / self.rate.get()).await?;
            if self.session.is_some() && shared_at.elapsed() >= SHARE_INTERVAL {
                self.save(|_| {}).await?;
                shared_at = Instant::now();
            }
            // A cancelled job still counts what it had done before a crash.
            if self.job.is_cancelled() && position >= self.uncertain_until {
                break;
            }
            let end = self.plan.items.len().min(position + self.concurrency());
            if end > reserved {
                reserved = position
                    + (self.rate.get() as usize).clamp(CONCURRENT_MESSAGES_MAX, BATCH_MESSAGES_MAX);
                self.save(move |record| record.reserved = reserved).await?;
                continue;
            }
            let items = &self.plan.items[position..end];
            let visits: Vec<_> =
                (position..).zip(items).map(|(at, item)| self.visit(at, item)).collect();
            let visits = join_all(visits).await.into_iter().collect::<Result<Vec<_>, _>>()?;
            acted += visits.iter().filter(|visit| visit.has_acted).count() as u64;
            position = end;
            self.job.record.send_modify(|record| {
                record.position = position;
                for (item, visit) in items.iter().zip(visits) {
                    if let Some(outcome) = visit.outcome {
                        outcome.add_to(&mut record.job.counts, item.id);
                    }
                }
            });
        }
        Ok(())
    }

    /// Ends early if the job is cancelled.
    async fn pause_until(&self, time: Instant) -> Result<(), Interrupted> {
        if time > Instant::now() {
            tokio::select! {
                () = sleep_until(time) => {}
                () = self.job.cancelled() => {}
                () = self.ops.stopped() => {}
            }
        }
        if self.ops.hub.is_draining() { Err(Interrupted::Stopping) } else { Ok(()) }
    }

    fn concurrency(&self) -> usize {
        // A new delivery joins the end of its queue. To keep a sequential queue in the messages' order,
        // steps that make one must be taken one at a time.
        let enqueues = self.plan.step_lists.iter().flatten().any(Step::enqueues);
        let config = self.ops.hub.config();
        if enqueues && config.targets.values().any(|it| it.queue == QueueKind::Sequential) {
            return 1;
        }
        (self.rate.get() as usize / 10).clamp(1, CONCURRENT_MESSAGES_MAX)
    }

    async fn visit(&self, position: usize, item: &PlanItem) -> Result<ItemResult, Interrupted> {
        let is_cancelled = self.job.is_cancelled();
        let mut revision = self.checks_revisions.then_some(item.revision);
        let mut results = Vec::new();
        let mut has_acted = false;
        for (index, step) in self.plan.steps(item).iter().enumerate() {
            let step = NotedStep::new(&self.ops.hub, &self.job.id, item.id, step, index);
            let mut result = match position < self.uncertain_until {
                true => step.was_taken().await,
                false => Ok(false),
            };
            if matches!(result, Ok(false)) && !is_cancelled {
                self.check_session()?;
                result = match self.session {
                    Some(_) => {
                        step.take_once(&self.options, item.revision, revision.is_some()).await
                    }
                    None => step.take(&self.options, revision).await,
                };
                has_acted |= matches!(result, Ok(true));
            }
            match &result {
                Err(HubError::Stopping) => return Err(Interrupted::Stopping),
                Err(error) if is_outage(error) => {
                    return Err(Interrupted::Outage(error.to_string()));
                }
                // This step has raised the revision, which must not make the next step fail.
                Ok(true) => revision = None,
                _ => {}
            }
            results.push(result);
        }
        let outcome = Some(MessageOutcome::of(&results))
            .filter(|it| !is_cancelled || matches!(it, MessageOutcome::Changed));
        Ok(ItemResult { outcome, has_acted })
    }

    /// Tries until the change is durable, since the job must not act beyond what is stored. Only a
    /// cancelled job, which acts no more, goes on without that.
    async fn save(
        &self,
        change: impl Fn(&mut JobRecord) + Clone + Send + 'static,
    ) -> Result<(), Interrupted> {
        if let Some(session) = self.session {
            return self.save_if_owned(session, change).await;
        }
        loop {
            let job = self.job.clone();
            let own_change = change.clone();
            let save = move |ops: &Operations| {
                Ok(job.save(&ops.jobs.storage, |record| {
                    record.job.trouble = None;
                    own_change(record);
                }))
            };
            let Err(error) = self.ops.blocking(save).await.map_err(|_| Interrupted::Stopping)?
            else {
                return Ok(());
            };
            let trouble = Some(format!(
                "it waits until its progress can be stored ({error}); check the data directory's \
                 free space and permissions"
            ));
            if self.job.record.borrow().job.trouble.is_none() {
                tracing::error!("job {} cannot store its progress: {error}", self.job.id);
            }
            if self.job.is_cancelled() {
                self.job.record.send_modify(change);
                return Ok(());
            }
            self.job.record.send_modify(|record| record.job.trouble = trouble);
            self.pause_until(Instant::now() + SAVE_RETRY).await?;
        }
    }

    /// It tries once: after a write whose outcome is unknown, only the stored record counts.
    async fn save_if_owned(
        &self,
        session: Session,
        change: impl Fn(&mut JobRecord) + Send + 'static,
    ) -> Result<(), Interrupted> {
        self.check_session()?;
        let job = self.job.clone();
        let save = move |ops: &Operations| {
            Ok(job.save_if_owned(&ops.jobs.storage, session, |record| {
                record.job.trouble = None;
                change(record);
            }))
        };
        match self.ops.blocking(save).await.map_err(|_| Interrupted::Stopping)? {
            Ok(true) => Ok(()),
            Ok(false) => Err(Interrupted::NotOwner),
            Err(error) => Err(Interrupted::Outage(error.to_string())),
        }
    }

    async fn end(&self, state: JobState, trouble: Option<String>) -> Result<(), Interrupted> {
        let ended_at = Some(Time(consign_model::Time::now()));
        self.save(move |record| {
            record.job.state = state;
            record.job.ended_at = ended_at;
            record.job.trouble.clone_from(&trouble);
        })
        .await?;
        let Job { id, counts, .. } = self.job.shown();
        tracing::info!(
            changed = counts.count,
            skipped = counts.skipped,
            remaining = counts.remaining,
            "job {id} ended"
        );
        let tidy = move |ops: &Operations| {
            if ops.hub.cluster().is_some() {
                ops.jobs.storage.remove_plan(&id);
            }
            ops.jobs.prune();
            Ok(())
        };
        self.ops.blocking(tidy).await.map_err(|_| Interrupted::Stopping)
    }
}
