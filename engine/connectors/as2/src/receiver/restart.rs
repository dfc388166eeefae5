//! Senders that try AS2 Restart (draft-harding-as2-restart), although we do not announce it.
//!
//! Such a sender asks by HEAD how many bytes we hold, and posts the rest with a `Content-Range`.

use consign_as2::Headers;
use consign_net::StatusCode;

use super::refusal::Refusal;

/// Refuses a body that is only a piece of its message. Unsigned, it would pass for the document.
pub(super) fn refuse_a_piece(headers: &Headers) -> Result<(), Refusal> {
    if headers.get("Content-Range").is_some_and(is_piece) {
        let cause = "the request has only a piece of the message, by its Content-Range; transfers \
                     are not resumed here, so send the whole message";
        return Err(Refusal::open(StatusCode::RANGE_NOT_SATISFIABLE, cause));
    }
    Ok(())
}

/// `range` is like `bytes 25-99/100`.
fn is_piece(range: &str) -> bool {
    let numbers = range.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let numbers: Vec<u64> = numbers.take(3).map(|it| it.parse().unwrap_or(u64::MAX)).collect();
    match numbers[..] {
        [first, last, total] => first > 0 || last.saturating_add(1) < total,
        [first, _] => first > 0,
        // `bytes */100` carries none of them.
        [total] => total > 0,
        _ => false,
    }
}
