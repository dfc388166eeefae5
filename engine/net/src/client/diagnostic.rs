//! One request on a connection of its own, with a record of how far it got.

use http::StatusCode;

use super::connect;
use super::error::Fault;
use super::exchange;
use super::message::Request;
use super::progress::Progress;

pub struct Diagnostic {
    pub progress: Progress,
    pub answer: Result<StatusCode, Fault>,
}

/// Connects and asks as [`Client::send`](super::Client::send) does, and reads only the answer's head.
pub async fn diagnose(request: &Request<'_>) -> Diagnostic {
    let mut progress = Progress::default();
    let answer = match connect::open(request, &mut progress).await {
        Ok(mut wire) => exchange::status(&mut wire, request).await,
        Err(fault) => Err(fault),
    };
    Diagnostic { progress, answer }
}
