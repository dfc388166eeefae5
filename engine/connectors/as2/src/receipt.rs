//! Receipts in their stored form, and partners' receipts held against what we sent.

use consign_as2::{ExpectedMic, Headers, Policy, Receipt, ReceiptSignature, Request, Verdict};
use consign_config::Partner;
use consign_hub::{
    Action, ActionRequest, Hub, HubError, ReceiptReport, ReceiptVerdict, StoredReceipt,
};
use consign_model::{Attributes, Content, DeliveryId, Facts, Message, MessageId, SmolStr, Time};

use crate::message_id::delivery_of;

pub fn join(header_lines: &[u8], body: &[u8]) -> Vec<u8> {
    [header_lines, b"\r\n", body].concat()
}

/// Header lines and body.
pub fn split(stored: &[u8]) -> (&[u8], &[u8]) {
    let empty_line = memchr::memmem::find(stored, b"\n\r\n").map_or(stored.len(), |at| at + 1);
    let (header_lines, rest) = stored.split_at(empty_line);
    (header_lines, rest.get(2..).unwrap_or_default())
}

/// A partner's receipt, as it came and as it reads.
pub struct Arrived {
    pub receipt: Receipt,
    stored: Vec<u8>,
}

impl Arrived {
    /// `header_lines` are stored as they are, so they must be masked.
    pub fn read(
        partner: &Partner,
        header_lines: &[u8],
        body: &[u8],
        at: Time,
    ) -> Result<Self, consign_as2::ReceiptError> {
        let policy = Policy {
            certificates: partner.verification_certificates().cloned().collect(),
            allow_expired: partner.allow_expired_certificates,
            allow_weak: partner.allow_weak_algorithms,
            ..Policy::new(at.timestamp())
        };
        let receipt = Receipt::parse(&Headers::parse(header_lines), body, &policy)?;
        Ok(Self { receipt, stored: join(header_lines, body) })
    }

    /// What it means for the request with these stored header lines and MICs.
    pub fn judge(&self, request_lines: &[u8], mics: &[u8]) -> (ReceiptVerdict, String) {
        let request = Request::new(Headers::parse(request_lines)).ok();
        let (Some(request), Some(expected)) = (request, ExpectedMic::from_bytes(mics)) else {
            return (ReceiptVerdict::Untrusted, "the stored request cannot be read".to_owned());
        };
        match self.receipt.judge(&expected, request.receipt.is_some_and(|asked| asked.signed)) {
            Verdict::Confirmed(text) => (ReceiptVerdict::Confirmed, text),
            Verdict::Rejected(text) => (ReceiptVerdict::Rejected, text),
            Verdict::Untrusted(text) => (ReceiptVerdict::Untrusted, text),
        }
    }

    /// The code of the fault, if this verdict on it fails a delivery.
    pub fn fault_code(&self, verdict: ReceiptVerdict) -> SmolStr {
        const REASONS: [&str; 10] = [
            "authentication-failed",
            "decompression-failed",
            "decryption-failed",
            "duplicate-filename",
            "illegal-filename",
            "insufficient-message-security",
            "integrity-check-failed",
            "invalid-message-id",
            "unexpected-processing-error",
            "unknown-trading-partner",
        ];
        let Receipt { disposition, signature, .. } = &self.receipt;
        match (verdict, signature) {
            (ReceiptVerdict::Untrusted, ReceiptSignature::Unsigned) => "receipt_unsigned".into(),
            (ReceiptVerdict::Untrusted, _) => "receipt_not_verified".into(),
            _ if disposition.is_positive() => "receipt_wrong_mic".into(),
            _ => {
                // The revision of RFC 4130 has another name for the last.
                let detail = disposition.detail.to_ascii_lowercase();
                let detail = detail.replace("trading-relationship", "trading-partner");
                let reason = REASONS.into_iter().find(|reason| detail.contains(reason));
                format!("receipt_{}", reason.unwrap_or("negative").replace('-', "_")).into()
            }
        }
    }

