//! A delivery's wait for its EDI acknowledgement, and the answers that have come.

use rkyv::{Archive, Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{AlertKind, MessageId, Text, Time};

named! {
    AckStatus {
        Pending = "pending",
        Overdue = "overdue",
        Accepted = "accepted",
        Rejected = "rejected",
    }
}

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Ack {
    /// The one that answers.
    pub partner: SmolStr,
    /// `None` while the delivery is not made and nothing has been answered.
    pub status: Option<AckStatus>,
    /// The partner's `expect_ack` covers the message. Only then is there a wait or an alert.
    pub is_expected: bool,
    /// When the delivery was made, if an answer was expected. An answer can come before that.
    pub waiting_since: Option<Time>,
    pub due_at: Option<Time>,
    /// When the answer came that made it accepted or rejected.
    pub answered_at: Option<Time>,
    /// When a person had it sent again. Earlier rejections are of the earlier sending.
    pub redelivered_at: Option<Time>,
    /// Who closed its alert, and when.
    pub closed: Option<(SmolStr, Time)>,
    /// The envelopes that must be accepted. They are known from the first answer on.
    pub awaited: Vec<u16>,
    /// By envelope, and then oldest first.
    pub answers: Vec<AckAnswer>,
}

/// What one acknowledgement says of one envelope.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct AckAnswer {
    /// Its place among the envelopes in the answered message's identifiers.
    pub envelope: u16,
    /// The acknowledgement.
    pub message: MessageId,
    /// Of the acknowledgement's content, by which a second copy of that is known.
    pub digest: u64,
    /// It rejects all of the envelope or a part.
    pub is_rejection: bool,
    /// In words.
    pub faults: Vec<Text>,
}

impl Ack {
    pub fn new(partner: SmolStr) -> Ack {
        Ack {
            partner,
            status: None,
            is_expected: false,
            waiting_since: None,
            due_at: None,
            answered_at: None,
            redelivered_at: None,
            closed: None,
            awaited: Vec::new(),
            answers: Vec::new(),
        }
    }

    /// The latest answer for each envelope, unless that is a rejection of an earlier sending.
    pub fn standing_answers(&self) -> impl Iterator<Item = &AckAnswer> {
        let by_envelope = self.answers.chunk_by(|a, b| a.envelope == b.envelope);
        let is_outdated = |answer: &AckAnswer| {
            answer.is_rejection && self.redelivered_at.is_some_and(|at| answer.message.time() < at)
        };
        by_envelope.filter_map(<[_]>::last).filter(move |answer| !is_outdated(answer))
    }

    /// Those of rejections come first.
    pub fn faults(&self) -> impl Iterator<Item = &Text> {
        let of = |is_rejection| {
            let answers = self.standing_answers().filter(move |it| it.is_rejection == is_rejection);
            answers.flat_map(|answer| &answer.faults)
        };
        of(true).chain(of(false))
    }

    /// When it becomes overdue, for as long as it is pending.
    pub fn deadline(&self) -> Option<Time> {
        self.due_at.filter(|_| self.status == Some(AckStatus::Pending))
    }

    /// The alert that it calls for.
    pub fn alert(&self) -> Option<AlertKind> {
        match self.status.filter(|_| self.is_expected && self.closed.is_none())? {
            AckStatus::Overdue => Some(AlertKind::AckOverdue),
            AckStatus::Rejected => Some(AlertKind::AckRejected),
            AckStatus::Pending | AckStatus::Accepted => None,
        }
    }

    /// The cause of its alert, in words.
    pub fn alert_text(&self) -> Text {
        let partner = &self.partner;
        if self.status == Some(AckStatus::Rejected) {
            let faults: Vec<&str> = self.faults().map(|fault| &**fault).collect();
            let faults = if faults.is_empty() {
                "its acknowledgement says why".into()
            } else {
                faults.join("; ")
            };
            return format!("rejected by {partner}: {faults}").into();
        }
        let (since, due) = self.waiting_since.zip(self.due_at).unwrap_or_default();
        let within = due.timestamp().duration_since(since.timestamp());
        format!(
            "{partner} has not acknowledged it within {within:#} of its delivery; ask whether it was \
             processed, then redeliver it or close the alert"
        )
        .into()
    }

    /// Of a message's several, the highest is the one to show.
    pub fn urgency(&self) -> (bool, u8) {
        let rank = match self.status {
            None => 0,
            Some(AckStatus::Accepted) => 1,
            Some(AckStatus::Pending) => 2,
            Some(AckStatus::Overdue) => 3,
            Some(AckStatus::Rejected) => 4,
        };
        (self.alert().is_some(), rank)
    }
}
