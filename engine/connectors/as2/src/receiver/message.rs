//! A partner's message: unpacked, stored with its receipt in one step, and only then answered.

use std::time::Instant;

use consign_as2::{Answer, Reason, Unpacked};
use consign_hub::{Admission, Intake, SpoolError, Submission};
use consign_model::{Content, Event, Facts, MessageId};
use consign_net::StatusCode;
use consign_net::server::Response;

use super::exchange::{Exchange, Parties, carrying};
use super::limited::LimitedBody;
use super::record::{RECEIPT_SIGNER, Trust};
use super::refusal::{Blame, Refusal};
use super::streaks;
use crate::owed_receipt;

impl Exchange<'_> {
    pub async fn take_message(
        &mut self,
        parties: &Parties,
        body: LimitedBody<'_>,
    ) -> Result<Response, Refusal> {
        let (hub, started) = (self.record.receiver.shard.hub(), Instant::now());
        self.check_headers(parties)?;
        if !hub.has_space_for(body.announced_length().unwrap_or(0)) {
            return Err(SpoolError::LowSpace.into());
        }
        let unpacked = self.unpack(parties, body).await?;
        self.memory.keep();
        self.record.refund_allowance();
        if unpacked.signature.is_some() {
            self.record.trust = Trust::Proved;
        }
        self.add_details(&unpacked);
        self.has_had_turn = unpacked.signature.is_some() || unpacked.recipient.is_some();
        let receipt = self.write_receipt(&unpacked.answer()).await?;

        let (size, mut summary) = (self.record.facts.size(), unpacked.summary());
        if let Some(remark) = unpacked.mic_remark() {
            summary = format!("{summary}; {remark}");
        }
        let event =
            Event::received(format!("{}: {size} bytes, {summary}", self.record.received_event()));
        let receipt = match hub.admit(self.submission(Intake::Accept, event, &receipt)).await? {
            Admission::Stored(_) => {
                streaks::note_acceptance(hub, &parties.partner.name);
                receipt
            }
            Admission::Repeat { original, facts, submission } => {
                self.record.facts = submission.facts;
                Box::pin(self.take_repeat(original, *facts, *unpacked)).await?
            }
            Admission::PushedBack { queue, submission } => {
                self.record.facts = submission.facts;
                let cause = format!("the queue of {queue} is at its `high_threshold`");
                return Err(Refusal::later(Blame::Busy, cause));
            }
        };
        hub.metrics().receipt_seconds.observe(started.elapsed().as_secs_f64());
        Ok(match receipt.filter(|_| self.posts_receipt_to.is_none()) {
            Some(receipt) => carrying(StatusCode::OK, receipt),
            None => Response::empty(StatusCode::OK),
        })
    }

    fn check_headers(&mut self, parties: &Parties) -> Result<(), Refusal> {
        if self.request.message_id.is_none() {
            let cause = "the request has no Message-ID header, which every AS2 message needs";
            return Err(Refusal::open(StatusCode::BAD_REQUEST, cause));
        }
        // Taking a message that we will never confirm would only make the partner send it again.
        if let Some(url) = self.request.receipt.as_ref().and_then(|asked| asked.url.as_ref()) {
            let reply = "The address in Receipt-Delivery-Option is not one that was agreed.";
            let url = owed_receipt::allowed_url(&parties.partner, url).map_err(|cause| {
                Refusal::answer(
                    StatusCode::FORBIDDEN,
                    Reason::UnexpectedProcessingError,
                    reply,
                    cause,
                )
            })?;
            self.record.facts.details.push(owed_receipt::URL, url);
            self.posts_receipt_to = Some(parties.partner.name.clone());
        }
        Ok(())
    }

    fn add_details(&mut self, unpacked: &Unpacked) {
        let details = &mut self.record.facts.details;
        details.push("mic", unpacked.mic.to_string());
        if let Some(coding) = self.coding {
            details.push(crate::coding::CONTENT_ENCODING, coding.name());
        }
        if let Some(subject) = self.request.subject() {
            details.push("subject", subject);
        }
        if let Some(signature) = &unpacked.signature {
            details.push("signer", signature.signer.fingerprint_hex());
        }
        if let Some(recipient) = &unpacked.recipient {
            details.push("recipient", recipient.fingerprint_hex());
        }
    }

    /// Takes the content out of the record: whether or not it gets stored, it is the hub's now.
    fn submission(
        &mut self,
        intake: Intake,
        event: Event,
        receipt: &Option<Vec<u8>>,
    ) -> Submission {
        let facts = &mut self.record.facts;
        let (parts, received) = (std::mem::take(&mut facts.parts), facts.received.take());
        let (trace, identifiers) =
            (std::mem::take(&mut facts.trace), std::mem::take(&mut facts.identifiers));
        let facts = Facts {
            parts,
            received,
            trace,
            identifiers,
            receipt: receipt.clone().map(Content::InMemory),
            ..facts.clone()
        };
        let owes_receipt_to = self.posts_receipt_to.clone();
        Submission {
            owes_receipt_to,
            ..Submission::new(self.record.id, facts, intake, vec![event])
        }
    }

    /// Records the repeat, and gives the receipt to answer it with.
    async fn take_repeat(
        &mut self,
        original: MessageId,
        earlier: Facts,
        unpacked: Unpacked,
    ) -> Result<Option<Vec<u8>>, Refusal> {
        self.record.facts.original = Some(original);
        if !self.record.facts.has_same_content(&earlier) {
            let reply =
                "This Message-ID has been used for other content. Send this under a new one.";
            let cause = format!(
                "message {original} has the same Message-ID and other content; \
                 the partner must send this one under a new Message-ID"
            );
            let reason = Reason::UnexpectedProcessingError;
            return Err(Refusal::answer(StatusCode::CONFLICT, reason, reply, cause));
        }
        // The stored receipt would be no use to a sender that expects another MIC, or other bytes
        // as its ID.
        let has_same_mic = earlier.details.get("mic") == self.record.facts.details.get("mic");
        let id_field = self.request.original_message_id_field().unwrap_or_default();
        let fits =
            |stored: &[u8]| has_same_mic && memchr::memmem::find(stored, &id_field).is_some();
        let receipt = match earlier.receipt {
            Some(Content::InMemory(stored)) if fits(&stored) && self.request.receipt.is_some() => {
                self.record.set_receipt_signer(earlier.details.get(RECEIPT_SIGNER).map(Into::into));
                Some(stored)
            }
            _ => self.write_receipt(&Answer::duplicate(unpacked.mic)).await?,
        };
        self.record.drop_large_content();
        let mut submission =
            self.submission(Intake::Refuse, self.record.received_event(), &receipt);
        submission.events.push(Event::Repeat { original });
        self.record.receiver.shard.hub().admit(submission).await?;
        Ok(receipt)
    }
}
