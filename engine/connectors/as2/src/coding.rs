//! Undoes HTTP compression of a small body that is wholly in memory: a receipt, or an answer.

use consign_as2::{ContentCoding, Headers};

/// The name, among a message's details, of the HTTP compression that its `received` stage has.
pub const CONTENT_ENCODING: &str = "content_encoding";

/// The header lines that describe the body once it is inflated.
pub fn lines_after_decoding(lines: &[u8]) -> Vec<u8> {
    let headers = Headers::parse(lines);
    if !matches!(ContentCoding::of(&headers), Ok(Some(_))) {
        return lines.to_vec();
    }
    let mut kept = Headers::new();
    for (name, value) in headers.iter() {
        if !ContentCoding::is_named_in(name) && !name.eq_ignore_ascii_case("Content-Length") {
            kept.push(name, value);
        }
    }
    kept.to_bytes()
}
