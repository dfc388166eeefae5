//! Puts the feed's records into the view.

use consign_core::{
    ChangeSummary, Draft, QueuePosition, Reachability, ShardMessage, TargetStates, ToGate,
};
use consign_model::{
    Change, ChangeKind, Delivery, DeliveryState, Direction, MessageId, State, Time, Verdict,
};
use consign_postgres::Record;

use super::{Marks, View};
use crate::chores::Chore;
use crate::membership::Membership;

/// Whether a delivery is in mid-attempt with nobody left to end that.
pub(crate) fn is_abandoned(
    (index, delivery): (u16, &Delivery),
    attempts: &[(u16, u64)],
    membership: &Membership,
) -> bool {
    let is_live = |&(own, session): &(u16, u64)| own == index && !membership.has_ended(session);
    delivery.is_in_mid_attempt() && !attempts.iter().any(is_live)
}

impl View {
    /// `is_own` if this process has made the change.
    pub fn apply(
        &mut self,
        record: Record,
        is_own: bool,
        membership: &Membership,
    ) -> ChangeSummary {
        let Record { change, bucket, attempts, receiver, queues_to_try, other_side } = record;
        let Change { id, kind, facts, state, lines } = change;
        let known = self.table.live.get(&id).filter(|_| facts.is_none());
        let facts_since = known.map_or(state.revision, |live| live.location.facts_since);
        let (status, targets) = (state.status(), TargetStates::of(&state));
        let is_accepted = state.verdict == Verdict::Accepted;
        let claims = self.claims_elsewhere(id, &state, &attempts, membership);
        let queues: Vec<_> = state.deliveries.iter().map(|it| it.queue.clone()).collect();

        let (marks, mut outgoing) =
            (Marks { bucket, attempts: attempts.into(), receiver, facts_since }, Vec::new());
        let revision = state.revision;
        let old = self.table.apply(id, kind, marks, state, Some(&mut outgoing));
        self.pass_on(outgoing);

        let before = |index: usize| old.as_ref().and_then(|old| old.deliveries.get(index));
        for (index, position) in claims {
            if before(index).is_none_or(|old| old.state != DeliveryState::Delivering) {
                self.tell_gate(queues[index].clone(), ToGate::ClaimedElsewhere(position));
            }
        }
        if let Some((index, is_up)) = other_side.filter(|_| !is_own)
            && let Some(delivery) = before(index.into())
        {
            let position = QueuePosition { ticket: delivery.ticket, message: id };
            let reach = if is_up { Reachability::Up } else { Reachability::Down };
            self.tell_gate(delivery.queue.clone(), ToGate::EndedElsewhere(position, reach));
        }
        queues_to_try.into_iter().for_each(|queue| self.tell_gate(queue, ToGate::TryNow));

        let was_pending = old.as_ref().map_or(revision == 1, |old| old.verdict == Verdict::Pending);
        let accepted = facts.filter(|_| is_accepted && was_pending).map(|facts| facts.direction);
        let summary =
            ChangeSummary { id, status, lines, transitions: targets.changed_since(old.as_ref()) };
        if kind == ChangeKind::Update {
            self.count(accepted, &summary);
        }
        summary
    }

    /// Also notes the attempts under way, and those that are abandoned already.
    fn claims_elsewhere(
        &mut self,
        id: MessageId,
        state: &State,
        attempts: &[(u16, u64)],
        membership: &Membership,
    ) -> Vec<(usize, QueuePosition)> {
        let under_way =
            || (0..).zip(&state.deliveries).filter(|(_, it)| it.state == DeliveryState::Delivering);
        match under_way().next() {
            Some(_) => self.attempted.insert(id),
            None => self.attempted.remove(&id),
        };
        if under_way().any(|delivery| is_abandoned(delivery, attempts, membership)) {
            self.add_chore(Chore::Interrupt(id));
        }
        let foreign =
            under_way().filter(|(index, _)| !attempts.contains(&(*index, membership.session)));
        foreign
            .map(|(index, it)| (index.into(), QueuePosition { ticket: it.ticket, message: id }))
            .collect()
    }

