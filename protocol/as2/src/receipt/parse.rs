//! Reads a partner's receipt and verifies its signature.

use consign_mime::{Parameterized, decode_unlabelled, without_comments};

use super::excerpt;
use crate::media_type::NOTIFICATION;
use crate::unpack::Purpose;
use crate::{
    Disposition, DispositionKind, Headers, Part, Policy, RECEIPT_BYTES_MAX, Signature, Sink,
    Unpacker, normalize_message_id,
};

const QUOTED_BYTES_MAX: usize = 1024;

/// Why a reply is no receipt.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReceiptError {
    #[error("the reply is empty, where a receipt was expected")]
    Empty,
    #[error("the reply is larger than the limit of {RECEIPT_BYTES_MAX} bytes for a receipt")]
    TooLarge,
    #[error("the reply is not a receipt ({why}); it starts: {start}")]
    Unreadable { why: String, start: String },
}

/// Whether a receipt is the partner's.
#[derive(Debug, Clone)]
pub enum ReceiptSignature {
    Unsigned,
    Verified(Signature),
    /// With the cause and its remedy.
    Failed(String),
}

/// What a receipt says. Unless its signature has verified, anyone may have said it.
#[derive(Debug, Clone)]
pub struct Receipt {
    pub disposition: Disposition,
    /// What is meant for people: an `Explanation` field, and the first part.
    pub text: String,
    /// As it was written.
    pub original_message_id: Option<String>,
    /// The `Received-Content-MIC` field as it was written.
    pub mic: Option<String>,
    pub signature: ReceiptSignature,
}

impl Receipt {
    /// Reads a receipt from its HTTP headers and body, and verifies any signature against
    /// `policy`'s certificates. The policy's required layers are for messages and do not apply.
    pub fn parse(headers: &Headers, body: &[u8], policy: &Policy) -> Result<Self, ReceiptError> {
        Self::parse_into(headers, body, policy, &mut Collector::default())
    }

    /// Like [`parse`](Self::parse), and also gives what the signature covers, as it came.
    pub fn parse_with_signed_bytes(
        headers: &Headers,
        body: &[u8],
        policy: &Policy,
    ) -> Result<(Self, Vec<u8>), ReceiptError> {
        let mut collector = Collector { signed_bytes: Some(Vec::new()), ..Collector::default() };
        let receipt = Self::parse_into(headers, body, policy, &mut collector)?;
        Ok((receipt, collector.signed_bytes.unwrap_or_default()))
    }

    fn parse_into(
        headers: &Headers,
        body: &[u8],
        policy: &Policy,
        collector: &mut Collector,
    ) -> Result<Self, ReceiptError> {
        if body.len() > RECEIPT_BYTES_MAX {
            return Err(ReceiptError::TooLarge);
        }
        if body.trim_ascii().is_empty() {
            return Err(ReceiptError::Empty);
        }
        let unreadable = |why: &str| {
            let start =
                excerpt(&String::from_utf8_lossy(&body[..body.len().min(QUOTED_BYTES_MAX)]));
            ReceiptError::Unreadable { why: why.to_owned(), start }
        };
        // A receipt is never encrypted, and this way it can be no oracle for our keys.
        let policy = Policy {
            identities: Vec::new(),
            inflated_bytes_max: RECEIPT_BYTES_MAX as u64,
            ..policy.clone()
        };
        let mut unpacker = Unpacker::start(headers, policy, Purpose::Receipt);
        unpacker.push_all(body, collector);
        let findings =
            unpacker.conclude(collector).map_err(|failure| unreadable(&failure.cause))?;
        let signature = match (findings.signature, findings.signature_fault) {
            (_, Some(fault)) => ReceiptSignature::Failed(fault),
            (Some(signature), None) => ReceiptSignature::Verified(signature),
            (None, None) => ReceiptSignature::Unsigned,
        };
        Self::from_parts(&collector.parts, signature)
            .ok_or_else(|| unreadable("it has no disposition"))
    }

    fn from_parts(parts: &[Part], signature: ReceiptSignature) -> Option<Self> {
        let is_notification =
            |part: &&Part| Parameterized::parse(&part.info.content_type).value() == NOTIFICATION;
        let fields = read_fields(&parts.iter().find(is_notification)?.content);
        let field = |name| fields.get(name).filter(|value| !value.is_empty()).map(str::to_owned);

        let mut disposition = Disposition::parse(&field("Disposition")?);
        if disposition.detail.is_empty() && disposition.kind != DispositionKind::Processed {
            disposition.detail =
                ["Error", "Failure", "Warning"].into_iter().find_map(field).unwrap_or_default();
        }
        let text = parts.first().filter(|part| !is_notification(part));
        let text = text.map(|part| decode_unlabelled(&part.content).trim().to_owned());
        let explanation =
            field("Explanation").filter(|it| !text.iter().any(|text| text.contains(it)));
        Some(Self {
            disposition,
            text: explanation.into_iter().chain(text).collect::<Vec<_>>().join("\n"),
            original_message_id: field("Original-Message-ID"),
            mic: field("Received-Content-MIC"),
            signature,
        })
    }

    /// Whether it is the receipt for the message sent under `message_id`.
    pub fn answers(&self, message_id: &str) -> bool {
        let id = normalize_message_id(message_id);
        self.original_message_id.as_deref().is_some_and(|field| normalize_message_id(field) == id)
            || self.bare_original_id().is_some_and(|bare| bare == id)
    }

    /// The original's ID without the brackets, quotes and comments that peers put around it.
    pub fn bare_original_id(&self) -> Option<String> {
        let field = without_comments(self.original_message_id.as_deref()?);
        Some(field.trim_matches(['<', '>', '"', ' ', '\t']).to_owned())
    }
}

/// Some peers set the fields apart with empty lines, as delivery reports do.
fn read_fields(notification: &[u8]) -> Headers {
    let lines = notification.split_inclusive(|&byte| byte == b'\n');
    let lines: Vec<_> = lines.filter(|line| !line.trim_ascii().is_empty()).collect();
    Headers::parse(&lines.concat())
}

#[derive(Default)]
struct Collector {
    parts: Vec<Part>,
    signed_bytes: Option<Vec<u8>>,
}

impl Sink for Collector {
    fn start_part(&mut self, info: crate::PartInfo) {
        self.parts.start_part(info);
    }

    fn payload(&mut self, bytes: &[u8]) {
        self.parts.payload(bytes);
    }

    fn signed_bytes(&mut self, bytes: &[u8]) {
        if let Some(signed_bytes) = &mut self.signed_bytes {
            signed_bytes.extend_from_slice(bytes);
        }
    }
}
