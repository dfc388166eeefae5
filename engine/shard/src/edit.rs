//! Runs a decision on one message: loads what it needs, gets it its tickets, and stores the result.
//!
//! Loading and asking for tickets wait, and other work goes on meanwhile. So a decision is made
//! again after each wait, and only one made on the current state is stored.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::task::{Poll, Waker};

use consign_log::{Disk, Location, LogError, Position};
use consign_model::{DeliveryId, Facts, MessageId, QueueKey, SmolStr, State, Ticket, Verdict};

use crate::commit::Output;
use crate::{Host, ShardEngine, ShardError, no_message};
use consign_core::{
    Action, ActionRequest, Draft, QueuePosition, ReceiptReport, Rejection, ShardMessage, ToGate,
};

enum Reservation {
    Asked(Option<Waker>),
    Answered(Option<Ticket>),
}

#[derive(Default)]
pub(crate) struct Reservations {
    by_token: BTreeMap<u64, Reservation>,
    last_token: u64,
}

impl Reservations {
    pub fn answer(&mut self, token: u64, ticket: Option<Ticket>) {
        let asked = self.by_token.insert(token, Reservation::Answered(ticket));
        if let Some(Reservation::Asked(Some(waker))) = asked {
            waker.wake();
        }
    }
}

pub(crate) type Tickets = Vec<(QueueKey, Ticket)>;

pub(crate) struct StoredState {
    pub location: Location,
    pub state: State,
}

impl<D: Disk, H: Host> ShardEngine<D, H> {
    /// Says whether the action changed anything, or in a dry run would.
    pub async fn act(&self, id: MessageId, request: &ActionRequest) -> Result<bool, ShardError> {
        if request.action == Action::Purge && self.receiving.borrow().contains(&id) {
            return Err(Rejection::Conflict("the message is still being received".into()).into());
        }
        let decide = |draft: &mut Draft| {
            let has_effect = draft.act(request)?;
            if request.dry_run {
                draft.lines.clear();
                draft.tickets_wanted.clear();
            }
            let is_purge = request.action == Action::Purge && !request.dry_run;
            let contents = draft.facts.filter(|_| is_purge).into_iter().flat_map(Facts::contents);
            Ok((has_effect, contents.filter_map(consign_model::Content::blob).collect::<Vec<_>>()))
        };
        let (has_effect, unused_blobs) = self.edit(id, true, decide).await?;
        unused_blobs.iter().for_each(|blob| self.blobs.discard(&blob.file_name()));
        Ok(has_effect)
    }

    pub async fn receipt(
        &self,
        delivery: DeliveryId,
        report: &ReceiptReport,
        user: Option<SmolStr>,
    ) -> Result<(), ShardError> {
        let decide = |draft: &mut Draft| {
            draft.user = user.clone();
            draft.receipt(delivery.index, report)
        };
        self.edit(delivery.message, false, decide).await
    }

    /// Returns once the decision, and all that it was based on, is durable.
    pub(crate) async fn edit<T>(
        &self,
        id: MessageId,
        needs_facts: bool,
        decide: impl Fn(&mut Draft) -> Result<T, Rejection>,
    ) -> Result<T, ShardError> {
        self.edit_for(id, id, needs_facts, decide).await
    }

    /// As [`ShardEngine::edit`], where the tickets that the decision wants are for the message `ticket_holder`.
    pub(crate) async fn edit_for<T>(
        &self,
        id: MessageId,
        ticket_holder: MessageId,
        needs_facts: bool,
        decide: impl Fn(&mut Draft) -> Result<T, Rejection>,
    ) -> Result<T, ShardError> {
        let mut tickets = Tickets::new();
        let result = self.edit_with(id, ticket_holder, needs_facts, &mut tickets, decide).await;
        self.return_tickets(ticket_holder, tickets);
        self.durable().await;
        result
    }

