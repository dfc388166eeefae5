//! Tells a receipt from a message by its content, since peers post both to one URL.

use jiff::Timestamp;

use crate::media_type::Structure;
use crate::unpack::Purpose;
use crate::{Headers, Policy, RECEIPT_SNIFF_BYTES, Unpacker};

/// The first part's headers usually lie within one step.
const STEP_BYTES: usize = 512;

/// Whether [`is_receipt`] could be true with these headers, so that the body is worth a look.
pub fn may_be_receipt(headers: &Headers) -> bool {
    let content_type = headers.content_type();
    match Structure::of(content_type.value()) {
        Structure::Report | Structure::Notification | Structure::Signed => true,
        Structure::Cms => content_type
            .get("smime-type")
            .is_some_and(|kind| kind.eq_ignore_ascii_case("signed-data")),
        Structure::Attachments | Structure::Document => false,
    }
}

/// Whether a request is a receipt. A signed one shows only inside, so this takes the first
/// [`RECEIPT_SNIFF_BYTES`] of the body, or all of a shorter one.
pub fn is_receipt(headers: &Headers, body_start: &[u8]) -> bool {
    if !may_be_receipt(headers) {
        return false;
    }
    if Structure::of(headers.content_type().value()).is_receipt() {
        return true;
    }
    // No signature is verified here, so the time does not matter.
    let policy = Policy {
        inflated_bytes_max: RECEIPT_SNIFF_BYTES as u64,
        ..Policy::new(Timestamp::UNIX_EPOCH)
    };
    let mut unpacker = Unpacker::start(headers, policy, Purpose::Receipt);
    let mut steps = body_start.chunks(STEP_BYTES).take(RECEIPT_SNIFF_BYTES / STEP_BYTES);
    let verdict = steps.find_map(|step| {
        unpacker.push_all(step, &mut Vec::new());
        unpacker.findings().content_is_receipt
    });
    verdict.unwrap_or(false)
}
