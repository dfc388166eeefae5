//! Keeps credentials out of stored headers, and out of what is quoted from a server's answer.

use std::ops::Range;

use consign_config::MASK;
use percent_encoding::percent_decode_str;
use url::Url;

const SECRET_NAMES: [&str; 4] = ["authorization", "proxy-authorization", "cookie", "set-cookie"];
/// Gateways in front of AS2 servers have headers of their own, such as `X-Api-Key`.
const SECRET_ENDINGS: [&str; 5] = ["api-key", "apikey", "password", "secret", "token"];
const SCHEMES: [&str; 2] = ["basic ", "bearer "];
const URL_NAMES: [&str; 3] = ["receipt-delivery-option", "location", "content-location"];
/// A shorter piece of a URL is more likely a common word than a key.
const KEY_BYTES_MIN: usize = 8;

/// Masks the URL's path and query in `text`, and each piece of them that could be a key.
pub fn echoes_of(url: &Url, text: &[u8]) -> Vec<u8> {
    let (path, query) = (url.path(), url.query().unwrap_or_default());
    let values = query.split('&').map(|pair| pair.split_once('=').map_or(pair, |it| it.1));
    let pieces = path.split('/').chain(values).filter(|piece| piece.len() >= KEY_BYTES_MIN);
    let mut text = text.to_vec();
    for secret in [query, path].into_iter().filter(|it| it.len() > 1).chain(pieces) {
        let decoded: Vec<u8> = percent_decode_str(secret).collect();
        text = replaced(&replaced(&text, secret.as_bytes()), &decoded);
    }
    text
}

fn replaced(text: &[u8], secret: &[u8]) -> Vec<u8> {
    let (mut masked, mut copied) = (Vec::with_capacity(text.len()), 0);
    for at in memchr::memmem::find_iter(text, secret) {
        masked.extend_from_slice(&text[copied..at]);
        masked.extend_from_slice(MASK.as_bytes());
        copied = at + secret.len();
    }
    masked.extend_from_slice(&text[copied..]);
    masked
}

/// Copies header lines byte for byte, but for secret values, and all of a URL but scheme and host.
pub fn credentials(lines: &[u8]) -> Vec<u8> {
    let mut masked = Vec::with_capacity(lines.len());
    for field in fields(lines) {
        let colon = memchr::memchr(b':', field).unwrap_or(0);
        let start =
            field.len() - field[colon..].get(1..).unwrap_or_default().trim_ascii_start().len();
        let end = field.trim_ascii_end().len().max(start);
        let mut copied = 0;
        for secret in secret_ranges(field[..colon].trim_ascii(), &field[start..end]) {
            masked.extend_from_slice(&field[copied..start + secret.start]);
            masked.extend_from_slice(MASK.as_bytes());
            copied = start + secret.end;
        }
        masked.extend_from_slice(&field[copied..]);
    }
    masked
}

/// Each header with its folded lines and its last line end.
fn fields(mut lines: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let mut ends = memchr::memchr_iter(b'\n', lines).map(|at| at + 1);
        let end = ends.find(|next| !matches!(lines.get(*next), Some(b' ' | b'\t')));
        let field;
        (field, lines) = lines.split_at(end.unwrap_or(lines.len()));
        Some(field).filter(|field| !field.is_empty())
    })
}

fn secret_ranges(name: &[u8], value: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is = |text: Option<&[u8]>, word: &str| {
        text.is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    };
    let is_named = |word: &&str| is(Some(name), word);
    let ends_with = |word: &&str| is(name.get(name.len().saturating_sub(word.len())..), word);
    let ranges = if URL_NAMES.iter().any(is_named) {
        secrets_of_url(value)
    } else if SECRET_NAMES.iter().any(is_named) || SECRET_ENDINGS.iter().any(ends_with) {
        let scheme = SCHEMES.iter().find(|scheme| is(value.get(..scheme.len()), scheme));
        [scheme.map_or(0, |scheme| scheme.len())..value.len(), 0..0]
    } else {
        [0..0, 0..0]
    };
    ranges.into_iter().filter(|range| !range.is_empty())
}

/// The credentials, and all that follows the host.
fn secrets_of_url(url: &[u8]) -> [Range<usize>; 2] {
    let start = memchr::memmem::find(url, b"://").map_or(0, |at| at + 3);
    let authority = url[start..].split(|byte| b"/?#".contains(byte)).next().unwrap_or_default();
    let credentials = memchr::memrchr(b'@', authority).unwrap_or(0);
    [start..start + credentials, start + authority.len() + 1..url.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_echo_of_the_url_is_masked_however_it_is_escaped() {
        let url = "https://erp.example/in/T0PS3CRET?v=2&jwt=a%2Bb.cdefgh".parse().unwrap();
        for (text, expected) in [
            ("Cannot POST /in/T0PS3CRET?v=2&jwt=a%2Bb.cdefgh", "Cannot POST ********?********"),
            (r#"{"path":"\/in\/T0PS3CRET"}"#, r#"{"path":"\/in\/********"}"#),
            ("2 in stock, bad token a+b.cdefgh", "2 in stock, bad token ********"),
        ] {
            assert_eq!(String::from_utf8(echoes_of(&url, text.as_bytes())).unwrap(), expected);
        }
    }

    #[test]
    fn secrets_go_and_all_else_stays_as_it_came() {
        for (lines, expected) in [
            ("as2-TO:  a \r\nB: c;\r\n\td\r\nE:\r\n", "as2-TO:  a \r\nB: c;\r\n\td\r\nE:\r\n"),
            ("AUTHORIZATION: basic YTpi\r\nA: b\r\n", "AUTHORIZATION: basic ********\r\nA: b\r\n"),
            ("Authorization:\n Digest a,\n b\nA: b\n", "Authorization:\n ********\nA: b\n"),
            ("Cookie:a=b\r\nX-API-Key: c\r\n", "Cookie:********\r\nX-API-Key: ********\r\n"),
            ("Authorization: \r\nno colon\r\n", "Authorization: \r\nno colon\r\n"),
            (
                "Receipt-Delivery-Option: http://me:p@ss@host/a@b\r\n",
                "Receipt-Delivery-Option: http://********@host/********\r\n",
            ),
        ] {
            assert_eq!(String::from_utf8(credentials(lines.as_bytes())).unwrap(), expected);
        }
    }
}
