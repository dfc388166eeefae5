//! Does one thing to many messages, slowly enough that new traffic keeps its pace.

use std::sync::Arc;
use std::time::Duration;

use consign_config::QueueKind;
use consign_log as log;
use consign_runtime::{Action, Hub, HubError, Rejection};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};
use utoipa::{IntoParams, ToSchema};

use super::Manner;
use crate::app::App;
use crate::auth::Principal;
use crate::problem::Problem;
use crate::values::MessageId;

pub(crate) const AT_ONCE_MAX: usize = 64;
const RATE_DEFAULT: u32 = 2000;
const EXAMPLES_MAX: usize = 20;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Pace {
    /// Messages a second, at most.
    #[param(minimum = 1, default = 2000)]
    rate: Option<u32>,
}

#[derive(Clone)]
pub(crate) enum Step {
    Act(Action),
    ApplyReceipt,
}

#[derive(Default, Serialize, ToSchema)]
pub(crate) struct Tally {
    dry_run: bool,
    /// How many were selected.
    matched: usize,
    /// How many of them were changed, or in a dry run would be.
    count: usize,
    /// How many were left alone, because the action does not suit them.
    skipped: usize,
    /// How many of those `confirm=true` would include.
    needs_confirmation: usize,
    /// The first of those that were left alone, each with why.
    skipped_examples: Vec<Skipped>,
}

#[derive(Serialize, ToSchema)]
struct Skipped {
    message_id: MessageId,
    detail: String,
}

impl Tally {
    fn note(&mut self, id: log::MessageId, result: Result<bool, HubError>) {
        let detail = match result {
            Ok(true) => return self.count += 1,
            Ok(false) => "there is nothing to change".into(),
            Err(error) => {
                let is_doubt = matches!(error, HubError::Rejected(Rejection::NeedsConfirmation(_)));
                self.needs_confirmation += usize::from(is_doubt);
                error.to_string()
            }
        };
        self.skipped += 1;
        if self.skipped_examples.len() < EXAMPLES_MAX {
            self.skipped_examples.push(Skipped { message_id: MessageId(id), detail });
        }
    }
}

pub(crate) struct Run {
    app: Arc<App>,
    user: Principal,
    manner: Manner,
    rate: u32,
}

impl Run {
    pub fn new(app: Arc<App>, user: Principal, manner: Manner, pace: Pace) -> Result<Run, Problem> {
        match pace.rate.unwrap_or(RATE_DEFAULT) {
            0 => Err(Problem::bad_request("`rate` must be at least 1")),
            rate => Ok(Run { app, user, manner, rate }),
        }
    }

    /// `steps` come oldest first. It goes on to the end even if the client leaves.
    pub async fn take(
        self,
        steps: impl ExactSizeIterator<Item = (log::MessageId, Step)> + Send + 'static,
    ) -> Result<Tally, Problem> {
        let turn = self.app.bulk_runs.clone().try_acquire_owned();
        let turn = turn.map_err(|_| {
            Problem::unavailable("too many bulk actions are running; wait until one ends")
        })?;
        let run = async move {
            let _turn = turn;
            self.work(steps).await
        };
        tokio::spawn(run).await?
    }

    async fn work(
        &self,
        steps: impl ExactSizeIterator<Item = (log::MessageId, Step)>,
    ) -> Result<Tally, Problem> {
        let (dry_run, started) = (self.manner.is_dry_run(), Instant::now());
        let mut tally = Tally { dry_run, matched: steps.len(), ..Tally::default() };
        let mut steps = steps.peekable();
        while let Some((_, next)) = steps.peek() {
            if !dry_run {
                sleep_until(started + Duration::from_secs(tally.count as u64) / self.rate).await;
            }
            if self.app.hub.is_draining() {
                let (count, left) = (tally.count, steps.len());
                return Err(Problem::unavailable(format_args!(
                    "the hub is stopping, with {count} messages changed and {left} not looked at; repeat this when it is back"
                )));
            }
            let at_once = self.at_once(next);
            let chunk = steps
                .by_ref()
                .take(at_once)
                .map(|(id, step)| async move { (id, self.step(id, step).await) });
            let chunk: Vec<_> = chunk.collect();
            join_all(chunk).await.into_iter().for_each(|(id, result)| tally.note(id, result));
        }
        Ok(tally)
    }

    fn at_once(&self, next: &Step) -> usize {
        // A new delivery joins the end of its line, so these keep the messages' order only one by one.
        let joins_line =
            matches!(next, Step::Act(Action::Redispatch | Action::Move { .. } | Action::Amend(_)));
        match self.manner.is_dry_run() {
            true => AT_ONCE_MAX,
            false if joins_line && has_sequential_queue(&self.app.hub) => 1,
            false => (self.rate as usize / 10).clamp(1, AT_ONCE_MAX),
        }
    }

    async fn step(&self, id: log::MessageId, step: Step) -> Result<bool, HubError> {
        let hub = &self.app.hub;
        match step {
            Step::Act(action) => hub.act(id, self.manner.order(action, &self.user)).await,
            Step::ApplyReceipt => {
                let (user, dry_run) = (Some(self.user.name.clone()), self.manner.is_dry_run());
                Ok(consign_connectors::apply_stored_receipt(hub, id, user, dry_run)
                    .await?
                    .is_some())
            }
        }
    }
}

fn has_sequential_queue(hub: &Hub) -> bool {
    hub.config().targets.values().any(|target| target.queue == QueueKind::Sequential)
}
