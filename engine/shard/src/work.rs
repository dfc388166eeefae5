//! Moves deliveries along: messages from gates and other shards, timers, and workers' answers.

use consign_log::{Disk, LogError};
use consign_model::{Delivery, DeliveryId, MessageId, QueueKey, Time};

use crate::commit::Output;
use crate::edit::StoredState;
use crate::{Credit, Host, ShardEngine, ShardError};
use consign_core::{
    AttemptReport, Draft, FinalOutcome, FromGate, Gates, Lease, Preparation, QueuePosition,
    Reachability, Rejection, Replies, Rules, ShardMessage, ToGate, final_outcome,
};

/// One tick acts on at most this many messages, and asks for the next at once.
const TICK_MESSAGES_MAX: usize = 256;

impl<D: Disk, H: Host> ShardEngine<D, H> {
    /// Takes the messages of each sender in their order. It waits only to read a finished message.
    pub async fn receive(&self, shard_message: ShardMessage) -> Result<(), LogError> {
        match shard_message {
            ShardMessage::Recovered => self.with_gates(Gates::shard_recovered),
            ShardMessage::ToGate(queue, shard_message) => {
                self.with_gates(|gates, rules, now, out| {
                    gates.handle(queue, shard_message, rules, now, out)
                });
            }
            ShardMessage::FromGate(queue, reply) => self.handle_gate_reply(queue, reply),
            ShardMessage::Watch { message, waiter } => {
                let state = self.find(message).await?.map(|found| found.state);
                match state
                    .map_or(Some(FinalOutcome::Abandoned("removed")), |state| final_outcome(&state))
                {
                    Some(final_outcome) => self.emit(Output::Send(ShardMessage::Settled {
                        message,
                        waiter,
                        final_outcome,
                    })),
                    None => {
                        self.table.borrow_mut().waiters.entry(message).or_default().push(waiter)
                    }
                }
            }
            ShardMessage::Settled { message, waiter, final_outcome } => {
                self.edit_live(waiter, |draft| draft.predecessor_settled(message, final_outcome));
            }
        }
        Ok(())
    }

    /// To be called when the configuration has changed or a service has started or stopped.
    pub fn rules_changed(&self) {
        self.with_gates(Gates::grant_all);
        self.set_wake();
    }

    /// Acts on the deadlines that have passed, and tells the host of the next.
    pub async fn tick(&self) {
        self.wait_for_room().await;
        let now = self.host.now();
        let has_gone_back = now < self.last_tick.replace(now);
        self.with_gates(|gates, rules, now, out| gates.tick(rules, now, has_gone_back, out));
        let stall_after = self.host.rules().stall_after();
        for _ in 0..TICK_MESSAGES_MAX {
            let Some(id) = self.table.borrow_mut().pop_due(now, stall_after) else { break };
            self.pass_deadlines(id);
        }
        let wakes = [self.table.borrow().next_wake(stall_after), self.gates.borrow().next_wake()];
        wakes.into_iter().flatten().for_each(|time| self.host.wake_by(time));
    }

    fn pass_deadlines(&self, id: MessageId) {
        let reminders = self.edit_live(id, |draft| {
            let reminders = draft.pass_deadlines().into_iter().map(|index| {
                let delivery = &draft.state.deliveries[usize::from(index)];
                let position = QueuePosition { ticket: delivery.ticket, message: id };
                ShardMessage::ToGate(delivery.queue.clone(), ToGate::Remind(position))
            });
            reminders.collect::<Vec<_>>()
        });
        for shard_message in reminders.unwrap_or_default() {
            self.emit(Output::Send(shard_message));
        }
    }

    fn handle_gate_reply(&self, queue: QueueKey, reply: FromGate) {
        match reply {
            FromGate::Reserved { token, ticket, .. } => {
                self.reservations.borrow_mut().answer(token, ticket);
            }
            FromGate::Unclaimed { position, held_until } => {
                self.edit_queued(&queue, position, |draft, index| draft.stall(index, held_until));
            }
            FromGate::Resume(position) => {
                self.edit_queued(&queue, position, |draft, index| draft.restart_reminders(index));
            }
            FromGate::Grant { position, is_probe } => self.claim_granted(queue, position, is_probe),
            FromGate::Spare(credits) => {
                drop(self.spare_credits.borrow_mut().insert(queue, credits))
            }
            FromGate::Claimable => self.host.announce_claimable(queue),
        }
    }

