//! Why TLS failed, sorted by what a person can do about it.

use openssl::ssl::{self, SslRef};
use openssl::x509::X509VerifyResult;

/// OpenSSL reports an alert from the peer as a reason with this number plus the alert's own.
const ALERT_REASON_OFFSET: i32 = 1000;
/// From RFC 8446, section 6: `bad_certificate` to `certificate_unknown`, `unknown_ca` and
/// `certificate_required`.
const CERTIFICATE_ALERTS: [i32; 7] = [42, 43, 44, 45, 46, 48, 116];
/// TLS 1.2 has no `certificate_required`, and sends this for a missing certificate too.
const HANDSHAKE_FAILURE_ALERT: i32 = 40;
/// What OpenSSL makes of bytes that are no TLS record.
const NOT_TLS_REASONS: [&str; 4] =
    ["wrong version number", "packet length too long", "record layer failure", "bad record type"];

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum TlsFailure {
    /// We refuse the peer's certificate.
    #[error("{0}")]
    TheirCertificate(X509VerifyResult),
    /// The peer refuses our certificate, or misses one.
    #[error("{0}")]
    OurCertificate(String),
    #[error("{0}")]
    NotTls(String),
    #[error("{0}")]
    Other(String),
}

impl TlsFailure {
    pub fn of_handshake(error: &ssl::Error, session: &SslRef) -> Self {
        let reason = reason(error);
        if session.verify_result() != X509VerifyResult::OK {
            Self::TheirCertificate(session.verify_result())
        } else if is_alert(error, &CERTIFICATE_ALERTS) {
            Self::OurCertificate(reason)
        } else if NOT_TLS_REASONS.contains(&reason.as_str()) {
            Self::NotTls(reason)
        } else {
            Self::Other(reason)
        }
    }
}

/// For an error after the first handshake. A server starts another only to ask for a certificate.
pub(crate) fn is_about_our_certificate(error: &ssl::Error) -> bool {
    is_alert(error, &CERTIFICATE_ALERTS) || is_alert(error, &[HANDSHAKE_FAILURE_ALERT])
}

fn is_alert(error: &ssl::Error, alerts: &[i32]) -> bool {
    let mut errors = error.ssl_error().into_iter().flat_map(|stack| stack.errors());
    errors.any(|it| alerts.contains(&(it.reason_code() - ALERT_REASON_OFFSET)))
}

/// OpenSSL's reason, without its codes and source lines.
pub(crate) fn reason(error: &ssl::Error) -> String {
    let stated = error.ssl_error().and_then(|stack| stack.errors().first()?.reason());
    match (stated, error.io_error()) {
        (Some(reason), _) => reason.to_owned(),
        (None, Some(error)) => error.to_string(),
        (None, None) => "the connection was closed".to_owned(),
    }
}
