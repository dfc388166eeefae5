//! Takes messages in: the Received record, repeats, push-back, and the first claims.

use std::sync::Arc;
use std::time::Duration;

use consign_core::{
    Admission, ClaimedDelivery, Draft, Intake, PushBack, Rejection, Rules, Submission,
};
use consign_hub::{HubError, Session};
use consign_model::{Change, DeliveryState, Facts, Message, MessageId, QueueKey, State, Time};
use consign_postgres::{Record, Write};

use crate::attempts::Credit;
use crate::edit::{KnownFacts, session_ended, tickets_for};
use crate::error::hub_error;
use crate::node::{Node, lock};
use crate::view::View;
use crate::writes::WriteResult;

const RETRY: Duration = Duration::from_millis(500);
/// One try may go to catching up. Others follow only if retention or a new session has got in between.
const TRIES_MAX: usize = 5;

/// The message as it was stored without a verdict.
struct Received {
    state: State,
    facts: Arc<Facts>,
    bucket: u32,
}

/// An admission that is decided and not yet stored.
struct Plan {
    change: Change,
    queues_to_try: Vec<QueueKey>,
    claims: Vec<(ClaimedDelivery, Credit)>,
    /// The queues that count it as committing.
    reserved: Vec<QueueKey>,
}

enum NoPlan {
    /// A queue has a high threshold, and the view may lack messages that other nodes have acknowledged.
    MustCatchUp,
    QueueIsFull(QueueKey),
}

fn id_is_taken(id: MessageId) -> HubError {
    Rejection::Conflict(format!("the ID {id} is taken; send the message again")).into()
}

impl Node {
    /// Stores a message as Received. Its source must later admit or abandon it.
    pub async fn begin(self: Arc<Self>, submission: Submission) -> Result<(), HubError> {
        let _lock = self.locks.take(submission.id).await;
        let (id, rules, facts) =
            (submission.id, self.hub().rules(), Arc::new(submission.facts.clone()));
        let change = {
            let mut draft = Draft::new(id, submission.first_state(), &*rules, Time::now());
            draft.user = submission.user;
            submission.events.into_iter().for_each(|event| draft.record(event));
            draft.new_facts = Some(submission.facts);
            draft.into_change()
        };
        let Some(change) = change else { return Ok(()) };
        let session = self.membership().session;
        let record = Record { receiver: Some(session), ..self.new_record(change) };
        let write =
            Write::new(record, None, facts.clone(), &self.content_numbers).map_err(hub_error)?;
        lock(&self.receiving).insert(id, facts);
        let error = match self.submit(vec![write], session, Duration::ZERO).await {
            WriteResult::Stored => return Ok(()),
            WriteResult::Outdated | WriteResult::KeyTaken => id_is_taken(id),
            WriteResult::Fenced => session_ended(),
            WriteResult::Failed(error) => hub_error(error),
        };
        lock(&self.receiving).remove(&id);
        Err(error)
    }

    pub async fn admit(self: Arc<Self>, submission: Submission) -> Result<Admission, HubError> {
        // Without its verdict it would look as if it were still arriving, for as long as this node runs.
        if submission.intake != Intake::Accept && lock(&self.receiving).contains_key(&submission.id)
        {
            let node = self.clone();
            let stored = self.spawn(async move {
                loop {
                    match node.clone().try_to_admit(Box::new(submission.clone())).await {
                        Err(HubError::Unavailable(_)) => tokio::time::sleep(RETRY).await,
                        result => return result,
                    }
                }
            });
            return self.run_change(async { stored.await.map_err(|_| HubError::Stopping)? }).await;
        }
        self.run_change(self.clone().try_to_admit(Box::new(submission))).await
    }

