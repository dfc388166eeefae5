//! How far a test message got, step by step. The words of the attempt's error are all that tells
//! one step's failure from another's.

use consign_config::{Partner, Receipt};
use consign_connectors::TEST_TIMEOUT;
use consign_log::{Delivery, DeliveryState};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum TestStep {
    /// We could sign and encrypt it.
    Packing,
    Connection,
    Tls,
    /// Their server took the request.
    Http,
    /// The signature of their receipt.
    Signature,
    /// Their receipt is positive, and its MIC matches.
    Receipt,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum TestResult {
    Passed,
    Failed,
    /// The partner's profile has no such step, or a partner that does not know us could not sign.
    NotUsed,
    /// An earlier step failed.
    NotReached,
    /// Not known yet.
    Waiting,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Check {
    step: TestStep,
    result: TestResult,
}

/// The words that come first decide, since later ones can be the partner's own.
fn failed_step(delivery: &Delivery, error: &str) -> TestStep {
    const SIGNS: [(&str, TestStep); 7] = [
        (" answered HTTP ", TestStep::Http),
        ("its TLS certificate is", TestStep::Tls),
        ("the TLS handshake failed", TestStep::Tls),
        ("HTTPS: cannot make the request", TestStep::Tls),
        ("the connection ended without an answer", TestStep::Http),
        ("no answer within", TestStep::Http),
        ("the answer is not HTTP", TestStep::Http),
    ];
    let Some(request) = delivery.requests().last() else { return TestStep::Packing };
    let first = SIGNS
        .iter()
        .filter_map(|(words, step)| Some((error.find(words)?, *step)))
        .min_by_key(|(at, _)| *at);
    match first {
        _ if request.receipt.is_some() || error.starts_with("no receipt within") => {
            TestStep::Receipt
        }
        Some((at, _)) if error[at..].starts_with(" answered HTTP 2") => TestStep::Receipt,
        Some((_, step)) => step,
        None => TestStep::Connection,
    }
}

/// What the partner's receipt says, such as `processed/error: decryption-failed`.
fn disposition(delivery: &Delivery) -> String {
    let request = delivery.requests().last();
    request.and_then(|it| it.details.get("receipt_disposition")).unwrap_or_default().to_lowercase()
}

/// A server that finds no partnership has no key to sign its refusal with. Not all name the cause.
fn is_stranger(delivery: &Delivery) -> bool {
    let is_unsigned =
        delivery.last_error.as_ref().is_some_and(|it| it.text.contains("is unsigned"));
    let disposition = disposition(delivery);
    disposition.contains("unknown-trading")
        || is_unsigned && disposition.contains("authentication-failed")
}

pub(super) fn remedy(our_id: &str, partner: &Partner, delivery: &Delivery) -> Option<String> {
    let error = &delivery.last_error.as_ref()?.text;
    let disposition = disposition(delivery);
    Some(if is_stranger(delivery) {
        format!(
            "their server does not know the AS2 IDs {our_id} (ours) and {} (theirs) as a pair; \
             compare both with them, letter case included, and ask whether they have added us",
            partner.as2_id
        )
    } else if disposition.contains("decryption-failed") {
        "they cannot decrypt it; ask them for their current certificate".into()
    } else if disposition.contains("authentication-failed") || disposition.contains("integrity") {
        "they cannot verify our signature; send them our station's profile".into()
    } else if disposition.contains("insufficient-message-security") {
        "they require a signature or encryption that we do not send; agree on both with them".into()
    } else if error.contains("no answer within") {
        format!(
            "their server took the connection and did not answer; check the URL's port and path \
             with them. A test waits for {} seconds at most",
            TEST_TIMEOUT.as_secs()
        )
    } else {
        return None;
    })
}

pub(super) fn checks(partner: &Partner, delivery: &Delivery) -> Vec<Check> {
    use {TestResult::*, TestStep as Step};
    let (stop, result_there) = match (delivery.state, &delivery.last_error) {
        (DeliveryState::Delivered, _) => (Step::Receipt, Passed),
        (_, Some(error)) => (failed_step(delivery, &error.text), Failed),
        (DeliveryState::AwaitingReceipt, _) => (Step::Signature, Waiting),
        _ if delivery.requests().is_empty() => (Step::Packing, Waiting),
        _ => (Step::Connection, Waiting),
    };
    let request = delivery.requests().last().filter(|request| request.receipt.is_some());
    let is_verified = request.map(|request| request.details.get("receipt_signer").is_some());
    let result = |step| match step {
        Step::Tls if partner.url.as_ref().is_none_or(|url| url.scheme() != "https") => NotUsed,
        Step::Signature | Step::Receipt if partner.receipt == Receipt::None => NotUsed,
        Step::Signature if !partner.signed_receipt => NotUsed,
        Step::Signature if is_verified == Some(false) && is_stranger(delivery) => NotUsed,
        Step::Signature if is_verified == Some(false) => Failed,
        Step::Signature if is_verified.is_none() && matches!(result_there, Failed) => NotReached,
        _ if step < stop => Passed,
        _ if step > stop && matches!(result_there, Failed) => NotReached,
        _ => result_there,
    };
    let steps =
        [Step::Packing, Step::Connection, Step::Tls, Step::Http, Step::Signature, Step::Receipt];
    steps.map(|step| Check { step, result: result(step) }).into()
}
