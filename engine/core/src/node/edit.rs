//! Runs a decision on one message: loads what it needs, gets it its tickets, and stores the result.
//!
//! Loading and asking for tickets wait, and other work goes on meanwhile. So a decision is made
//! again after each wait, and only one made on the current state is stored.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::task::{Poll, Waker};

use consign_log::{
    Change, DeliveryId, Disk, Facts, LogError, MessageId, Position, SmolStr, State, Verdict,
};

use super::commit::Output;
use super::{EngineError, Host, Node, no_message};
use crate::decide::Draft;
use crate::note::{Content, ToGate};
use crate::{Action, Order, Place, QueueKey, ReceiptReport, Rejection};

enum Reservation {
    Asked(Option<Waker>),
    Answered(Option<u64>),
}

#[derive(Default)]
pub(super) struct Reservations {
    by_token: BTreeMap<u64, Reservation>,
    last_token: u64,
}

impl Reservations {
    pub fn answer(&mut self, token: u64, ticket: Option<u64>) {
        let asked = self.by_token.insert(token, Reservation::Answered(ticket));
        if let Some(Reservation::Asked(Some(waker))) = asked {
            waker.wake();
        }
    }
}

pub(super) type Tickets = Vec<(QueueKey, u64)>;

pub(super) struct Found {
    pub head: Position,
    pub state: State,
}

impl<D: Disk, H: Host> Node<D, H> {
    /// Says whether the action changed anything, or in a dry run would.
    pub async fn act(&self, id: MessageId, order: &Order) -> Result<bool, EngineError> {
        if order.action == Action::Purge && self.receiving.borrow().contains(&id) {
            return Err(Rejection::Conflict("the message is still being received".into()).into());
        }
        let decide = |draft: &mut Draft| {
            draft.user = order.user.clone();
            draft.act(order)?;
            let has_effect = !draft.lines.is_empty();
            if let Some(reason) = order.reason.as_ref().filter(|_| has_effect) {
                draft.say(format!("reason: {reason}"));
            }
            if let Some(note) = order.note.as_ref().filter(|_| has_effect) {
                draft.say(note.as_str());
            }
            if order.dry_run {
                (draft.lines, draft.tickets_wanted) = Default::default();
            }
            let is_purge = order.action == Action::Purge && !order.dry_run;
            let contents = draft.facts.filter(|_| is_purge).into_iter().flat_map(Facts::contents);
            Ok((has_effect, contents.filter_map(consign_log::Content::blob).collect::<Vec<_>>()))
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
    ) -> Result<(), EngineError> {
        let decide = |draft: &mut Draft| {
            draft.user = user.clone();
            draft.receipt(delivery.index, report)
        };
        self.edit(delivery.message, false, decide).await
    }

    /// Returns once the decision, and all that it was based on, is durable.
    pub(super) async fn edit<T>(
        &self,
        id: MessageId,
        needs_facts: bool,
        decide: impl Fn(&mut Draft) -> Result<T, Rejection>,
    ) -> Result<T, EngineError> {
        self.edit_for(id, id, needs_facts, decide).await
    }

    /// As [`Node::edit`], where the tickets that the decision wants are for the message `joiner`.
    pub(super) async fn edit_for<T>(
        &self,
        id: MessageId,
        joiner: MessageId,
        needs_facts: bool,
        decide: impl Fn(&mut Draft) -> Result<T, Rejection>,
    ) -> Result<T, EngineError> {
        let mut tickets = Tickets::new();
        let result = self.edit_with(id, joiner, needs_facts, &mut tickets, decide).await;
        self.void(joiner, tickets);
        self.durable().await;
        result
    }

    async fn edit_with<T>(
        &self,
        id: MessageId,
        joiner: MessageId,
        needs_facts: bool,
        tickets: &mut Tickets,
        decide: impl Fn(&mut Draft) -> Result<T, Rejection>,
    ) -> Result<T, EngineError> {
        loop {
            self.room().await;
            let found =
                self.find(id).await?.filter(|found| found.state.verdict != Verdict::Expired);
            let Found { head, state } = found.ok_or_else(|| no_message(id))?;
            let facts = match needs_facts {
                true => Some(self.journal.read_facts(&state).await),
                false => None,
            };
            if needs_facts && self.head(id).await? != Some(head) {
                continue;
            }
            // A reminder may have been suspended meanwhile, which changes only the state in memory.
            let live = needs_facts.then(|| self.find_live(id)).flatten();
            let state = live.map_or(state, |live| live.state);
            let (facts, rules) = (facts.transpose()?, self.host.rules());
            let mut draft = Draft::new(id, state, &*rules, self.host.now());
            (draft.facts, draft.tickets) = (facts.as_ref(), &*tickets);
            draft.attempts_running = self.attempts_running_for(id);
            let value = decide(&mut draft)?;
            if draft.tickets_wanted.is_empty() {
                self.store(draft, Some(head));
                return Ok(value);
            }
            let group = draft.companion.map_or(draft.state.group, |copy| copy.state.group);
            self.reserve(joiner, draft.tickets_wanted, group, false, tickets).await;
        }
    }

    /// Says whether there was anything to store.
    pub(super) fn store(&self, mut draft: Draft, previous: Option<Position>) -> bool {
        let (urged, companion) = (std::mem::take(&mut draft.urged), draft.companion.take());
        let Some(change) = draft.into_change(previous) else { return false };
        // The companion goes first, so that its queues never see a gap where it takes over.
        companion.into_iter().chain([change]).for_each(|change| self.write(change));
        for queue in urged {
            self.emit(Output::Note(Content::ToGate(queue, ToGate::Urge)));
        }
        true
    }

    /// Adds the tickets that the gates give. Returns a queue that gave none, if there is one.
    pub(super) async fn reserve(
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
            let note = ToGate::Reserve { message, group, token, is_intake };
            self.send(Content::ToGate(queue.clone(), note));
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
    pub(super) fn void(&self, message: MessageId, tickets: Tickets) {
        for (queue, ticket) in tickets {
            let note = ToGate::Void(Place { ticket, message });
            self.emit(Output::Note(Content::ToGate(queue, note)));
        }
    }

    pub(super) fn find_live(&self, id: MessageId) -> Option<Found> {
        let machine = self.machine.borrow();
        machine.live.get(&id).map(|live| Found { head: live.head, state: live.state.unpack() })
    }

    /// The answer holds at the moment it is returned.
    pub(super) async fn find(&self, id: MessageId) -> Result<Option<Found>, LogError> {
        loop {
            let Some(head) = self.head(id).await? else { return Ok(None) };
            if let Some(found) = self.find_live(id) {
                return Ok(Some(found));
            }
            let change = self.journal.read_change(head).await;
            if self.head(id).await? == Some(head) {
                let Change { state, .. } = change?;
                return Ok(Some(Found { head, state }));
            }
        }
    }

    /// The message's latest change. The answer holds at the moment it is returned.
    pub(super) async fn head(&self, id: MessageId) -> Result<Option<Position>, LogError> {
        let live = || self.machine.borrow().live.get(&id).map(|live| live.head);
        if let Some(head) = live() {
            return Ok(Some(head));
        }
        let stored = self.index.get(id).await?;
        Ok(live().or(stored))
    }
}