    async fn try_to_admit(
        self: Arc<Self>,
        submission: Box<Submission>,
    ) -> Result<Admission, HubError> {
        let (id, direction, intake) =
            (submission.id, submission.facts.direction, submission.intake);
        let _lock = self.locks.take(id).await;
        let admission = self.admit_locked(submission).await;
        if matches!(admission, Ok(Admission::Stored(_)) | Err(HubError::Rejected(_))) {
            lock(&self.receiving).remove(&id);
        }
        let admission = admission?;
        self.hub().metrics().count_intake(
            direction,
            intake,
            &admission,
            id.shard(self.shards.count()),
        );
        Ok(admission)
    }

    async fn admit_locked(
        self: &Arc<Self>,
        submission: Box<Submission>,
    ) -> Result<Admission, HubError> {
        let (id, facts) = (submission.id, Arc::new(submission.facts.clone()));
        let mut has_caught_up = false;
        for _ in 0..TRIES_MAX {
            let (session, received) = (self.membership().session, self.received(id));
            let planned =
                self.change_view(|view| plan(view, &submission, received.as_ref(), has_caught_up));
            let plan = match planned? {
                Ok(plan) => plan,
                Err(NoPlan::MustCatchUp) => {
                    self.catch_up_with_feed().await?;
                    has_caught_up = true;
                    continue;
                }
                Err(NoPlan::QueueIsFull(queue)) => {
                    return Ok(match self.key_holder(&submission).await? {
                        Some((original, facts)) => {
                            Admission::Repeat { original, facts, submission }
                        }
                        None => Admission::PushedBack { queue, submission },
                    });
                }
            };
            let shown = (submission.wants_message && received.is_none())
                .then(|| (plan.change.state.clone(), plan.change.lines.clone()));
            match self.store(plan, received, facts.clone(), session).await {
                WriteResult::Stored => {
                    let message = shown.map(|(state, history)| {
                        // The view has the tickets that the feed gave.
                        let live =
                            self.view().table.live.get(&id).map(|it| it.state().into_owned());
                        let state =
                            live.filter(|it| it.revision == state.revision).unwrap_or(state);
                        Box::new(Message { id, facts: submission.facts, state, history })
                    });
                    return Ok(Admission::Stored(message));
                }
                WriteResult::KeyTaken => {
                    if let Some((original, facts)) = self.key_holder(&submission).await? {
                        return Ok(Admission::Repeat { original, facts, submission });
                    }
                }
                // Someone has added a note to the Received record, or purged it.
                WriteResult::Outdated if self.received(id).is_some() => {}
                WriteResult::Outdated => return Err(id_is_taken(id)),
                WriteResult::Fenced => self.catch_up_with_feed().await?,
                WriteResult::Failed(error) => return Err(hub_error(error)),
            }
        }
        Err(session_ended())
    }

    fn received(&self, id: MessageId) -> Option<Received> {
        let facts = lock(&self.receiving).get(&id)?.clone();
        let view = self.view();
        let live = view.table.live.get(&id)?;
        Some(Received { state: live.state().into_owned(), facts, bucket: live.location.bucket })
    }

    async fn key_holder(
        &self,
        submission: &Submission,
    ) -> Result<Option<(MessageId, Box<Facts>)>, HubError> {
        let Some(key) = &submission.facts.repeat_key else { return Ok(None) };
        let holder = self.database.key_holder(key).await.map_err(hub_error)?;
        let window_start = Time::now() - self.hub().rules().repeat_window();
        Ok(holder.filter(|(id, _)| id.time() >= window_start).map(|(id, facts)| (id, facts.into())))
    }

