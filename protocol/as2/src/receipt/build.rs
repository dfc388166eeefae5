//! Writes our receipt for a message.

use consign_cms::{Identity, SignatureScheme, Signing};
use jiff::Timestamp;

use crate::media_type::NOTIFICATION;
use crate::pack::signed_multipart::SignedMultipart;
use crate::pack::{envelope_headers, random_boundary};
use crate::{Answer, Headers, PackError, Packed, Request};

/// Within MIME's limit for a line.
const LINE_BYTES_MAX: usize = 900;
/// Room that saves a buffer from growing, and so from being copied.
const REPORT_BYTES_GUESS: usize = 1 << 10;
const SIGNATURE_BYTES_GUESS: usize = 3 << 10;

/// The receipt that gives `answer` to `request`, under our own `message_id`.
///
/// It is signed if the request asks for that and there is a `signer`. Pass none for a sender who is
/// not a partner.
pub fn build_receipt(
    request: &Request,
    answer: &Answer,
    signer: Option<(&Identity, SignatureScheme)>,
    message_id: &str,
    now: Timestamp,
) -> Result<Packed, PackError> {
    let mut headers = envelope_headers(&request.to, &request.from, message_id, now)?;
    headers.push("Subject", "Message Disposition Notification");
    let boundary = random_boundary()?;
    let report_type =
        format!("multipart/report; report-type=disposition-notification; boundary=\"{boundary}\"");
    let report = report(request, answer, &boundary);

    let asked = request.receipt.as_ref().filter(|asked| asked.signed);
    let Some((asked, (identity, scheme))) = asked.zip(signer) else {
        headers.push("Content-Type", report_type);
        return Ok(Packed { headers, body: report });
    };
    let digest = asked.digest(false).unwrap_or_default();
    let multipart =
        SignedMultipart::new(Signing { identity: identity.clone(), digest, scheme }, now)?;
    headers.push("Content-Type", multipart.content_type(asked.spelling(digest)));
    let mut body = multipart.opening();
    body.reserve(report.len() + SIGNATURE_BYTES_GUESS);
    let entity_start = body.len();
    write_all(&["Content-Type: ", &report_type, "\r\n\r\n"], &mut body);
    body.extend(report);
    multipart.write_closing(&digest.of(&body[entity_start..]), &mut body)?;
    Ok(Packed { headers, body })
}

/// The blank lines are where mail libraries put them, so that a peer which parses the report and
/// writes it again before verifying gets the same bytes.
fn report(request: &Request, answer: &Answer, boundary: &str) -> Vec<u8> {
    let part = |report: &mut Vec<u8>, content_type, encoding| {
        write_all(&["--", boundary, "\r\nContent-Type: ", content_type], report);
        write_all(&["\r\nContent-Transfer-Encoding: ", encoding, "\r\n\r\n"], report);
    };
    let mut report = Vec::with_capacity(REPORT_BYTES_GUESS);
    part(&mut report, "text/plain; charset=us-ascii", "7bit");
    write_text(&answer.text, &mut report);
    report.extend_from_slice(b"\r\n");
    let fields = fields(request, answer);
    part(&mut report, NOTIFICATION, if fields.is_ascii() { "7bit" } else { "8bit" });
    report.extend(fields);
    write_all(&["\r\n\r\n--", boundary, "--\r\n"], &mut report);
    report
}

fn write_all(texts: &[&str], out: &mut Vec<u8>) {
    texts.iter().for_each(|text| out.extend_from_slice(text.as_bytes()));
}

/// Seven-bit lines survive any peer's handling, and the signature with them.
fn write_text(text: &str, out: &mut Vec<u8>) {
    for line in text.lines() {
        let ascii: String = printable(line).collect();
        for piece in ascii.as_bytes().chunks(LINE_BYTES_MAX) {
            out.extend_from_slice(piece);
            out.extend_from_slice(b"\r\n");
        }
    }
}

fn printable(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(|c| if matches!(c, ' '..='~') { c } else { '?' })
}

fn fields(request: &Request, answer: &Answer) -> Vec<u8> {
    let mut fields = b"Reporting-UA: Consign\r\n".to_vec();
    for name in ["Original-Recipient", "Final-Recipient"] {
        write_all(&[name, ": rfc822; ", &request.to, "\r\n"], &mut fields);
    }
    fields.extend(request.original_message_id_field().unwrap_or_default());
    let mut outcome = Headers::new();
    outcome.push(
        "Disposition",
        format!("automatic-action/MDN-sent-automatically; {}", answer.disposition),
    );
    if let Some(mic) = &answer.mic {
        outcome.push("Received-Content-MIC", mic.to_string());
    }
    if !answer.disposition.is_positive() {
        // The revision of RFC 4130 wants the text here too, where programs find it.
        let explanation: String = printable(&answer.text).take(LINE_BYTES_MAX).collect();
        outcome.push("Explanation", explanation);
    }
    fields.extend(outcome.to_bytes());
    fields
}
