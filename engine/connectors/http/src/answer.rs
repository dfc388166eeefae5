//! What an HTTP server's answer means for a delivery, and how the history tells it.

use std::time::Duration;

use consign_as2::{ContentCoding, Headers};
use consign_net::StatusCode;
use consign_net::client::Response;
use jiff::Timestamp;
use url::Url;

use crate::mask;

const EXCERPT_CHARS_MAX: usize = 200;
/// Every content type that a receipt can have holds one of these.
const RECEIPT_TYPE_WORDS: [&str; 3] = ["multipart/", "message/", "pkcs7"];
/// A server's slip must not park a delivery for years.
const RETRY_AFTER_MAX: Duration = Duration::from_secs(24 * 60 * 60);

pub fn is_temporary(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 425 | 429 | 500..=599)
}

/// Inflates the body. Error pages tend to quote the request's URL, so that is masked in anything
/// but a receipt, whose bytes are evidence.
pub fn make_readable(response: &mut Response, url: &Url, bytes_max: usize) {
    if response.body.is_empty() {
        return;
    }
    let headers = Headers::parse(response.head.header_lines());
    let decoded = ContentCoding::of(&headers)
        .and_then(|coding| coding.map(|it| it.decode(&response.body, bytes_max)).transpose());
    match decoded {
        Ok(None) => {}
        Ok(Some(decoded)) => response.body = decoded.into(),
        Err(error) => response.body = format!("({error})").into(),
    }
    let content_type = headers.content_type();
    if !RECEIPT_TYPE_WORDS.iter().any(|word| content_type.value().contains(word)) {
        response.body = mask::echoes_of(url, &response.body).into();
    }
}

pub fn retry_after(response: &Response) -> Option<Duration> {
    parse_retry_after(
        Headers::parse(response.head.header_lines()).get("Retry-After")?,
        Timestamp::now(),
    )
}

fn parse_retry_after(value: &str, now: Timestamp) -> Option<Duration> {
    let wait = match value.trim().parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => {
            let date = jiff::fmt::rfc2822::parse(value.trim()).ok()?;
            date.timestamp().duration_since(now).try_into().ok()?
        }
    };
    Some(wait.min(RETRY_AFTER_MAX))
}

/// The status, the start of the body, and what to change if the status tells.
pub fn describe(response: &Response) -> String {
    let mut text = format!("HTTP {}", response.status.as_u16());
    if let Some(reason) = response.status.canonical_reason() {
        text = format!("{text} {reason}");
    }
    let excerpt = excerpt(&response.body);
    if !excerpt.is_empty() {
        text = format!("{text}: \"{excerpt}\"");
    }
    let remedy = match response.status.as_u16() {
        300..=399 => {
            // The new address tends to repeat the old one's path, so only its host is shown.
            let headers = Headers::parse(response.head.header_lines());
            let location = headers.get("Location");
            let host = location.and_then(|it| Url::parse(it).ok()).filter(Url::has_host);
            let at = host.map(|it| format!(" at {}", it.origin().ascii_serialization()));
            let at = self::excerpt(at.unwrap_or_default().as_bytes());
            let remedy =
                format!("redirects are not followed, so set `url` to the new address {at}");
            return format!("{text}; {}", remedy.trim_end());
        }
        401 | 403 => "check `auth`, and that the server lets us in",
        404 | 405 | 410 => "check `url`",
        407 => "check the credentials in `proxy`",
        413 => "the server must raise its size limit",
        _ => return text,
    };
    format!("{text}; {remedy}")
}

/// The start of a stranger's text, on one line.
pub fn excerpt(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(8 * EXCERPT_CHARS_MAX)]);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if let Some((cut, _)) = line.char_indices().nth(EXCERPT_CHARS_MAX) {
        line.replace_range(cut.., "…");
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-03-14T12:00:00Z".parse().unwrap();
        for (value, seconds) in [
            (" 120", Some(120)),
            ("Sat, 14 Mar 2026 12:01:30 GMT", Some(90)),
            ("Sat, 14 Mar 2026 11:00:00 GMT", None),
            ("99999999999", Some(86_400)),
            ("-1", None),
            ("soon", None),
        ] {
            assert_eq!(parse_retry_after(value, now), seconds.map(Duration::from_secs), "{value}");
        }
    }

    #[test]
    fn an_excerpt_is_one_short_line() {
        assert_eq!(excerpt(b" a\r\n\x1b[0m\tb\xff "), "a [0m b\u{fffd}");
        assert_eq!(excerpt("ü".repeat(900).as_bytes()), "ü".repeat(200) + "…");
    }
}
