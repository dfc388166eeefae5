//! The ends of waits: deadlines, reminders, and the message that this one comes after.

use consign_log::{DeliveryState, FaultKind, Links, MessageId, Time};

use super::Draft;
use crate::note::Fate;

/// The name, among a request's details, of the timeout as it was configured when the wait began.
const RECEIPT_TIMEOUT: &str = "receipt_timeout";

impl Draft<'_> {
    /// Returns the deadline. A later change of the setting moves neither that nor its wording.
    pub(super) fn start_receipt_timeout(&mut self, index: u16) -> Time {
        let (timeout, text) = self.rules.receipt_timeout(&self.queue(index).partner);
        let progress = self.delivery(index).progress.as_mut();
        if let Some(request) = progress.and_then(|progress| progress.requests.last_mut()) {
            request.details.0.retain(|(name, _)| name != RECEIPT_TIMEOUT);
            request.details.push(RECEIPT_TIMEOUT, text);
        }
        self.now + timeout
    }

    fn receipt_timeout_in_force(&self, index: u16) -> String {
        let delivery = &self.state.deliveries[usize::from(index)];
        let stored = delivery.requests().last().and_then(|it| it.details.get(RECEIPT_TIMEOUT));
        stored.map_or_else(|| self.rules.receipt_timeout(&delivery.partner).1.into(), str::to_owned)
    }

    /// Acts on each deadline that has passed. Returns the deliveries whose reminder is due; their
    /// gates know whether they are held on purpose.
    pub fn pass_deadlines(&mut self) -> Vec<u16> {
        let (mut to_remind, now) = (Vec::new(), self.now);
        for index in self.indexes() {
            if self.delivery(index).deadline.take_if(|deadline| *deadline <= now).is_none() {
                continue;
            }
            match self.delivery(index).state {
                DeliveryState::Queued => to_remind.push(index),
                DeliveryState::Retrying => {
                    self.enter(index, DeliveryState::Queued, None);
                    self.say_of(index, "queued for its next attempt");
                }
                DeliveryState::AwaitingReceipt => {
                    let timeout = self.receipt_timeout_in_force(index);
                    self.mark_unanswered(index);
                    self.fail(index, FaultKind::Operation, &format!("no receipt within {timeout}"));
                }
                DeliveryState::Delivering
                | DeliveryState::Delivered
                | DeliveryState::Failed
                | DeliveryState::Stalled => {}
            }
        }
        to_remind
    }

    /// The gate could let the delivery go, and the target has not taken it.
    pub fn remind(&mut self, index: u16) {
        let most = self.rules.reminders();
        let delivery = self.delivery(index);
        if delivery.state != DeliveryState::Queued {
            return;
        }
        (delivery.reminders, delivery.deadline) = (delivery.reminders + 1, None);
        let given = delivery.reminders;
        if given < most {
            return self.say_of(index, format_args!("not claimed yet; reminder {given} of {most}"));
        }
        delivery.state = DeliveryState::Stalled;
        let text = format!(
            "stalled after {given} reminders: the target is not running or cannot keep up; start it, \
             or raise its concurrency"
        );
        self.say_of(index, text);
    }

    pub fn predecessor_settled(&mut self, predecessor: MessageId, fate: Fate) {
        let links = self.state.links.as_mut();
        let Some(links) = links.filter(|links| links.after == Some(predecessor)) else { return };
        links.after = None;
        match fate {
            Fate::Delivered => {
                self.say(format!("message {predecessor} is delivered, so this one may go"))
            }
            Fate::ReplacedBy(copy) => {
                links.after = Some(copy);
                self.say(format!(
                    "now waits for message {copy}, the corrected copy of {predecessor}"
                ));
            }
            Fate::Abandoned(how) => {
                let text = format!("it waited for message {predecessor}, which was {how}");
                let waiting = self.state.target_deliveries().filter(|(_, d)| !d.is_finished());
                let waiting: Vec<u16> = waiting.map(|(index, _)| index).collect();
                if waiting.is_empty() {
                    self.say(text.as_str());
                }
                for index in waiting {
                    self.fail(
                        index,
                        FaultKind::Operation,
                        &format!("{text}; redeliver it to go ahead without that"),
                    );
                }
            }
        }
        self.state.links.take_if(|links| **links == Links::default());
    }
}
