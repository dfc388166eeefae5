//! A partner's asynchronous receipt: it settles its delivery, or is kept as unmatched.

use consign_as2::{RECEIPT_BYTES_MAX, ReceiptSignature};
use consign_config::Partner;
use consign_log::{Content, INLINE_BYTES_MAX};
use consign_net::StatusCode;
use consign_net::server::Response;
use consign_runtime::{Finding, Intake, Submission};

use super::exchange::Exchange;
use super::limited::Limited;
use super::memory;
use super::record::Standing;
use super::refusal::Refusal;
use crate::receipt::Arrived;
use crate::{answer, coding};

impl Exchange<'_> {
    pub async fn take_receipt(
        &mut self,
        partner: &Partner,
        lines: &[u8],
        mut body: Limited,
    ) -> Result<Response, Refusal> {
        let body = self.read_receipt(&mut body).await?;
        self.memory.keep();
        let (lines, body) = (&coding::lines_after_decoding(lines), &body);
        let (record, taken) = (&mut self.record, Response::empty(StatusCode::OK));
        let (shard, facts) = (&record.receiver.shard, &mut record.facts);
        facts.headers = Some(Content::Held(lines.clone()));
        facts.received = (body.len() <= INLINE_BYTES_MAX).then(|| Content::Held(body.to_vec()));
        let arrived = shard.compute(|| Arrived::read(partner, lines, body, facts.created_at)).await;
        let arrived = arrived.map_err(|error| Refusal::open(StatusCode::BAD_REQUEST, error))?;
        if matches!(arrived.receipt.signature, ReceiptSignature::Verified(_)) {
            record.standing = Standing::Proved;
        }

        let hub = shard.hub();
        let matched = match arrived.report(hub, partner).await? {
            Some((delivery, report)) if report.finding != Finding::Untrusted => {
                hub.receipt(delivery, report, None).await?;
                return Ok(taken);
            }
            matched => matched,
        };
        let Some(mut lines) = record.permit() else { return Ok(taken) };
        lines.insert(0, record.first_line());
        let original = arrived.receipt.original_message_id.as_deref().unwrap_or("no message");
        let original = answer::excerpt(original.as_bytes());
        match matched {
            // It is kept, since it will verify once the partner's new certificate is added.
            Some((delivery, report)) => {
                record.facts.original = Some(delivery.message);
                lines.push(format!(
                    "a receipt for {original} that does not verify: {}",
                    report.text
                ));
                hub.receipt(delivery, report, None).await?;
            }
            None => lines.push(format!(
                "a receipt for {original}, which matches nothing that was sent to {}",
                partner.name
            )),
        }
        record.facts.details.push("original_message_id", original);
        let submission =
            Submission::new(record.id, record.facts.clone(), Intake::UnmatchedReceipt, "");
        hub.admit(Submission { lines, ..submission }).await?;
        Ok(taken)
    }

    /// The whole body, inflated, or enough of it to tell that it is too large.
    async fn read_receipt(&self, body: &mut Limited) -> Result<Vec<u8>, Refusal> {
        let mut whole = Vec::new();
        while whole.len() <= RECEIPT_BYTES_MAX
            && let Some(piece) = body.next().await?
        {
            whole.extend_from_slice(&piece);
            self.memory.grow_to(memory::buffers_for(whole.len() as u64))?;
        }
        if let Some(coding) = self.coding {
            let decode = || coding.decode(&whole, RECEIPT_BYTES_MAX);
            whole = self.record.receiver.shard.compute(decode).await?;
            self.memory.grow_to(memory::buffers_for(whole.len() as u64))?;
        }
        Ok(whole)
    }
}
