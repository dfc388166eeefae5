//! Works through a job's plan, slowly enough that new traffic keeps its pace.
//!
//! No message is acted on twice, even across a crash. Before the job touches a batch of its plan,
//! it stores where that batch ends. Each step puts a line that names the job into the message's
//! history, in the same record as its effect. After a restart, the histories of that one batch
//! say which steps were taken.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use consign_answers::{Job, JobState, Principal, Time};
use consign_config::QueueKind;
use consign_hub::HubError;
use consign_model::Event;
use futures_util::future::join_all;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until};

use super::counts::MessageOutcome;
use super::handle::JobHandle;
use super::plan::{Plan, PlanItem};
use super::record::JobRecord;
use super::step::{Step, StepOptions};
use super::work::BulkWork;
use crate::error::Error;
use crate::{CONCURRENT_MESSAGES_MAX, Operations};

const RATE_DEFAULT: NonZeroU32 = NonZeroU32::new(2000).unwrap();
/// A batch is about a second's work, and at most so many messages.
const BATCH_MESSAGES_MAX: usize = 2048;
const SAVE_RETRY: Duration = Duration::from_secs(2);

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
        started_at: Time(consign_model::Time::now()),
        confirm: work.settings.is_confirmed(),
        reason: work.settings.reason,
        rate: work.settings.rate.unwrap_or(RATE_DEFAULT),
        cancelled_by: None,
        ended_at: None,
        trouble: None,
        counts: work.counts,
    };
    let record =
        JobRecord { job, checks_revisions: work.checks_revisions, position: 0, reserved: 0 };
    let plan = work.plan;
    let store = move |ops: &Operations| match ops.jobs.storage.create(&record, &plan) {
        Ok(()) => Ok((record, plan)),
        Err(error) => Err(Error::unavailable(format_args!(
            "the job cannot be stored, so nothing was done ({error}); check the data directory's \
             free space and permissions"
        ))),
    };
    let (record, plan) = ops.blocking(store).await?;
    let action = record.job.action.name();
    let messages = plan.items.len();
    tracing::info!(user = %user.name, action, messages, "job {} started", record.job.id);
    let job = Arc::new(JobHandle::new(record));
    ops.jobs.add(job.clone());
    tokio::spawn(Run::new(ops, job.clone(), plan).work(Some(permit)));
    Ok(job)
}

/// Goes on with the jobs that a stop or a crash has interrupted.
pub(crate) fn resume_jobs(ops: &Arc<Operations>, runtime: &tokio::runtime::Handle) {
    for job in ops.jobs.all().into_iter().filter(|job| job.is_running()) {
        runtime.spawn(resume(ops.clone(), job, ops.jobs.permit(false).ok()));
    }
}

async fn resume(ops: Arc<Operations>, job: Arc<JobHandle>, permit: Option<OwnedSemaphorePermit>) {
    let id = job.id.clone();
    match ops.blocking(move |ops| Ok(ops.jobs.storage.read_plan(&id))).await {
        Ok(Ok(plan)) => {
            tracing::info!("job {} goes on", job.id);
            Run::new(ops, job, plan).work(permit).await;
        }
        Ok(Err(error)) => {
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
}

/// The hub is stopping. The job goes on at the next start.
struct Interrupted;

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
            Err(Interrupted) => self.save(|_| {}).await,
        };
    }

    async fn walk(&self) -> Result<(), Interrupted> {
        let started = Instant::now();
        let mut position = self.job.record.borrow().position;
        let mut reserved = self.uncertain_until;
        let mut acted = 0;
        while position < self.plan.items.len() {
            self.pause_until(started + Duration::from_secs(acted) / self.rate.get()).await?;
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
        if self.ops.hub.is_draining() { Err(Interrupted) } else { Ok(()) }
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
            let mut result = match position < self.uncertain_until {
                true => self.was_taken(item, step, index).await,
                false => Ok(false),
            };
            if matches!(result, Ok(false)) && !is_cancelled {
                let note = Some(self.note(index));
                result = step.take(&self.ops.hub, item.id, &self.options, revision, note).await;
                has_acted |= matches!(result, Ok(true));
            }
            match result {
                Err(HubError::Stopping) => return Err(Interrupted),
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

    /// The history line of a message's step. A running job looks for it, so the wording must stay.
    fn note(&self, step: usize) -> String {
        match step {
            0 => format!("part of job {}", self.job.id),
            _ => format!("part of job {}, step {}", self.job.id, step + 1),
        }
    }

    async fn was_taken(
        &self,
        item: &PlanItem,
        step: &Step,
        index: usize,
    ) -> Result<bool, HubError> {
        let note = self.note(index);
        Ok(match self.ops.hub.message(item.id).await? {
            Some(message) => message
                .history
                .iter()
                .any(|line| matches!(&line.event, Event::Note { text } if **text == note)),
            None => step.removes(),
        })
    }

    /// Tries until the change is durable, since the job must not act beyond what is stored. Only a
    /// cancelled job, which acts no more, goes on without that.
    async fn save(
        &self,
        change: impl Fn(&mut JobRecord) + Clone + Send + 'static,
    ) -> Result<(), Interrupted> {
        loop {
            let job = self.job.clone();
            let own_change = change.clone();
            let save = move |ops: &Operations| {
                Ok(job.save(&ops.jobs.storage, |record| {
                    record.job.trouble = None;
                    own_change(record);
                }))
            };
            let Err(error) = self.ops.blocking(save).await.map_err(|_| Interrupted)? else {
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
            ops.jobs.prune();
            Ok(())
        };
        self.ops.blocking(tidy).await.map_err(|_| Interrupted)
    }
}
