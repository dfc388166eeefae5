//! Posts an asynchronous receipt that we owe.

use consign_config::Partner;
use consign_connector::{Attempt, AttemptError, AttemptReport};
use consign_connector_http::{
    Destination, HttpClient, OutgoingRequest, answer, body_of, check_response,
};
use consign_model::{Content, Fault};
use consign_net::Method;
use url::Url;

use crate::receipt;

/// The name, among a message's details, of where its receipt goes.
pub const URL: &str = "receipt_url";
const ANSWER_BYTES_MAX: usize = 64 << 10;

pub async fn post(attempt: &Attempt) -> Result<AttemptReport, AttemptError> {
    let stored = attempt.read_whole(attempt.facts.receipt.iter().cloned().collect()).await?;
    let (lines, body) = receipt::split(&stored);
    // The partner is known by its AS2 ID, since it may have been renamed.
    let head = consign_as2::Request::new(consign_as2::Headers::parse(lines)).ok();
    let partner = head.and_then(|head| attempt.config.partner_by_as2_id(&head.to));
    let name = attempt.delivery.queue.recipient();
    let gone = || {
        AttemptError::permanent(
            Fault::incomplete("partner_unknown", format!("partner {name} is no longer configured"))
                .about(name),
        )
    };
    let partner = partner.ok_or_else(gone)?;
    let asked = attempt.facts.details.get(URL).unwrap_or_default();
    // The profile may have changed since the message was taken.
    let not_allowed = |text| AttemptError::permanent(Fault::new("receipt_url_refused", text));
    let url = allowed_url(partner, asked).map_err(not_allowed)?;

    let mut headers = consign_net::Headers::from_lines(lines);
    let may_log_in = partner.allows_login_at(&url);
    for (name, value) in partner.extra_headers().filter(|_| may_log_in) {
        headers.add(name, value.expose());
    }
    let outgoing = OutgoingRequest {
        method: Method::POST,
        headers,
        length: body.len() as u64,
        body: &|| body_of(attempt, &[Content::InMemory(body.to_vec())]),
        response_size_max: ANSWER_BYTES_MAX,
    };
    let destination = Destination::to_partner(partner, &url);
    let response = HttpClient::of(&attempt.shard).send(attempt, destination, outgoing).await?;
    let server = destination.shown();
    let is_login_withheld = !may_log_in && partner.extra_headers().next().is_some();
    let place = match response.status.is_client_error() && is_login_withheld {
        true => format!("{server} ({})", why_no_login(partner, &url)),
        false => server.clone(),
    };
    check_response(&server, &place, &response)?;
    let text = format!("{server} answered {}", answer::describe(&response));
    Ok(AttemptReport::delivered(text))
}

fn why_no_login(partner: &Partner, url: &Url) -> String {
    if partner.is_step_down_from_https(url) {
        return "which gets no `auth` or `headers` without TLS; ask the partner for an HTTPS address"
            .to_owned();
    }
    format!(
        "which gets no `auth` or `headers` until \"{}:{}\" is in `receipt_hosts`",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default()
    )
}

/// No header is signed, so anyone can name any address. The error is for the history.
pub fn allowed_url(partner: &Partner, asked: &str) -> Result<Url, String> {
    let url = Url::parse(asked.trim_matches(['<', '>', '"', ' '])).ok();
    let mut url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(
        "the asynchronous receipt is asked for at an address that is not an HTTP or HTTPS URL; \
         ask the partner to correct Receipt-Delivery-Option",
    )?;
    // The URL is stored and shown, so it keeps no credentials.
    let _ = (url.set_username(""), url.set_password(None));
    if partner.allows_receipt_url(&url) {
        return Ok(url);
    }
    Err(format!(
        "the asynchronous receipt is asked for at {}, which the profile does not allow; if that is \
         the partner's, add \"{}\" to `receipt_hosts` of partner {}",
        url.origin().ascii_serialization(),
        url.host_str().unwrap_or_default(),
        partner.name
    ))
}
