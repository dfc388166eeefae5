//! Where a message stands, and the status derived from that.

use rkyv::{Archive, Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{
    Ack, Alert, AlertKind, Content, Delivery, DeliveryState, Fault, MessageId, QueueKey, Request,
    Time,
};

/// The group of a message that neither its source nor a route put into another.
pub const DEFAULT_GROUP: &str = "default";

named! {
    Status {
        Received = "received",
        InProgress = "in_progress",
        Retrying = "retrying",
        AwaitingReceipt = "awaiting_receipt",
        Stalled = "stalled",
        Delivered = "delivered",
        NotRouted = "not_routed",
        Refused = "refused",
        Error = "error",
    }
}

impl Status {
    /// That of an accepted message with these deliveries.
    pub fn of_deliveries<'a, I>(deliveries: impl Fn() -> I) -> Status
    where
        I: Iterator<Item = &'a Delivery>,
    {
        const FIRST_THAT_FITS: [(DeliveryState, Status); 7] = [
            (DeliveryState::Failed, Status::Error),
            (DeliveryState::Stalled, Status::Stalled),
            (DeliveryState::Retrying, Status::Retrying),
            (DeliveryState::Queued, Status::InProgress),
            (DeliveryState::Delivering, Status::InProgress),
            (DeliveryState::AwaitingReceipt, Status::AwaitingReceipt),
            (DeliveryState::Delivered, Status::Delivered),
        ];
        let any = |state| deliveries().any(|delivery| delivery.state == state);
        let row = FIRST_THAT_FITS.into_iter().find(|&(state, _)| any(state));
        row.map_or(Status::NotRouted, |(_, status)| status)
    }
}

named! {
    /// What became of a message at intake.
    Verdict {
        Pending = "pending",
        Accepted = "accepted",
        Refused = "refused",
        /// It could not be taken in, through a fault of ours or for want of a receiver.
        Failed = "failed",
        /// Not a message: an asynchronous receipt that settled no delivery.
        UnmatchedReceipt = "unmatched_receipt",
        /// Past retention. Only what answers a repeat is left.
        Expired = "expired",
    }
}

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct State {
    pub verdict: Verdict,
    /// It took its repeat key.
    pub holds_key: bool,
    /// A person has discarded a message that has no deliveries.
    pub dismissed: bool,
    /// It holds EDI acknowledgements that have yet to be applied to the messages that they answer.
    pub has_unapplied_acks: bool,
    pub revision: u32,
    pub modified_at: Time,
    pub modified_by: SmolStr,
    pub group: SmolStr,
    pub deliveries: Vec<Delivery>,
    /// The open ones.
    pub alerts: Vec<Alert>,
    pub links: Option<Box<Links>>,
}

#[derive(Archive, Serialize, Deserialize, Debug, Clone, Default, PartialEq, Eq)]
pub struct Links {
    /// The message that must be delivered first, for as long as this one waits for it.
    pub after: Option<MessageId>,
    pub replaced_by: Option<MessageId>,
    /// For a corrected copy: those who have, or may have, a message that it replaces.
    pub earlier_recipients: Vec<QueueKey>,
    /// Why a message that was cut from a file has no receiver.
    pub intake_fault: Option<Box<Fault>>,
}

impl State {
    pub fn new(group: SmolStr) -> State {
        State {
            verdict: Verdict::Pending,
            holds_key: false,
            dismissed: false,
            has_unapplied_acks: false,
            revision: 0,
            modified_at: Time::default(),
            modified_by: SmolStr::default(),
            group,
            deliveries: Vec::new(),
            alerts: Vec::new(),
            links: None,
        }
    }

    /// The deliveries to targets, each with its index: all but a receipt that we owe.
    pub fn target_deliveries(&self) -> impl Iterator<Item = (u16, &Delivery)> {
        (0..).zip(&self.deliveries).filter(|(_, delivery)| !delivery.is_receipt())
    }

    /// `None` for a record that is not shown as a message.
    pub fn status(&self) -> Option<Status> {
        match self.verdict {
            Verdict::Pending => Some(Status::Received),
            Verdict::Refused => Some(Status::Refused),
            Verdict::Failed => Some(Status::Error),
            Verdict::UnmatchedReceipt | Verdict::Expired => None,
            Verdict::Accepted => {
                Some(Status::of_deliveries(|| self.target_deliveries().map(|(_, it)| it)))
            }
        }
    }

    /// It has an error that nobody has resolved, or no route. A stall is neither: it ends by itself
    /// once the target runs. Nor is an alert about an acknowledgement, whose delivery has succeeded.
    pub fn needs_attention(&self) -> bool {
        let mut kinds = self.alerts.iter().map(|alert| alert.kind);
        kinds.any(|kind| kind != AlertKind::DeliveryStalled && !kind.is_about_ack())
    }

    /// Each delivery's acknowledgement that is pending, overdue or answered.
    pub fn acks(&self) -> impl Iterator<Item = &Ack> {
        let acks = self.deliveries.iter().filter_map(|delivery| delivery.ack.as_deref());
        acks.filter(|ack| ack.status.is_some())
    }

    /// The one that stands for the message: with several partners, the most urgent.
    pub fn ack(&self) -> Option<&Ack> {
        self.acks().max_by_key(|ack| ack.urgency())
    }

    /// When its acknowledgements next need work: at once for those that it holds, and when they are
    /// due for those that it awaits.
    pub fn next_ack_check(&self) -> Option<Time> {
        let at_once = self.has_unapplied_acks.then_some(Time(0));
        at_once.or_else(|| self.acks().filter_map(Ack::deadline).min())
    }

    /// Retention may remove it.
    pub fn may_expire(&self) -> bool {
        self.is_finished() && self.alerts.is_empty() && self.next_ack_check().is_none()
    }

    /// No delivery is left and no error needs a person, so it may leave memory. It may still await
    /// an acknowledgement.
    pub fn is_finished(&self) -> bool {
        let is_settled = match self.verdict {
            Verdict::Refused | Verdict::Expired => true,
            Verdict::Accepted => self.dismissed || self.target_deliveries().next().is_some(),
            Verdict::Pending | Verdict::Failed | Verdict::UnmatchedReceipt => self.dismissed,
        };
        is_settled && self.deliveries.iter().all(Delivery::is_finished)
    }

    /// Opens an alert for each cause that has none, and closes those whose cause is gone.
    pub fn update_alerts(&mut self, now: Time) {
        let of_message = match self.status() {
            _ if self.dismissed => None,
            Some(Status::NotRouted) => Some((AlertKind::MessageNotRouted, None)),
            _ if self.verdict == Verdict::Failed => Some((AlertKind::MessageFailed, None)),
            _ => None,
        };
        let of_deliveries = (0..).zip(&self.deliveries).filter_map(|(index, delivery)| {
            let kind = match delivery.state {
                DeliveryState::Stalled => AlertKind::DeliveryStalled,
                _ if !delivery.needs_a_person() => return None,
                _ if delivery.is_receipt() => AlertKind::ReceiptUndelivered,
                _ => AlertKind::MessageFailed,
            };
            Some((kind, Some(index)))
        });
        let of_acks = (0..)
            .zip(&self.deliveries)
            .filter_map(|(index, delivery)| Some((delivery.ack.as_ref()?.alert()?, Some(index))));
        let alert = |(kind, delivery)| {
            let open =
                self.alerts.iter().find(|open| (open.kind, open.delivery) == (kind, delivery));
            let revision = self.revision;
            open.cloned().unwrap_or(Alert {
                kind,
                delivery,
                revision,
                raised_at: now,
                acknowledged: None,
            })
        };
        self.alerts =
            of_message.into_iter().chain(of_deliveries).chain(of_acks).map(alert).collect();
    }

    pub fn after(&self) -> Option<MessageId> {
        self.links.as_ref()?.after
    }

    pub fn replaced_by(&self) -> Option<MessageId> {
        self.links.as_ref()?.replaced_by
    }

    pub fn intake_fault(&self) -> Option<&Fault> {
        self.links.as_ref()?.intake_fault.as_deref()
    }

    pub fn earlier_recipients(&self) -> &[QueueKey] {
        self.links.as_ref().map_or(&[], |links| &links.earlier_recipients)
    }

    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        self.deliveries.iter().flat_map(Delivery::requests).flat_map(Request::contents)
    }

    pub fn contents_mut(&mut self) -> impl Iterator<Item = &mut Content> {
        let progress = self.deliveries.iter_mut().filter_map(|delivery| delivery.progress.as_mut());
        progress.flat_map(|progress| &mut progress.requests).flat_map(Request::contents_mut)
    }
}