    /// Starts the claimed attempts, or gives their credits back.
    async fn store(
        self: &Arc<Self>,
        Plan { change, queues_to_try, claims, reserved }: Plan,
        received: Option<Received>,
        facts: Arc<Facts>,
        session: Session,
    ) -> WriteResult {
        let known = KnownFacts { facts: facts.clone(), revision: change.state.revision };
        let (id, deliveries) = (change.id, &change.state.deliveries);
        let will_be_claimed = deliveries.iter().any(|it| it.state == DeliveryState::Queued);
        let attempts =
            claims.iter().map(|(claim, _)| (claim.lease.delivery.index, session)).collect();
        let mut record = Record { attempts, queues_to_try, ..self.new_record(change) };
        record.bucket = received.as_ref().map_or(record.bucket, |it| it.bucket);
        let old = received.as_ref().map(|it| (&it.state, &*it.facts));
        let result = match Write::new(record, old, facts, &self.content_numbers) {
            Ok(write) => self.submit(vec![write], session, Duration::ZERO).await,
            Err(error) => WriteResult::Failed(error),
        };
        if will_be_claimed && matches!(result, WriteResult::Stored) {
            lock(&self.recent).add(id, known.clone());
        }
        if !reserved.is_empty() {
            let mut view = self.view();
            reserved.iter().for_each(|queue| view.known_queue(queue).committing -= 1);
        }
        for (claim, credit) in claims {
            match result {
                WriteResult::Stored => self.start_attempt(claim, credit, session, known.clone()),
                _ => self.return_unused(credit),
            }
        }
        result
    }
}

/// Other nodes' commits that are under way do not count towards a high threshold.
fn plan(
    view: &mut View,
    submission: &Submission,
    received: Option<&Received>,
    has_caught_up: bool,
) -> Result<Result<Plan, NoPlan>, Rejection> {
    if let Some(queue) = submission.pushed_back_by() {
        return Ok(Err(NoPlan::QueueIsFull(queue)));
    }
    let (rules, mut tickets) = (&view.placement, Vec::new());
    let mut draft = loop {
        let state = received.map_or_else(|| submission.first_state(), |it| it.state.clone());
        let mut draft = Draft::new(submission.id, state, rules, Time::now());
        draft.user = submission.user.clone();
        draft.tickets = &tickets;
        draft.admit(submission)?;
        if draft.tickets_wanted.is_empty() {
            break draft;
        }
        let wanted = draft.tickets_wanted;
        tickets.extend(tickets_for(wanted));
    };
    let reserved: Vec<_> = draft.tickets.iter().map(|(queue, _)| queue.clone()).collect();
    let may_push_back = submission.push_back != PushBack::Never;
    let threshold = |queue: &QueueKey| rules.queue(queue).high_threshold.filter(|_| may_push_back);
    if !has_caught_up && reserved.iter().any(|queue| threshold(queue).is_some()) {
        return Ok(Err(NoPlan::MustCatchUp));
    }
    let is_full = |queue: &&QueueKey| {
        let committing = view.queues.get(queue).map_or(0, |it| it.committing);
        let depth = view.gates.load(queue).map_or(0, |it| it.depth) + committing;
        threshold(queue).is_some_and(|high| depth >= high.into())
    };
    if let Some(queue) = reserved.iter().find(is_full) {
        return Ok(Err(NoPlan::QueueIsFull(queue.clone())));
    }
    let mut claims = Vec::new();
    for index in 0..draft.state.deliveries.len() as u16 {
        let queue = &draft.state.deliveries[usize::from(index)].queue;
        let policy = rules.queue(queue);
        let has_credit = policy.allows_spare_credits()
            && rules.may_attempt(queue)
            && draft.is_ready(index)
            && view.queues.get(queue).and_then(|it| it.spare.as_ref()).is_some_and(|it| it.take());
        if let Some(claim) = has_credit.then(|| draft.claim(index, false)).flatten() {
            let credit = Credit::spare(&claim, policy.concurrency.is_none());
            claims.push((claim, credit));
        }
    }
    draft.new_facts = Some(submission.facts.clone());
    let queues_to_try = std::mem::take(&mut draft.queues_to_try);
    let change =
        draft.into_change().ok_or_else(|| Rejection::Conflict("it has no history".into()))?;
    reserved.iter().for_each(|queue| view.known_queue(queue).committing += 1);
    Ok(Ok(Plan { change, queues_to_try, claims, reserved }))
}
