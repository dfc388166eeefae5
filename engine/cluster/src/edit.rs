//! Runs a decision on one stored message, and again for as long as another node gets in between.

use std::sync::Arc;
use std::time::Duration;

use consign_core::{Draft, Rejection};
use consign_hub::{HubError, Session};
use consign_model::{Facts, MessageId, QueueKey, State, Ticket, Time};
use consign_postgres::{Record, Stored, TICKET_TO_COME, Write};

use crate::error::hub_error;
use crate::node::Node;
use crate::placement::Placement;
use crate::writes::{UNWATCHED_DELAY, WriteResult};

/// A message that changes this often while one decision is made is being fought over.
const TRIES_MAX: usize = 64;

/// Facts that need not be read, unless they have changed since this revision.
#[derive(Clone)]
pub(crate) struct KnownFacts {
    pub facts: Arc<Facts>,
    pub revision: u32,
}

pub(crate) struct Edit {
    pub id: MessageId,
    /// With these the state is taken from the view, which may be behind. Only a write finds that
    /// out, so they are for claims and attempts, and never for a decision that can refuse a caller.
    pub known: Option<KnownFacts>,
    /// How long it may wait to share a commit.
    pub delay: Duration,
}

impl Edit {
    pub fn new(id: MessageId) -> Edit {
        Edit { id, known: None, delay: Duration::ZERO }
    }

    pub fn chore(id: MessageId) -> Edit {
        Edit { delay: UNWATCHED_DELAY, ..Edit::new(id) }
    }
}

pub(crate) struct Decision<'a> {
    pub draft: Draft<'a>,
    pub placement: &'a Placement,
    /// The one under which the change would be stored.
    pub session: Session,
    /// See [`Record`].
    pub attempts: Vec<(u16, Session)>,
    pub receiver: Option<Session>,
    pub other_side: Option<(u16, bool)>,
}

pub(crate) struct Edited<T> {
    pub value: T,
    /// False if the decision changed nothing.
    pub is_stored: bool,
    pub session: Session,
    pub known: KnownFacts,
}

/// What a decision is based on.
struct Base {
    state: State,
    facts: Arc<Facts>,
    bucket: u32,
    attempts: Vec<(u16, Session)>,
    receiver: Option<Session>,
}

pub(crate) fn no_message(id: MessageId) -> Rejection {
    Rejection::NotFound(format!("there is no message {id}"))
}

/// Every place in line is the sequence number that the change will get.
pub(crate) fn tickets_for(queues: Vec<QueueKey>) -> impl Iterator<Item = (QueueKey, Ticket)> {
    queues.into_iter().map(|queue| (queue, TICKET_TO_COME))
}

impl Node {
    /// With an error, nothing was stored.
    pub async fn edit<T>(
        &self,
        edit: Edit,
        decide: impl Fn(&mut Decision) -> Result<T, Rejection>,
    ) -> Result<Edited<T>, HubError> {
        let _lock = self.locks.take(edit.id).await;
        for _ in 0..TRIES_MAX {
            let base = self.base(&edit).await?;
            let (edited, writes) = self.decide(edit.id, base, &decide)?;
            if writes.is_empty() {
                return Ok(edited);
            }
            match self.submit(writes, edited.session, edit.delay).await {
                WriteResult::Stored => return Ok(edited),
                WriteResult::Outdated => {}
                WriteResult::KeyTaken => return Err(Rejection::Changed.into()),
                WriteResult::Fenced => return Err(session_ended()),
                WriteResult::Failed(error) => return Err(hub_error(error)),
            }
        }
        Err(HubError::Unavailable("the message keeps changing; try again".into()))
    }

