//! What the status of a GET says about a server that is there for POSTs, and about our login.

use consign_answers::DiagnosisResult::{Failed, NotUsed, Passed, Unproven, Warning};
use consign_config::Partner;
use consign_net::StatusCode;

use super::Finding;

fn words(status: StatusCode) -> String {
    let reason = status.canonical_reason().unwrap_or_default();
    format!("HTTP {} {reason}", status.as_u16()).trim_end().to_owned()
}

pub(super) fn http(partner: &Partner, status: StatusCode) -> Finding {
    let (result, meaning) = match status.as_u16() {
        301 | 307 | 308 => {
            (Failed, "; redirects are not followed, so set `url` to the new address")
        }
        300..=399 => (
            Warning,
            "; redirects are not followed, so if messages get one too, set `url` to the new address",
        ),
        404 | 410 => {
            (Warning, "; check the path in `url`, though some servers know theirs only for a POST")
        }
        502..=504 if partner.proxy.is_some() => {
            (Failed, "; the server is down, or the proxy cannot reach it; ask the partner")
        }
        502..=504 => (Failed, "; the server, or one behind it, is down; ask the partner"),
        400 | 405 | 411 | 415 | 501 => (Passed, ", as many AS2 servers do"),
        408 | 429 | 500.. => (Warning, "; a test message shows whether it takes a POST"),
        _ => (Passed, ""),
    };
    (result, format!("it answers a GET with {}{meaning}", words(status)))
}

pub(super) fn login(
    partner: &Partner,
    status: StatusCode,
    without_login: Option<StatusCode>,
) -> Finding {
    let answer = words(status);
    let sent = match (&partner.auth, partner.headers.iter().next()) {
        (Some(_), Some(_)) => "`auth` and `headers`",
        (Some(_), None) => "`auth`",
        (None, Some(_)) => "`headers`",
        (None, None) => return no_login(status),
    };
    match (status.as_u16(), without_login) {
        (401, _) => (Failed, format!("the server answers {answer}; check {sent} with the partner")),
        (403, _) => (
            Failed,
            format!(
                "the server answers {answer}; check {sent} with the partner, and that they let our \
                 address in. If they only forbid a GET, a test message will pass"
            ),
        ),
        (_, Some(other)) if matches!(other.as_u16(), 401 | 403) => (
            Passed,
            format!("the server lets us in with {sent}, and answers {} without", words(other)),
        ),
        (_, other) => {
            let seen = match other {
                Some(other) if other == status => format!("the same with and without {sent}"),
                Some(other) => format!("{answer} with {sent}, and {} without", words(other)),
                None => format!("{answer} with {sent}, and nothing without"),
            };
            let text = format!(
                "the server answers {seen}, which proves nothing: it may check the login only for \
                 a message. A test message will tell"
            );
            (Unproven, text)
        }
    }
}

fn no_login(status: StatusCode) -> Finding {
    let answer = words(status);
    match status.as_u16() {
        401 => (
            Failed,
            format!("the server answers {answer}; ask the partner for a login, and set `auth`"),
        ),
        403 => (
            Warning,
            format!(
                "the server answers {answer}; it may want `auth`, `headers` or `tls.certificate`, \
                 keep our address out, or only forbid a GET. A test message will tell"
            ),
        ),
        _ => (
            NotUsed,
            "the profile has no `auth` or `headers`, and the server asked for none".into(),
        ),
    }
}
