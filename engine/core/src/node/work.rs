//! Moves deliveries along: notes from gates and other shards, timers, and workers' answers.

use consign_log::{DeliveryId, Disk, LogError, MessageId, Time};

use super::commit::Output;
use super::edit::Found;
use super::{Attempt, Credit, EngineError, Host, Lease, Node};
use crate::decide::{Draft, fate};
use crate::gate::{Gates, Replies};
use crate::note::{Content, Fate, FromGate, Reach, ToGate};
use crate::{Note, Outcome, Place, Preparation, QueueKey, Report, Rules};

/// One tick acts on at most this many messages, and asks for the next at once.
const TICK_MESSAGES_MAX: usize = 256;

impl<D: Disk, H: Host> Node<D, H> {
    /// Takes the notes of each sender in their order. It waits only to read a finished message.
    pub async fn receive(&self, Note(note): Note) -> Result<(), LogError> {
        match note {
            Content::Recovered => self.with_gates(Gates::shard_recovered),
            Content::ToGate(queue, note) => {
                self.with_gates(|gates, rules, now, out| {
                    gates.handle(queue, note, rules, now, out)
                });
            }
            Content::FromGate(queue, reply) => self.hear_gate(queue, reply),
            Content::Watch { message, waiter } => {
                let state = self.find(message).await?.map(|found| found.state);
                match state.map_or(Some(Fate::Abandoned("removed")), |state| fate(&state)) {
                    Some(fate) => {
                        self.emit(Output::Note(Content::Settled { message, waiter, fate }))
                    }
                    None => {
                        self.machine.borrow_mut().waiters.entry(message).or_default().push(waiter)
                    }
                }
            }
            Content::Settled { message, waiter, fate } => {
                self.edit_live(waiter, |draft| draft.predecessor_settled(message, fate));
            }
        }
        Ok(())
    }

    /// To be called when the configuration has changed or a service has started or stopped.
    pub fn rules_changed(&self) {
        self.with_gates(Gates::pump_all);
    }

    /// Acts on the deadlines that have passed, and tells the host of the next.
    pub async fn tick(&self) {
        self.room().await;
        let now = self.host.now();
        let has_gone_back = now < self.last_tick.replace(now);
        self.with_gates(|gates, rules, now, out| gates.tick(rules, now, has_gone_back, out));
        for _ in 0..TICK_MESSAGES_MAX {
            let Some(id) = self.machine.borrow_mut().pop_due(now) else { break };
            self.pass_deadlines(id);
        }
        let wakes = [self.machine.borrow().next_wake(), self.gates.borrow().next_wake()];
        wakes.into_iter().flatten().for_each(|time| self.host.wake_by(time));
    }

    fn pass_deadlines(&self, id: MessageId) {
        let reminders = self.edit_live(id, |draft| {
            let reminders = draft.pass_deadlines().into_iter().map(|index| {
                let delivery = &draft.state.deliveries[usize::from(index)];
                let place = Place { ticket: delivery.ticket, message: id };
                Content::ToGate(QueueKey::of(delivery), ToGate::Remind(place))
            });
            reminders.collect::<Vec<_>>()
        });
        for note in reminders.unwrap_or_default() {
            self.emit(Output::Note(note));
        }
    }

