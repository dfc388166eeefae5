//! A partner's asynchronous receipt: it settles its delivery, or is kept as unmatched.

use consign_as2::{RECEIPT_BYTES_MAX, ReceiptSignature};
use consign_config::Partner;
use consign_hub::{Intake, ReceiptVerdict, Submission};
use consign_model::{Content, Event, INLINE_BYTES_MAX};
use consign_net::StatusCode;
use consign_net::server::Response;
use consign_reactor::cpu::{self, Work};

use super::exchange::Exchange;
use super::limited::LimitedBody;
use super::memory;
use super::record::Trust;
use super::refusal::Refusal;
use crate::coding;
use crate::receipt::Arrived;
use consign_connector_http::answer;

impl Exchange<'_> {
    pub async fn take_receipt(
        &mut self,
        partner: &Partner,
        lines: &[u8],
        mut body: LimitedBody<'_>,
    ) -> Result<Response, Refusal> {
        let body = self.read_receipt(&mut body).await?;
        self.memory.keep();
        let (lines, body) = (&coding::lines_after_decoding(lines), &body);
        let (record, taken) = (&mut self.record, Response::empty(StatusCode::OK));
        let (shard, facts) = (&record.receiver.shard, &mut record.facts);
        facts.headers = Some(Content::InMemory(lines.clone()));
        facts.received = (body.len() <= INLINE_BYTES_MAX).then(|| Content::InMemory(body.to_vec()));
        let arrived =
            cpu::compute(Work::Accepted, || Arrived::read(partner, lines, body, facts.created_at))
                .await;
        let arrived = arrived.map_err(|error| Refusal::open(StatusCode::BAD_REQUEST, error))?;
        if matches!(arrived.receipt.signature, ReceiptSignature::Verified(_)) {
            record.trust = Trust::Proved;
        }

        let hub = shard.hub();
        let matched = match arrived.report(hub, partner).await? {
            Some((delivery, report)) if report.verdict != ReceiptVerdict::Untrusted => {
                hub.receipt(delivery, report, None).await?;
                return Ok(taken);
            }
            matched => matched,
        };
        let Some(mut events) = record.permit() else { return Ok(taken) };
        let original = arrived.receipt.original_message_id.as_deref().unwrap_or("no message");
        let original = answer::excerpt(original.as_bytes());
        let why = match matched {
            // It is kept, since it will verify once the partner's new certificate is added.
            Some((delivery, report)) => {
                record.facts.original = Some(delivery.message);
                let why = format!("a receipt for {original} that does not verify: {}", report.text);
                hub.receipt(delivery, report, None).await?;
                why
            }
            None => format!(
                "a receipt for {original}, which matches nothing that was sent to {}",
                partner.name
            ),
        };
        events.push(Event::ReceiptUnmatched { why: why.into() });
        record.facts.details.push("original_message_id", original);
        let submission =
            Submission::new(record.id, record.facts.clone(), Intake::UnmatchedReceipt, events);
        hub.admit(submission).await?;
        Ok(taken)
    }

    /// The whole body, inflated, or enough of it to tell that it is too large.
    async fn read_receipt(&self, body: &mut LimitedBody<'_>) -> Result<Vec<u8>, Refusal> {
        let mut whole = Vec::new();
        while whole.len() <= RECEIPT_BYTES_MAX
            && let Some(piece) = body.next().await?
        {
            whole.extend_from_slice(&piece);
            self.memory.grow_to(memory::buffers_for(whole.len() as u64))?;
        }
        if let Some(coding) = self.coding {
            let decode = || coding.decode(&whole, RECEIPT_BYTES_MAX);
            whole = cpu::compute(Work::Accepted, decode).await?;
            self.memory.grow_to(memory::buffers_for(whole.len() as u64))?;
        }
        Ok(whole)
    }
}
