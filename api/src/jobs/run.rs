//! Works through a job's plan, slowly enough that new traffic keeps its pace.
//!
//! No message is acted on twice, even across a crash. Before the job touches a stretch of its plan,
//! it stores where that stretch ends. Each step puts a line that names the job into the message's
//! history, in the same record as its effect. After a restart, the histories of that one stretch
//! say which steps were taken.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use consign_config::QueueKind;
use consign_runtime::HubError;
use futures_util::future::join_all;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until};

use super::AT_ONCE_MAX;
use super::job::{Job, JobHandle, JobState, Record};
use super::plan::{Item, Plan};
use super::request::Work;
use super::step::{Step, Terms};
use super::tally::Outcome;
use crate::app::App;
use crate::auth::Principal;
use crate::problem::Problem;
use crate::values::Time;

const RATE_DEFAULT: NonZeroU32 = NonZeroU32::new(2000).unwrap();
/// A stretch is about a second's work, and at most so many messages.
const STRETCH_MAX: usize = 2048;
const SAVE_RETRY: Duration = Duration::from_secs(2);

/// Returns once the job is durable.
pub(super) async fn start(
    app: Arc<App>,
    user: Principal,
    work: Work,
    permit: OwnedSemaphorePermit,
) -> Result<Arc<JobHandle>, Problem> {
    if app.hub.is_draining() {
        return Err(HubError::Stopping.into());
    }
    let job = Job {
        id: app.hub.new_id(None).to_string(),
        action: work.action,
        parameters: work.parameters,
        state: JobState::Running,
        started_by: user.name.to_string(),
        started_at: Time(consign_runtime::now()),
        confirm: work.settings.is_confirmed(),
        reason: work.settings.reason,
        rate: work.settings.rate.unwrap_or(RATE_DEFAULT),
        cancelled_by: None,
        ended_at: None,
        trouble: None,
        tally: work.tally,
    };
    let record = Record { job, checks_revisions: work.checks_revisions, position: 0, reserved: 0 };
    let plan = work.plan;
    let store = move |app: &App| match app.jobs.files.create(&record, &plan) {
        Ok(()) => Ok((record, plan)),
        Err(error) => Err(Problem::unavailable(format_args!(
            "the job cannot be stored, so nothing was done ({error}); check the data directory's \
             free space and permissions"
        ))),
    };
    let (record, plan) = app.blocking(store).await?;
    let (action, messages) = (record.job.action.name(), plan.items.len());
    tracing::info!(user = %user.name, action, messages, "job {} started", record.job.id);
    let job = Arc::new(JobHandle::new(record));
    app.jobs.add(job.clone());
    tokio::spawn(Run::new(app, job.clone(), plan).work(Some(permit)));
    Ok(job)
}

pub(super) async fn resume(
    app: Arc<App>,
    job: Arc<JobHandle>,
    permit: Option<OwnedSemaphorePermit>,
) {
    let id = job.id.clone();
    match app.blocking(move |app| Ok(app.jobs.files.read_plan(&id))).await {
        Ok(Ok(plan)) => {
            tracing::info!("job {} goes on", job.id);
            Run::new(app, job, plan).work(permit).await;
        }
        Ok(Err(error)) => {
            let trouble = format!(
                "its list of messages cannot be read ({error}), and it may have changed a few more \
                 than it has counted; repeat the action for what is left"
            );
            tracing::error!("job {} has failed: {trouble}", job.id);
            let _ = Run::new(app, job, Plan::default()).end(JobState::Failed, Some(trouble)).await;
        }
        // The hub is stopping.
        Err(_) => {}
    }
}

struct Run {
    app: Arc<App>,
    job: Arc<JobHandle>,
    plan: Plan,
    terms: Terms,
    rate: NonZeroU32,
    checks_revisions: bool,
    /// Items before this one may have been acted on before the restart.
    uncertain_until: usize,
}

/// The hub is stopping. The job goes on at the next start.
struct Interrupted;

