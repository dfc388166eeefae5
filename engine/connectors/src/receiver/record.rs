//! The record that one request leaves, and whether a stranger's may leave one.

use std::net::SocketAddr;
use std::time::Instant;

use consign_log::{Content, Facts, MessageId, SmolStr};
use consign_runtime::{Admission, HubError, Intake, Submission};

use super::Receiver;
use super::refusal::{Blame, Refusal};
use super::strangers::Allowance;

pub(super) const RECEIPT_SIGNER: &str = "receipt_signer";

/// What is known of the sender.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Unknown,
    /// It uses a partner's name, as anyone can.
    Claimed,
    /// By password, client certificate or signature.
    Proved,
}

pub(super) struct Record<'a> {
    pub receiver: &'a Receiver,
    pub id: MessageId,
    pub facts: Facts,
    pub standing: Standing,
    pub peer: SocketAddr,
    /// It is stored as Received, and so must get a verdict.
    pub has_begun: bool,
    /// It has been charged to the sender's allowance.
    is_charged: bool,
}

impl<'a> Record<'a> {
    pub fn new(receiver: &'a Receiver, id: MessageId, facts: Facts, peer: SocketAddr) -> Self {
        let standing = Standing::Unknown;
        Self { receiver, id, facts, standing, peer, has_begun: false, is_charged: false }
    }

    pub fn first_line(&self) -> String {
        format!("received over AS2 from {}", self.peer)
    }

    /// Evidence finds the certificate by this fingerprint.
    pub fn set_receipt_signer(&mut self, fingerprint: Option<String>) {
        let details = &mut self.facts.details;
        details.0.retain(|(name, _)| name != RECEIPT_SIGNER);
        fingerprint.into_iter().for_each(|fingerprint| details.push(RECEIPT_SIGNER, fingerprint));
    }

    /// Leaves a trace of a message that takes long to arrive, in case we crash meanwhile. It
    /// may yet break off or be refused, so it is charged to the allowance now.
    pub async fn begin(&mut self) -> Result<(), HubError> {
        if self.has_begun || !self.charge() {
            return Ok(());
        }
        self.has_begun = true;
        let line = format!("receiving over AS2 from {}", self.peer);
        let submission = Submission::new(self.id, self.facts.clone(), Intake::Accept, line);
        self.receiver.shard.hub().begin(submission).await
    }

    /// `None` if what this sender has earned is only counted. Otherwise, lines to add to it.
    pub fn permit(&mut self) -> Option<Vec<String>> {
        let Some(allowance) = self.allowance() else { return Some(Vec::new()) };
        if !self.has_begun && !self.charge() {
            allowance.count_unrecorded();
            self.receiver.shard.hub().metrics().refusals_not_recorded.inc();
            return None;
        }
        Some(match allowance.take_unrecorded() {
            0 => Vec::new(),
            count => vec![format!("{count} refusals before this one were only counted")],
        })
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
        let Some(more) = permit else { return false };
        let (intake, verb) = match refusal.blame {
            Blame::Us => (Intake::Fail, "could not be taken in"),
            Blame::Sender | Blame::Busy => (Intake::Refuse, "refused"),
        };
        let lines = [self.first_line()].into_iter().chain(more);
        let lines = lines.chain([format!("{verb}: {}", refusal.cause)]).collect();
        let submission = Submission::new(self.id, self.facts, intake, "");
        let submission = Submission { lines, owes_receipt_to, ..submission };
        let stored = self.receiver.shard.hub().admit(submission).await;
        let stored =
            stored.inspect_err(|error| tracing::error!("cannot record a refusal: {error}"));
        matches!(stored, Ok(Admission::Stored))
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
        match self.standing {
            Standing::Unknown => Some(&self.receiver.unknown_names),
            Standing::Claimed => Some(&self.receiver.known_names),
            Standing::Proved => None,
        }
    }
}
