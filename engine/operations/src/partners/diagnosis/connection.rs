//! Puts into words how far a diagnostic request got: name, connection, TLS, answer and login.

use consign_answers::DiagnosisResult::{Failed, NotReached, NotUsed, Passed, Warning};
use consign_answers::DiagnosisStep::{self, Connection, Http, Login, Name, Tls};
use consign_cms::Certificate;
use consign_config::{Partner, expires_soon};
use consign_connector_as2::TEST_TIMEOUT;
use consign_connector_http::PartnerDiagnostic;
use consign_net::StatusCode;
use consign_net::client::{Diagnostic, Fault, Progress};
use jiff::Timestamp;
use url::Url;

use super::{Finding, answer};

const STEPS: [DiagnosisStep; 5] = [Name, Connection, Tls, Http, Login];

pub(super) fn without_url() -> Vec<(DiagnosisStep, Finding)> {
    let text = "the partner has no `url`, so we can only receive from them; set one to send";
    let finding = |step| match step {
        Name => (Warning, text.to_owned()),
        _ => (NotUsed, String::new()),
    };
    STEPS.map(|step| (step, finding(step))).into()
}

pub(super) fn judge(
    partner: &Partner,
    url: &Url,
    diagnostic: &PartnerDiagnostic,
    now: Timestamp,
) -> Vec<(DiagnosisStep, Finding)> {
    let progress = &diagnostic.with_login.progress;
    let failure = failure(partner, url, &diagnostic.with_login);
    let finding = |step, status: Option<StatusCode>| match (step, &failure, status) {
        (_, Some((failed, text)), _) if step == *failed => (Failed, text.clone()),
        (Tls, ..) if url.scheme() != "https" => without_tls(partner),
        (_, Some((failed, _)), _) if step > *failed => (NotReached, String::new()),
        (Name, ..) if !progress.addresses.is_empty() => name(partner, url, progress),
        (Connection, ..) if progress.connected_to.is_some() => connection(partner, progress),
        (Tls, ..) => tls(partner, progress, now),
        (Http, _, Some(status)) => answer::http(partner, status),
        (Login, _, Some(status)) => answer::login(partner, status, diagnostic.without_login),
        _ => (NotReached, String::new()),
    };
    let status = diagnostic.with_login.answer.as_ref().ok().copied();
    STEPS.map(|step| (step, finding(step, status))).into()
}

/// The step at which the request ended without an answer from the server, and why.
fn failure(
    partner: &Partner,
    url: &Url,
    diagnostic: &Diagnostic,
) -> Option<(DiagnosisStep, String)> {
    let Diagnostic { progress, answer } = diagnostic;
    let proxy = partner.proxy.as_ref();
    let fault = match answer {
        Ok(StatusCode::PROXY_AUTHENTICATION_REQUIRED) => {
            let text = "the proxy answers HTTP 407; check the credentials in `proxy`";
            return Some((Connection, text.to_owned()));
        }
        Ok(_) => return None,
        Err(fault) => fault,
    };
    let at_first_hop = |text: String| match proxy {
        Some(proxy) => format!("the proxy {proxy}: {text}"),
        None => text,
    };
    Some(match fault {
        Fault::Resolve(_) => (Name, at_first_hop(fault.to_string())),
        Fault::ConnectTimeout(limit) if progress.addresses.is_empty() => {
            let text =
                format!("the name was not looked up within {limit:?}; check this machine's DNS");
            (Name, at_first_hop(text))
        }
        Fault::Connect(_) | Fault::ConnectTimeout(_) | Fault::Tunnel(_) => {
            (Connection, at_first_hop(fault.to_string()))
        }
        Fault::Timeout(limit) if *limit < partner.timeout => {
            let text = format!(
                "the server took the request, and did not answer within the {} seconds that a \
                 diagnosis waits; check the URL's port and path with the partner",
                TEST_TIMEOUT.as_secs()
            );
            (Http, text)
        }
        Fault::ClientCertificate(_) => (Tls, fault.to_string()),
        _ if url.scheme() == "https" && progress.protocol.is_none() => (Tls, fault.to_string()),
        _ => (Http, fault.to_string()),
    })
}

fn name(partner: &Partner, url: &Url, progress: &Progress) -> Finding {
    let addresses: Vec<_> = progress.addresses.iter().map(|it| it.ip().to_string()).collect();
    let addresses = addresses.join(", ");
    let host = url.host_str().unwrap_or_default();
    match &partner.proxy {
        Some(proxy) => {
            (Passed, format!("the proxy {proxy} is at {addresses}, and looks up {host} itself"))
        }
        None if url.domain().is_none() => (NotUsed, "the URL has an address, not a name".into()),
        None => (Passed, format!("{host} is at {addresses}")),
    }
}

fn connection(partner: &Partner, progress: &Progress) -> Finding {
    let address = progress.connected_to.map(|it| it.to_string()).unwrap_or_default();
    let text = match partner.proxy {
        Some(_) if progress.has_tunnel => format!("the proxy at {address} has opened a tunnel"),
        Some(_) => format!("connected to the proxy at {address}"),
        None => format!("connected to {address}"),
    };
    (Passed, text)
}

fn without_tls(partner: &Partner) -> Finding {
    let text = match partner.extra_headers().next() {
        Some(_) => "the URL is http://, so `auth` and `headers` travel unencrypted",
        None => "the URL is http://",
    };
    (NotUsed, text.to_owned())
}

/// For a handshake that has succeeded.
fn tls(partner: &Partner, progress: &Progress, now: Timestamp) -> Finding {
    let (Some(protocol), Some(own)) = (&progress.protocol, progress.certificates.first()) else {
        return (NotReached, String::new());
    };
    let is_pinned = partner.tls.ca.contains(own);
    let trust = match partner.tls.ca.is_empty() {
        _ if is_pinned => "is pinned",
        true => "names the host, and chains to an authority of the system",
        false => "names the host, and chains to an authority in `tls.ca`",
    };
    let text = format!("{protocol}; its certificate {trust}");
    let own = Certificate::from_x509(own.clone()).ok();
    let Some(end) = own.map(|it| it.not_after()).filter(|end| expires_soon(*end, now)) else {
        return (Passed, text);
    };
    let day = end.strftime("%F");
    let concern = match is_pinned {
        true if end < now => format!("expired on {day}, which `allow_expired_certificates` allows"),
        true => format!("expires on {day}; its successor must be pinned too"),
        false => format!("expires on {day}; remind the partner to renew it"),
    };
    (Warning, format!("{text}, but {concern}"))
}
