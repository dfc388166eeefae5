//! Judges the server's answers: all of them quickly, and a sample in full.

use bytes::Bytes;
use consign_as2::{DispositionKind, Headers, Policy, Receipt, Verdict, normalize_message_id};
use http::{Response, StatusCode};
use jiff::Timestamp;
use memchr::memmem;

use super::messages::Messages;

/// Whether the answer is a receipt that names the message and says `processed`, with no warning.
pub fn check(answer: &Response<Bytes>, id: &str) -> Result<(), String> {
    if !answer.status().is_success() {
        return Err(format!("HTTP {}", answer.status()));
    }
    if is_plainly_positive(answer.body(), id) {
        return Ok(());
    }
    // It may still be positive, but encoded or folded.
    let receipt = parse(answer, &Policy::new(Timestamp::now()))?;
    if receipt.disposition.kind != DispositionKind::Processed {
        return Err(format!("the receipt says {}", receipt.disposition));
    }
    if receipt.answers(id) { Ok(()) } else { Err("the receipt is for another message".into()) }
}

/// Whether the REST API has stored a new message. It answers a repeat with 200.
pub fn check_created(answer: &Response<Bytes>) -> Result<(), String> {
    match answer.status() {
        StatusCode::CREATED => Ok(()),
        status => Err(format!("HTTP {status}")),
    }
}

/// Looks at the last of each field, since the part for people comes first and may quote anything.
fn is_plainly_positive(body: &[u8], id: &str) -> bool {
    let field = |name: &[u8]| {
        let rest = &body[memmem::rfind(body, name)? + name.len()..];
        let end = memchr::memchr(b'\n', rest)?;
        let is_folded = matches!(rest.get(end + 1), Some(b' ' | b'\t'));
        str::from_utf8(&rest[..end]).ok().filter(|_| !is_folded)
    };
    let disposition = field(b"\nDisposition:").and_then(|value| value.split_once(';'));
    disposition.is_some_and(|(_, kind)| kind.trim().eq_ignore_ascii_case("processed"))
        && field(b"\nOriginal-Message-ID:").map(normalize_message_id)
            == Some(normalize_message_id(id))
}

/// Checks the signature and the MIC too.
pub fn verify(answer: &Response<Bytes>, number: u64, messages: &Messages) -> Result<(), String> {
    let mut policy = Policy::new(Timestamp::now());
    policy.certificates.extend(messages.server_certificate.clone());
    let must_be_signed = messages.server_certificate.is_some();
    let receipt = parse(answer, &policy)?;
    if !receipt.answers(&messages.id(number)) {
        return Err("the receipt is for another message".into());
    }
    let mic = messages.get(number).mic.as_ref().ok_or("no receipt was asked for")?;
    match receipt.judge(mic, must_be_signed) {
        Verdict::Rejected(why) | Verdict::Untrusted(why) => Err(why),
        // Servers differ on whether an unsigned receipt has one.
        Verdict::Confirmed(_) if must_be_signed && receipt.mic.is_none() => {
            Err("the receipt has no MIC".into())
        }
        Verdict::Confirmed(_) => Ok(()),
    }
}

fn parse(answer: &Response<Bytes>, policy: &Policy) -> Result<Receipt, String> {
    let mut headers = Headers::new();
    for (name, value) in answer.headers() {
        headers.push(name, String::from_utf8_lossy(value.as_bytes()));
    }
    Receipt::parse(&headers, answer.body(), policy).map_err(|error| error.to_string())
}
