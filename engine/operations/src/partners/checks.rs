//! How far a test message got, step by step.

use consign_answers::{Check, TestResult, TestStep};
use consign_config::{Partner, Receipt};
use consign_connector_as2::TEST_TIMEOUT;
use consign_model::{Delivery, DeliveryState};

fn failed_step(delivery: &Delivery, code: &str) -> TestStep {
    let Some(request) = delivery.requests().last() else { return TestStep::Packing };
    match code.split('_').next() {
        _ if request.receipt.is_some() => TestStep::Receipt,
        Some("receipt") => TestStep::Receipt,
        Some("http" | "answer" | "send") => TestStep::Http,
        Some("tls") => TestStep::Tls,
        _ => TestStep::Connection,
    }
}

/// What the partner's receipt says, such as `processed/error: decryption-failed`.
fn disposition(delivery: &Delivery) -> String {
    let request = delivery.requests().last();
    request.and_then(|it| it.details.get("receipt_disposition")).unwrap_or_default().to_lowercase()
}

/// A server that finds no partnership has no key to sign its refusal with. Not all name the cause.
fn is_unknown_to_partner(delivery: &Delivery) -> bool {
    let is_unsigned = delivery.last_error.as_ref().is_some_and(|it| it.code == "receipt_unsigned");
    let disposition = disposition(delivery);
    disposition.contains("unknown-trading")
        || is_unsigned && disposition.contains("authentication-failed")
}

pub(crate) fn test_remedy(our_id: &str, partner: &Partner, delivery: &Delivery) -> Option<String> {
    let error = delivery.last_error.as_ref()?;
    let disposition = disposition(delivery);
    Some(if is_unknown_to_partner(delivery) {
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
    } else if error.code == "answer_timeout" {
        format!(
            "their server took the connection and did not answer; check the URL's port and path \
             with them. A test waits for {} seconds at most",
            TEST_TIMEOUT.as_secs()
        )
    } else {
        return None;
    })
}

pub(crate) fn test_checks(partner: &Partner, delivery: &Delivery) -> Vec<Check> {
    use {TestResult::*, TestStep as Step};
    let (stop, result_there) = match (delivery.state, &delivery.last_error) {
        (DeliveryState::Delivered, _) => (Step::Receipt, Passed),
        (_, Some(error)) => (failed_step(delivery, &error.code), Failed),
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
        Step::Signature if is_verified == Some(false) && is_unknown_to_partner(delivery) => NotUsed,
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