    pub fn to_stored(&self) -> StoredReceipt {
        let mut details = Attributes::default();
        details.push("receipt_disposition", self.receipt.disposition.to_string());
        if let Some(mic) = &self.receipt.mic {
            details.push("receipt_mic", mic);
        }
        if let ReceiptSignature::Verified(signature) = &self.receipt.signature {
            details.push("receipt_signer", signature.signer.fingerprint_hex());
        }
        StoredReceipt { content: Content::InMemory(self.stored.clone()), details }
    }

    /// Finds the request to `partner` that it answers, if there is one. The partner is known by its
    /// AS2 ID, since its name in the configuration may have changed or gone to another.
    pub async fn report(
        &self,
        hub: &Hub,
        partner: &Partner,
    ) -> Result<Option<(DeliveryId, ReceiptReport)>, HubError> {
        let Some(id) = self.receipt.bare_original_id().as_deref().and_then(delivery_of) else {
            return Ok(None);
        };
        let Some(message) = hub.message(id.message).await? else { return Ok(None) };
        let delivery = message.state.deliveries.get(usize::from(id.index));
        let requests = delivery.map(|it| it.requests());
        let mut requests = requests.unwrap_or_default().iter();
        let Some(request) = requests.find(|it| self.receipt.answers(&it.message_id)) else {
            return Ok(None);
        };
        let lines = hub.read_whole(id.message, request.headers.clone()).await?;
        if !Request::new(Headers::parse(&lines)).is_ok_and(|sent| sent.to == partner.as2_id) {
            return Ok(None);
        }
        let mics = hub.read_whole(id.message, request.mics.clone()).await?;
        let (verdict, text) = self.judge(&lines, &mics);
        let (request_id, receipt) = (request.message_id.clone(), self.to_stored());
        let is_positive = self.receipt.disposition.is_positive();
        Ok(Some((
            id,
            ReceiptReport {
                request_id,
                verdict,
                code: self.fault_code(verdict),
                is_positive,
                text,
                receipt,
            },
        )))
    }
}

/// Applies an unmatched receipt that now answers a request and verifies, and purges its record.
/// Returns the delivery that it answers. A dry run only finds that. Runs on any thread.
pub async fn apply_stored_receipt(
    hub: &Hub,
    unmatched: MessageId,
    user: Option<SmolStr>,
    dry_run: bool,
) -> Result<Option<DeliveryId>, HubError> {
    let stored = hub.message(unmatched).await?;
    let stored = stored.filter(|it| it.state.verdict == consign_model::Verdict::UnmatchedReceipt);
    let Some(stored) = stored else { return Ok(None) };
    let Some((delivery, report)) = judge_stored_receipt(hub, &stored).await? else {
        return Ok(None);
    };
    if !dry_run {
        hub.receipt(delivery, report, user.clone()).await?;
        hub.act(unmatched, ActionRequest::new(Action::Purge, user)).await?;
    }
    Ok(Some(delivery))
}

async fn judge_stored_receipt(
    hub: &Hub,
    unmatched: &Message,
) -> Result<Option<(DeliveryId, ReceiptReport)>, HubError> {
    let Facts { headers: Some(lines), received: Some(body), created_at, .. } = &unmatched.facts
    else {
        return Ok(None);
    };
    let lines = hub.read_whole(unmatched.id, lines.clone()).await?;
    let Ok(head) = Request::new(Headers::parse(&lines)) else { return Ok(None) };
    let Some(partner) = hub.config().partner_by_as2_id(&head.from).cloned() else {
        return Ok(None);
    };
    let body = hub.read_whole(unmatched.id, body.clone()).await?;
    let Ok(arrived) = Arrived::read(&partner, &lines, &body, *created_at) else { return Ok(None) };
    let report = arrived.report(hub, &partner).await?;
    Ok(report.filter(|(_, report)| report.verdict != ReceiptVerdict::Untrusted))
}