    async fn base(&self, Edit { id, known, .. }: &Edit) -> Result<Base, HubError> {
        if let Some(known) = known.clone()
            && let Some(live) = self.view().table.live.get(id)
            && live.location.facts_since <= known.revision
        {
            let marks = &live.location;
            return Ok(Base {
                state: live.state().into_owned(),
                facts: known.facts,
                bucket: marks.bucket,
                attempts: marks.attempts.to_vec(),
                receiver: marks.receiver,
            });
        }
        let stored = self.database.stored(*id).await.map_err(hub_error)?;
        let Stored { record, facts } =
            stored.filter(|it| !it.record.is_gone()).ok_or_else(|| no_message(*id))?;
        let Record { change, bucket, attempts, receiver, .. } = record;
        // Reminders that were suspended or restarted are in the view alone.
        let live = self.view().table.live.get(id).map(|live| live.state().into_owned());
        let state = live.filter(|it| it.revision == change.state.revision).unwrap_or(change.state);
        Ok(Base { state, facts: Arc::new(facts), bucket, attempts, receiver })
    }

    fn decide<T>(
        &self,
        id: MessageId,
        base: Base,
        decide: &impl Fn(&mut Decision) -> Result<T, Rejection>,
    ) -> Result<(Edited<T>, Vec<Write>), HubError> {
        let (session, live_attempts) = {
            let membership = self.membership();
            let live = base.attempts.iter().filter(|(_, session)| !membership.has_ended(*session));
            (membership.session, Vec::from_iter(live.map(|(index, _)| *index)))
        };
        let (view, mut tickets) = (self.view(), Vec::new());
        let (value, Decision { mut draft, attempts, receiver, other_side, .. }) = loop {
            let mut draft = Draft::new(id, base.state.clone(), &view.placement, Time::now());
            draft.facts = Some(&base.facts);
            draft.tickets = &tickets;
            draft.attempts_running = live_attempts.clone();
            let (placement, attempts) = (&view.placement, base.attempts.clone());
            let mut decision = Decision {
                draft,
                placement,
                session,
                attempts,
                receiver: base.receiver,
                other_side: None,
            };
            let value = decide(&mut decision)?;
            if decision.draft.tickets_wanted.is_empty() {
                break (value, decision);
            }
            let wanted = decision.draft.tickets_wanted;
            tickets.extend(tickets_for(wanted));
        };
        let (queues_to_try, companion) =
            (std::mem::take(&mut draft.queues_to_try), draft.companion.take());
        let change = draft.into_change();
        drop(view);

        let new_facts = change.as_ref().and_then(|it| it.facts.as_deref());
        let known = KnownFacts {
            facts: new_facts.map_or(base.facts.clone(), |facts| Arc::new(facts.clone())),
            revision: change.as_ref().map_or(base.state.revision, |it| it.state.revision),
        };
        let mut writes = Vec::new();
        // The companion goes first, so that its queues never see a gap where it takes over.
        if let Some(change) = companion
            && let Some(facts) = change.facts.as_deref().cloned()
        {
            writes.push(Write::new(
                self.new_record(change),
                None,
                facts.into(),
                &self.content_numbers,
            ));
        }
        if let Some(change) = change {
            let record = Record {
                change,
                bucket: base.bucket,
                attempts,
                receiver,
                queues_to_try,
                other_side,
            };
            let old = Some((&base.state, &*base.facts));
            writes.push(Write::new(record, old, known.facts.clone(), &self.content_numbers));
        }
        let writes = writes.into_iter().collect::<Result<Vec<_>, _>>().map_err(hub_error)?;
        Ok((Edited { value, is_stored: !writes.is_empty(), session, known }, writes))
    }

    /// For a message's first change.
    pub fn new_record(&self, change: consign_model::Change) -> Record {
        let bucket = Record::bucket_at(self.feed_end());
        Record {
            change,
            bucket,
            attempts: Vec::new(),
            receiver: None,
            queues_to_try: Vec::new(),
            other_side: None,
        }
    }
}

pub(crate) fn session_ended() -> HubError {
    let text = "nothing was stored, since this node had lost touch with the database; try again";
    HubError::Unavailable(text.into())
}