    /// As [`ShardEngine::edit_live`], for the delivery that a gate means, if it is still there.
    pub(crate) fn edit_queued<T>(
        &self,
        queue: &QueueKey,
        position: QueuePosition,
        decide: impl FnOnce(&mut Draft, u16) -> T,
    ) -> Option<T> {
        let is_it =
            |delivery: &Delivery| delivery.ticket == position.ticket && delivery.queue == *queue;
        self.edit_live(position.message, |draft| {
            let index = draft.state.deliveries.iter().position(is_it)?;
            Some(decide(draft, index as u16))
        })?
    }

    /// Durable when it returns. On an error the worker must not act on what it has prepared.
    pub async fn prepare(&self, lease: Lease, preparation: Preparation) -> Result<(), ShardError> {
        self.wait_for_room().await;
        // A request is left out, since a person or a program may be waiting for the partner's answer.
        let can_wait = matches!(preparation, Preparation::Resume { .. })
            && self.running.borrow().get(&lease).is_some_and(|credit| credit.is_plentiful);
        let prepared = self.deferring_if(can_wait, || {
            self.edit_live(lease.delivery.message, |draft| draft.prepare(lease, preparation))
        });
        if can_wait {
            self.durable_in_time().await
        } else {
            self.durable().await
        }
        Ok(prepared.unwrap_or(Err(Rejection::LeaseExpired))?)
    }

    /// Ends an attempt. An answer from an expired lease is ignored.
    pub fn finish(&self, lease: Lease, report: AttemptReport) {
        let of_credit = |credit: &Credit| (credit.is_probe, credit.is_plentiful);
        let Some((is_probe, is_plentiful)) = self.running.borrow().get(&lease).map(of_credit)
        else {
            return;
        };
        let reach = report.reachability();
        self.deferring_if(is_plentiful && reach == Reachability::Up, || {
            self.edit_live(lease.delivery.message, |draft| draft.finish(lease, report, is_probe));
        });
        self.release_credit(lease, reach);
    }

    /// The attempts that have been started and have not ended.
    pub fn attempts_running(&self) -> usize {
        self.running.borrow().len()
    }

    /// Records that the hub is about to stop with these attempts under way, so that the next start
    /// does not take them for the cause of a crash.
    pub fn cancel_attempts(&self) {
        let leases: Vec<Lease> = self.running.borrow().keys().copied().collect();
        for lease in leases {
            self.edit_live(lease.delivery.message, |draft| draft.cancel(lease));
        }
    }

    /// The indexes of one message's deliveries that have an attempt under way.
    pub(crate) fn attempts_running_for(&self, message: MessageId) -> Vec<u16> {
        let first = Lease { delivery: DeliveryId { message, index: 0 }, number: 0 };
        let running = self.running.borrow();
        let deliveries = running.range(first..).map(|(lease, _)| lease.delivery);
        deliveries.take_while(|it| it.message == message).map(|it| it.index).collect()
    }

    /// Decides on an unfinished message without waiting. A decision with no history line changes
    /// only reminders, and only in memory.
    pub(crate) fn edit_live<T>(
        &self,
        id: MessageId,
        decide: impl FnOnce(&mut Draft) -> T,
    ) -> Option<T> {
        let (StoredState { location, state }, rules) = (self.find_live(id)?, self.host.rules());
        let mut draft = Draft::new(id, state, &*rules, self.host.now());
        let value = decide(&mut draft);
        if draft.lines.is_empty() {
            self.table.borrow_mut().put(id, location, draft.state);
            self.set_wake();
        } else {
            self.store(draft, Some(location));
        }
        Some(value)
    }

    pub(crate) fn with_gates<T>(
        &self,
        work: impl FnOnce(&mut Gates, &dyn Rules, Time, &mut Replies) -> T,
    ) -> T {
        let (mut gates, mut replies) = (self.gates.borrow_mut(), Replies::new());
        let result = work(&mut gates, &*self.host.rules(), self.host.now(), &mut replies);
        if let Some(time) = gates.next_wake() {
            self.host.wake_by(time);
        }
        for (queue, reply) in replies {
            match reply {
                FromGate::Claimable => self.handle_gate_reply(queue, reply),
                _ => self.send(ShardMessage::FromGate(queue, reply)),
            }
        }
        result
    }
}