    fn pass_on(&mut self, outgoing: Vec<ShardMessage>) {
        for message in outgoing {
            match message {
                ShardMessage::ToGate(queue, request) => self.tell_gate(queue, request),
                ShardMessage::Watch { waiter, .. } | ShardMessage::Settled { waiter, .. } => {
                    self.add_chore(Chore::Predecessor(waiter));
                }
                ShardMessage::Recovered | ShardMessage::FromGate(..) => {}
            }
        }
    }

    fn count(&mut self, accepted: Option<Direction>, summary: &ChangeSummary) {
        self.totals.inbound += u64::from(accepted == Some(Direction::Inbound));
        self.totals.outbound += u64::from(accepted == Some(Direction::Outbound));
        for (_, state) in &summary.transitions {
            self.totals.delivered += u64::from(*state == DeliveryState::Delivered);
            self.totals.failed +=
                u64::from(matches!(state, DeliveryState::Failed | DeliveryState::Retrying));
        }
    }

    /// Queues again what ended sessions had under way.
    pub fn follow_sessions(&mut self, membership: &Membership) {
        let sessions = (membership.version, membership.session, membership.is_session_over);
        if std::mem::replace(&mut self.sessions, sessions) == sessions {
            return;
        }
        let has_ended = |id: &&MessageId| {
            let attempts = self.table.live.get(id).map_or(&[][..], |live| &live.location.attempts);
            attempts.iter().any(|&(_, session)| membership.has_ended(session))
        };
        let abandoned: Vec<_> = self.attempted.iter().filter(has_ended).copied().collect();
        abandoned.into_iter().for_each(|id| self.add_chore(Chore::Interrupt(id)));
    }

    /// Makes the view agree with one page of the unfinished messages: those above `after`, and with
    /// an empty page all the rest. The gates must be shut meanwhile.
    pub fn load(&mut self, after: MessageId, page: Vec<Record>, membership: &Membership) {
        let last = page.last().map(|record| record.change.id);
        let known = self.table.live.range(after..).map(|(&id, _)| id).filter(|&id| id != after);
        let known = known.take_while(|&id| last.is_none_or(|last| id <= last));
        let is_gone = |id: &MessageId| page.binary_search_by_key(id, |it| it.change.id).is_err();
        Vec::from_iter(known.filter(is_gone)).into_iter().for_each(|id| self.forget(id));
        for mut record in page {
            let id = record.change.id;
            let revision = self.table.live.get(&id).map(|live| live.state().revision);
            if revision == Some(record.change.state.revision) {
                continue;
            }
            // Taking it out first lets its facts count as new, and frees places that it has left.
            self.forget(id);
            let mut draft = Draft::new(id, record.change.state, &self.placement, Time::now());
            (0..draft.state.deliveries.len() as u16)
                .for_each(|index| draft.resume_reminders(index));
            record.change.state = draft.state;
            record.change.kind = ChangeKind::Copy;
            record.queues_to_try.clear();
            record.other_side = None;
            self.apply(record, false, membership);
        }
    }

    pub fn open_gates(&mut self) {
        self.with_gates(|gates, rules, now, replies| gates.shard_recovered(rules, now, replies));
    }

    /// For a message whose end the view has missed.
    fn forget(&mut self, id: MessageId) {
        let Some(live) = self.table.live.get(&id) else { return };
        let (state, marks) = (live.state().into_owned(), live.location.clone());
        for delivery in state.deliveries.iter().filter(|it| !it.is_finished()) {
            let position = QueuePosition { ticket: delivery.ticket, message: id };
            self.tell_gate(delivery.queue.clone(), ToGate::Leave(position));
        }
        let mut outgoing = Vec::new();
        self.table.apply(id, ChangeKind::Removal, marks, state, Some(&mut outgoing));
        self.attempted.remove(&id);
        self.pass_on(outgoing);
    }
}