    fn hear_gate(&self, queue: QueueKey, reply: FromGate) {
        let index_in = |draft: &Draft, place: Place| {
            let is_it = |delivery: &consign_log::Delivery| {
                delivery.ticket == place.ticket && QueueKey::of(delivery) == queue
            };
            draft.state.deliveries.iter().position(is_it).map(|index| index as u16)
        };
        match reply {
            FromGate::Reserved { token, ticket, .. } => {
                self.reservations.borrow_mut().answer(token, ticket);
            }
            FromGate::Unclaimed(place) => {
                self.edit_live(place.message, |draft| {
                    index_in(draft, place).map(|i| draft.remind(i))
                });
            }
            FromGate::Resume(place) => {
                self.edit_live(place.message, |draft| {
                    index_in(draft, place).map(|i| draft.arm_reminder(i))
                });
            }
            FromGate::Grant { place, is_probe } => {
                let claimed = self.edit_live(place.message, |draft| {
                    // The target may have been stopped while the grant was on its way.
                    let index =
                        index_in(draft, place).filter(|_| draft.rules.queue(&queue).is_running)?;
                    let number = draft.claim(index, is_probe)?;
                    Some(Attempt {
                        lease: Lease {
                            delivery: DeliveryId { message: place.message, index },
                            number,
                        },
                        delivery: draft.state.deliveries[usize::from(index)].clone(),
                        group: draft.state.group.clone(),
                    })
                });
                let Some(attempt) = claimed.flatten() else {
                    let note = ToGate::Release(place, Reach::Unknown);
                    return self.emit(Output::Note(Content::ToGate(queue, note)));
                };
                self.running.borrow_mut().insert(attempt.lease, Credit { queue, place, is_probe });
                self.emit(Output::Start(Box::new(attempt)));
            }
        }
    }

    /// Durable when it returns. On an error the worker must not act on what it has prepared.
    pub async fn prepare(&self, lease: Lease, preparation: Preparation) -> Result<(), EngineError> {
        self.room().await;
        let prepared =
            self.edit_live(lease.delivery.message, |draft| draft.prepare(lease, preparation));
        self.durable().await;
        Ok(prepared.unwrap_or(Err(crate::Rejection::LeaseExpired))?)
    }

    /// Ends an attempt. An answer from an expired lease is ignored.
    pub fn finish(&self, lease: Lease, report: Report) {
        let Some(is_probe) = self.running.borrow().get(&lease).map(|credit| credit.is_probe) else {
            return;
        };
        let reach = match report.outcome {
            _ if report.is_own_fault => Reach::Unknown,
            Outcome::Transient { .. } => Reach::Down,
            Outcome::Failed(consign_log::FaultKind::Incomplete) => Reach::Unknown,
            _ => Reach::Up,
        };
        self.edit_live(lease.delivery.message, |draft| draft.finish(lease, report, is_probe));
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
    pub(super) fn attempts_running_for(&self, message: MessageId) -> Vec<u16> {
        let first = Lease { delivery: DeliveryId { message, index: 0 }, number: 0 };
        let running = self.running.borrow();
        let deliveries = running.range(first..).map(|(lease, _)| lease.delivery);
        deliveries.take_while(|it| it.message == message).map(|it| it.index).collect()
    }

    fn release_credit(&self, lease: Lease, reach: Reach) {
        let Some(Credit { queue, place, .. }) = self.running.borrow_mut().remove(&lease) else {
            return;
        };
        self.emit(Output::Note(Content::ToGate(queue, ToGate::Release(place, reach))));
    }

    /// Decides on an unfinished message without waiting. A decision with no history line changes
    /// only deadlines, and only in memory.
    pub(super) fn edit_live<T>(
        &self,
        id: MessageId,
        decide: impl FnOnce(&mut Draft) -> T,
    ) -> Option<T> {
        let (Found { head, state }, rules) = (self.find_live(id)?, self.host.rules());
        let mut draft = Draft::new(id, state, &*rules, self.host.now());
        let value = decide(&mut draft);
        if draft.lines.is_empty() {
            let mut machine = self.machine.borrow_mut();
            machine.hold(id, head, &draft.state);
            machine.next_wake().into_iter().for_each(|time| self.host.wake_by(time));
        } else {
            self.store(draft, Some(head));
        }
        Some(value)
    }

    fn with_gates(&self, work: impl FnOnce(&mut Gates, &dyn Rules, Time, &mut Replies)) {
        let (mut gates, mut replies) = (self.gates.borrow_mut(), Replies::new());
        work(&mut gates, &*self.host.rules(), self.host.now(), &mut replies);
        gates.next_wake().into_iter().for_each(|time| self.host.wake_by(time));
        replies.into_iter().for_each(|(queue, reply)| self.send(Content::FromGate(queue, reply)));
    }
}
