//! What a failed request or a server's answer means for the attempt.

use std::io;

use consign_connector::AttemptError;
use consign_model::Fault;
use consign_net::client::{self, Response};

use crate::answer;

/// Fails unless the server took the request. `server` is its origin, and `place` is how the history
/// names it.
pub fn check_response(server: &str, place: &str, response: &Response) -> Result<(), AttemptError> {
    let status = response.status;
    if status.is_success() && !response.early {
        return Ok(());
    }
    let text = format!("{place} answered {}", answer::describe(response));
    let fault = |text| Fault::new(format!("http_{}", status.as_u16()), text).about(server);
    let error = if status.is_success() {
        AttemptError::temporary(fault(format!("{text}, but did not read the whole request")))
    } else if answer::is_temporary(status) {
        AttemptError::retry_after(fault(text), answer::retry_after(response))
    } else {
        AttemptError::permanent(fault(text))
    };
    let is_unclear = match status.as_u16() {
        // The server says that it has taken something, or points to the result.
        200..=299 | 303 => true,
        503 => false,
        // A gateway's time-out or a server's crash can come after the message was stored.
        500..=599 => !response.early,
        _ => false,
    };
    Err(error.may_have_arrived(is_unclear || response.repeated))
}

pub(crate) fn request_failed(server: &str, error: &client::Error) -> AttemptError {
    use client::Fault::*;
    let code = match &error.fault {
        Request(_) => "request_invalid",
        Content(cause) if cause.kind() == io::ErrorKind::InvalidData => "storage_damaged",
        Content(_) => "storage_failed",
        Resolve(_) => "name_not_resolved",
        Connect(_) => "connect_failed",
        ConnectTimeout(_) | HandshakeTimeout(_) => "connect_timeout",
        Tunnel(_) => "proxy_refused",
        WrongHost(_) => "tls_wrong_host",
        Untrusted(_) | Expired | NotYetValid | WeakKey => "tls_untrusted",
        Handshake(_) | NotTls(_) | ClientCertificate(_) => "tls_handshake_failed",
        Closed(_) => "answer_missing",
        Timeout(_) => "answer_timeout",
        SlowReader(_) => "send_timeout",
        NotHttp(_) => "answer_not_http",
    };
    let fault = Fault::new(code, error).about(server);
    let ended = match code {
        "request_invalid" | "storage_damaged" => AttemptError::permanent(fault),
        _ => AttemptError::temporary(fault),
    };
    ended.own_fault(matches!(error.fault, Content(_))).may_have_arrived(error.may_have_arrived)
}
