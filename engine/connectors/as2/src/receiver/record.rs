//! The record that one request leaves, and whether a stranger's may leave one.

use std::time::Instant;

use consign_hub::{Admission, HubError, Intake, Submission};
use consign_model::{Content, Event, Facts, MessageId, SmolStr};

use super::Receiver;
use super::client::Client;
use super::refusal::{Blame, Refusal};
use super::strangers::Allowance;

pub(super) const RECEIPT_SIGNER: &str = "receipt_signer";

/// What is known of the sender.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    Unknown,
    /// It uses a partner's name, as anyone can.
    Claimed,
    /// By password, client certificate or signature.
    Proved,
}

pub(super) struct IntakeRecord<'a> {
    pub receiver: &'a Receiver,
    pub id: MessageId,
    pub facts: Facts,
    pub trust: Trust,
    pub client: Client,
    /// It is stored as Received, and so must get a verdict.
    pub has_begun: bool,
    /// It has been charged to the sender's allowance.
    is_charged: bool,
}

impl<'a> IntakeRecord<'a> {
    pub fn new(receiver: &'a Receiver, id: MessageId, facts: Facts, client: Client) -> Self {
        let trust = Trust::Unknown;
        Self { receiver, id, facts, trust, client, has_begun: false, is_charged: false }
    }

    pub fn received_event(&self) -> Event {
        Event::received(format!("received over AS2 from {}", self.client))
    }

    /// Evidence finds the certificate by this fingerprint.
    pub fn set_receipt_signer(&mut self, fingerprint: Option<String>) {
        self.facts.details.set(RECEIPT_SIGNER, fingerprint);
    }

    /// Leaves a trace of a message that takes long to arrive, in case we crash meanwhile. It
    /// may yet break off or be refused, so it is charged to the allowance now.
    pub async fn begin(&mut self) -> Result<(), HubError> {
        if self.has_begun || !self.charge() {
            return Ok(());
        }
        self.has_begun = true;
        let event =
            Event::Receiving { how: format!("receiving over AS2 from {}", self.client).into() };
        let submission = Submission::new(self.id, self.facts.clone(), Intake::Accept, vec![event]);
        self.receiver.shard.hub().begin(submission).await
    }

    /// `None` if this sender has left too many records, so that the request is only counted.
    /// Otherwise, the first events of its record.
    pub fn permit(&mut self) -> Option<Vec<Event>> {
        let mut events = vec![self.received_event()];
        let Some(allowance) = self.allowance() else { return Some(events) };
        if !self.has_begun && !self.charge() {
            allowance.count_unrecorded();
            self.receiver.shard.hub().metrics().refusals_not_recorded.inc();
            return None;
        }
        let count = allowance.take_unrecorded();
        events.extend((count > 0).then_some(Event::RefusalsCounted { count }));
        Some(events)
    }

    /// For a message that meets its partner's profile.
    pub fn refund_allowance(&mut self) {
        if let Some(allowance) = self.allowance().filter(|_| self.is_charged) {
            allowance.give_back(self.header_bytes());
            self.is_charged = false;
        }
    }

    /// Whether the sender may leave this record.
    fn charge(&mut self) -> bool {
        let Some(allowance) = self.allowance() else { return true };
        self.is_charged = allowance.take(self.header_bytes(), Instant::now());
        self.is_charged
    }

    fn header_bytes(&self) -> u64 {
        self.facts.headers.as_ref().map_or(0, Content::len)
    }

    /// Says whether the refusal is stored, with its receipt owed to `owes_receipt_to`.
    pub async fn refuse(mut self, refusal: &Refusal, owes_receipt_to: Option<SmolStr>) -> bool {
        let is_wanted = self.has_begun || refusal.blame != Blame::Busy;
        let permit = is_wanted.then(|| self.permit()).flatten();
        self.drop_large_content();
        let Some(mut events) = permit else { return false };
        let cause = refusal.cause.as_str().into();
        let (intake, event) = match refusal.blame {
            Blame::Us => (Intake::Fail, Event::IntakeFailed { cause }),
            Blame::Sender | Blame::Busy => (Intake::Refuse, Event::Refused { cause }),
        };
        events.push(event);
        let submission =
            Submission { owes_receipt_to, ..Submission::new(self.id, self.facts, intake, events) };
        let stored = self.receiver.shard.hub().admit(submission).await;
        let stored = stored.inspect_err(|error| match error {
            // The outage has its own line, and each request would add another.
            HubError::Unavailable(_) => tracing::debug!("cannot record a refusal: {error}"),
            _ => tracing::error!("cannot record a refusal: {error}"),
        });
        matches!(stored, Ok(Admission::Stored(_)))
    }

    /// A refusal keeps what fits into the log, which is enough to see what went wrong.
    pub fn drop_large_content(&mut self) {
        let (facts, shard) = (&mut self.facts, &self.receiver.shard);
        if facts.contents().any(|content| matches!(content, Content::Blob(_))) {
            facts.contents().for_each(|content| shard.discard(content));
            facts.parts.clear();
            facts.trace.clear();
            facts.received.take_if(|body| body.blob().is_some());
        }
    }

    fn allowance(&self) -> Option<&'a Allowance> {
        match self.trust {
            Trust::Unknown => Some(&self.receiver.unknown_names),
            Trust::Claimed => Some(&self.receiver.known_names),
            Trust::Proved => None,
        }
    }
}