/// What came of one item.
struct Visit {
    /// `None` if the job was cancelled before it came to the item.
    outcome: Option<Outcome>,
    /// Whether it was changed now, and not before a restart.
    has_acted: bool,
}

impl Run {
    fn new(app: Arc<App>, job: Arc<JobHandle>, plan: Plan) -> Run {
        let record = job.record.borrow().clone();
        let Job { started_by, reason, confirm, rate, .. } = record.job;
        let terms = Terms { user: started_by.into(), reason, confirm, dry_run: false };
        Run {
            app,
            job,
            plan,
            terms,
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
            Ok(()) if self.job.record.borrow().job.tally.remaining > 0 => {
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
            let end = self.plan.items.len().min(position + self.at_once());
            if end > reserved {
                reserved = position + (self.rate.get() as usize).clamp(AT_ONCE_MAX, STRETCH_MAX);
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
                        record.job.tally.add(item.id, outcome);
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
                () = self.app.stopped() => {}
            }
        }
        if self.app.hub.is_draining() { Err(Interrupted) } else { Ok(()) }
    }

    fn at_once(&self) -> usize {
        // A new delivery joins the end of its line, so these keep the messages' order only one by one.
        let joins_line = self.plan.step_lists.iter().flatten().any(Step::joins_line);
        let config = self.app.hub.config();
        if joins_line && config.targets.values().any(|it| it.queue == QueueKind::Sequential) {
            return 1;
        }
        (self.rate.get() as usize / 10).clamp(1, AT_ONCE_MAX)
    }

    async fn visit(&self, position: usize, item: &Item) -> Result<Visit, Interrupted> {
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
                result = step.take(&self.app.hub, item.id, &self.terms, revision, note).await;
                has_acted |= matches!(result, Ok(true));
            }
            match result {
                Err(HubError::Stopping) => return Err(Interrupted),
                // The job's own change must not keep it from the message's next step.
                Ok(true) => revision = None,
                _ => {}
            }
            results.push(result);
        }
        let outcome = Some(Outcome::of(&results))
            .filter(|it| !is_cancelled || matches!(it, Outcome::Changed));
        Ok(Visit { outcome, has_acted })
    }

    /// The history line of a message's step. A running job looks for it, so the wording must stay.
    fn note(&self, step: usize) -> String {
        match step {
            0 => format!("part of job {}", self.job.id),
            _ => format!("part of job {}, step {}", self.job.id, step + 1),
        }
    }

    async fn was_taken(&self, item: &Item, step: &Step, index: usize) -> Result<bool, HubError> {
        let note = self.note(index);
        Ok(match self.app.hub.message(item.id).await? {
            Some(message) => message.history.iter().any(|line| line.text == note),
            None => step.removes(),
        })
    }

    /// Tries until the change is durable, since the job must not act beyond what is stored. Only a
    /// cancelled job, which acts no more, goes on without that.
    async fn save(
        &self,
        change: impl Fn(&mut Record) + Clone + Send + 'static,
    ) -> Result<(), Interrupted> {
        loop {
            let (job, own_change) = (self.job.clone(), change.clone());
            let save = move |app: &App| {
                Ok(job.save(&app.jobs.files, |record| {
                    record.job.trouble = None;
                    own_change(record);
                }))
            };
            let Err(error) = self.app.blocking(save).await.map_err(|_| Interrupted)? else {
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
        let ended_at = Some(Time(consign_runtime::now()));
        self.save(move |record| {
            record.job.state = state;
            record.job.ended_at = ended_at;
            record.job.trouble.clone_from(&trouble);
        })
        .await?;
        let Job { id, tally, .. } = self.job.shown();
        tracing::info!(
            changed = tally.count,
            skipped = tally.skipped,
            remaining = tally.remaining,
            "job {id} ended"
        );
        let tidy = move |app: &App| {
            app.jobs.files.remove_plan(&id);
            app.jobs.prune();
            Ok(())
        };
        self.app.blocking(tidy).await.map_err(|_| Interrupted)
    }
}