    /// Does not wait until the change is durable.
    pub(crate) async fn edit_with<T>(
        &self,
        id: MessageId,
        ticket_holder: MessageId,
        needs_facts: bool,
        tickets: &mut Tickets,
        decide: impl Fn(&mut Draft) -> Result<T, Rejection>,
    ) -> Result<T, ShardError> {
        loop {
            self.wait_for_room().await;
            let found =
                self.find(id).await?.filter(|found| found.state.verdict != Verdict::Expired);
            let StoredState { location, state } = found.ok_or_else(|| no_message(id))?;
            let facts = match needs_facts {
                true => Some(self.journal.read_facts(location).await),
                false => None,
            };
            if needs_facts && self.head(id).await? != Some(location.head) {
                continue;
            }
            // A reminder may have been suspended meanwhile, which changes only the state in memory.
            let live = needs_facts.then(|| self.find_live(id)).flatten();
            let state = live.map_or(state, |live| live.state);
            let (facts, rules) = (facts.transpose()?, self.host.rules());
            let mut draft = Draft::new(id, state, &*rules, self.host.now());
            draft.facts = facts.as_ref();
            draft.tickets = tickets;
            draft.attempts_running = self.attempts_running_for(id);
            let value = decide(&mut draft)?;
            if draft.tickets_wanted.is_empty() {
                self.store(draft, Some(location));
                return Ok(value);
            }
            let group = draft.companion.map_or(draft.state.group, |copy| copy.state.group);
            self.reserve(ticket_holder, draft.tickets_wanted, group, false, tickets).await;
        }
    }

    /// Returns the facts as they are stored, if the draft has new ones.
    pub(crate) fn store(&self, mut draft: Draft, earlier: Option<Location>) -> Option<Box<Facts>> {
        let (queues_to_try, companion) =
            (std::mem::take(&mut draft.queues_to_try), draft.companion.take());
        let change = draft.into_change()?;
        // The companion goes first, so that its queues never see a gap where it takes over.
        if let Some(companion) = companion {
            self.write(companion, None);
        }
        let facts = self.write(change, earlier);
        for queue in queues_to_try {
            self.emit(Output::Send(ShardMessage::ToGate(queue, ToGate::TryNow)));
        }
        facts
    }

    /// Adds the tickets that the gates give. Returns a queue that gave none, if there is one.
    pub(crate) async fn reserve(
        &self,
        message: MessageId,
        queues: Vec<QueueKey>,
        group: SmolStr,
        is_intake: bool,
        tickets: &mut Tickets,
    ) -> Option<QueueKey> {
        let ask = |queue: QueueKey| {
            let mut reservations = self.reservations.borrow_mut();
            reservations.last_token += 1;
            let (token, group) = (reservations.last_token, group.clone());
            reservations.by_token.insert(token, Reservation::Asked(None));
            let shard_message = ToGate::Reserve { message, group, token, is_intake };
            self.send(ShardMessage::ToGate(queue.clone(), shard_message));
            (queue, token)
        };
        let asked: Vec<_> = queues.into_iter().map(ask).collect();
        let mut full = None;
        for (queue, token) in asked {
            let answer = poll_fn(|context| {
                let by_token = &mut self.reservations.borrow_mut().by_token;
                if let Some(Reservation::Answered(ticket)) = by_token.remove(&token) {
                    return Poll::Ready(ticket);
                }
                by_token.insert(token, Reservation::Asked(Some(context.waker().clone())));
                Poll::Pending
            });
            match answer.await {
                Some(ticket) => tickets.push((queue, ticket)),
                None => full = Some(queue),
            }
        }
        full
    }

    /// The gates hear this after they have heard of the deliveries that use the tickets.
    pub(crate) fn return_tickets(&self, message: MessageId, tickets: Tickets) {
        for (queue, ticket) in tickets {
            let shard_message = ToGate::Void(QueuePosition { ticket: Some(ticket), message });
            self.emit(Output::Send(ShardMessage::ToGate(queue, shard_message)));
        }
    }

    pub(crate) fn find_live(&self, id: MessageId) -> Option<StoredState> {
        let table = self.table.borrow();
        table
            .live
            .get(&id)
            .map(|live| StoredState { location: live.location, state: live.state().into_owned() })
    }

    /// The answer holds at the moment it is returned.
    pub(crate) async fn find(&self, id: MessageId) -> Result<Option<StoredState>, LogError> {
        loop {
            let Some(head) = self.head(id).await? else { return Ok(None) };
            if let Some(found) = self.find_live(id) {
                return Ok(Some(found));
            }
            let record = self.journal.read_record(head).await;
            if self.head(id).await? == Some(head) {
                let record = record?;
                return Ok(Some(StoredState {
                    location: record.location(head),
                    state: record.change.state,
                }));
            }
        }
    }

    /// The message's latest change. The answer holds at the moment it is returned.
    pub(crate) async fn head(&self, id: MessageId) -> Result<Option<Position>, LogError> {
        let live = || self.table.borrow().live.get(&id).map(|live| live.location.head);
        if let Some(head) = live() {
            return Ok(Some(head));
        }
        let stored = self.index.get(id).await?;
        Ok(live().or(stored))
    }
}
