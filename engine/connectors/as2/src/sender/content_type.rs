//! Chooses the media type under which a document is sent.

use consign_config::Partner;
use consign_connector::{Attempt, AttemptError};
use consign_edi::Format;
use consign_model::{Part, UNKNOWN_TYPE};

/// The document's own type, or else the partner's, or else the one that its content shows. Many
/// products choose by the type whether a document goes to their EDI translator.
pub(super) async fn choose(
    attempt: &Attempt,
    part: &Part,
    partner: &Partner,
) -> Result<String, AttemptError> {
    if !says_nothing(&part.content_type) {
        return Ok(part.content_type.clone());
    }
    if let Some(content_type) = &partner.content_type {
        return Ok(content_type.to_string());
    }
    let content_type = match Format::of(&read_head(attempt, part).await?) {
        Some(Format::X12) => "application/edi-x12",
        Some(Format::Edifact) => "application/edifact",
        Some(Format::Xml) => "application/xml",
        None => &part.content_type,
    };
    Ok(content_type.to_owned())
}

/// Every source stores a document that came without a type as [`UNKNOWN_TYPE`]. HTTP clients send
/// that by themselves for any file, so it is no more of a choice when it was given.
fn says_nothing(content_type: &str) -> bool {
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    media_type.is_empty() || media_type.eq_ignore_ascii_case(UNKNOWN_TYPE)
}

async fn read_head(attempt: &Attempt, part: &Part) -> Result<Vec<u8>, AttemptError> {
    let mut reader = attempt.shard.read(vec![part.content.clone()]);
    let mut head = Vec::new();
    while head.len() < Format::HEAD_BYTES
        && let Some(chunk) = reader.next().await?
    {
        head.extend_from_slice(&chunk[..chunk.len().min(Format::HEAD_BYTES - head.len())]);
    }
    Ok(head)
}
