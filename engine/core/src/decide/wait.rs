//! The ends of waits: deadlines, reminders, and the message that this one comes after.

use consign_model::{DeliveryState, Event, Fault, Links, MessageId, Time};

use super::Draft;
use crate::shard_message::FinalOutcome;

impl Draft<'_> {
    /// Acts on each deadline that has passed. Returns the deliveries whose last reminder is due; their
    /// gates know whether they are held on purpose.
    pub fn pass_deadlines(&mut self) -> Vec<u16> {
        let (mut to_remind, now) = (Vec::new(), self.now);
        let stall_after = self.rules.stall_after();
        for index in self.indexes() {
            if self
                .delivery(index)
                .ready_since
                .take_if(|since| *since + stall_after <= now)
                .is_some()
            {
                to_remind.push(index);
            }
            let due = self.delivery(index).deadline.take_if(|deadline| *deadline <= now);
            let Some(deadline) = due else { continue };
            match self.delivery(index).state {
                DeliveryState::Retrying => {
                    self.enter(index, DeliveryState::Queued, None);
                    self.record_for(index, Event::RetryDue);
                }
                DeliveryState::AwaitingReceipt => self.receipt_is_overdue(index),
                DeliveryState::Delivering => self.expire_lease(index, deadline),
                DeliveryState::Queued
                | DeliveryState::Delivered
                | DeliveryState::Failed
                | DeliveryState::Stalled => {}
            }
        }
        to_remind
    }

    /// The last reminder is due, and the target has not taken the delivery. Time before `held_until`
    /// does not count, since its queue was held on purpose.
    pub fn stall(&mut self, index: u16, held_until: Time) {
        let (rules, now) = (self.rules, self.now);
        let held_until = held_until.max(self.last_paused(index));
        let delivery = self.delivery(index);
        if delivery.state != DeliveryState::Queued || delivery.ready_since.is_some() {
            return;
        }
        if held_until + rules.stall_after() > now {
            delivery.ready_since = Some(held_until.min(now));
            return;
        }
        delivery.state = DeliveryState::Stalled;
        self.record_for(index, Event::Stalled { reminders: rules.reminders() });
        if rules.queue(&self.queue(index)).allows_claims() {
            let text = "no application has claimed it; check that one runs and keeps up".into();
            self.record_for(index, Event::Note { text });
        }
    }

    /// For when a hold has ended.
    pub fn restart_reminders(&mut self, index: u16) {
        self.delivery(index).ready_since = None;
        self.start_reminders(index);
    }

    /// For when the hub starts. A target that runs is not to blame for the time that the hub was down.
    pub fn resume_reminders(&mut self, index: u16) {
        let is_running = self.rules.queue(&self.queue(index)).is_running;
        let (stall_after, now) = (self.rules.stall_after(), self.now);
        self.delivery(index).ready_since.take_if(|since| is_running && *since + stall_after <= now);
        self.start_reminders(index);
    }

    pub fn predecessor_settled(&mut self, predecessor: MessageId, final_outcome: FinalOutcome) {
        let links = self.state.links.as_mut();
        let Some(links) = links.filter(|links| links.after == Some(predecessor)) else { return };
        links.after = None;
        match final_outcome {
            FinalOutcome::Delivered => {
                self.record(Event::PredecessorDelivered { message: predecessor })
            }
            FinalOutcome::ReplacedBy(copy) => {
                links.after = Some(copy);
                self.record(Event::PredecessorReplaced { message: Box::new(predecessor), copy });
            }
            FinalOutcome::Abandoned(how) => {
                let text = format!("it waited for message {predecessor}, which was {how}");
                let waiting = self.state.target_deliveries().filter(|(_, d)| !d.is_finished());
                let waiting: Vec<u16> = waiting.map(|(index, _)| index).collect();
                if waiting.is_empty() {
                    self.record(Event::PredecessorAbandoned { how: text.as_str().into() });
                }
                for index in waiting {
                    let text = format!("{text}; redeliver it to go ahead without that");
                    self.fail(index, Fault::new("predecessor_abandoned", text).about(how));
                }
            }
        }
        self.state.links.take_if(|links| **links == Links::default());
    }
}
