//! Asynchronous receipts: on time, early, late, repeated, negative and forged.

use ReceiptVerdict::{Confirmed, Rejected, Untrusted};

use super::*;

fn stored(hub: &Hub, id: MessageId) -> Option<String> {
    let receipt = hub.delivery(id, 0).receipt().cloned()?;
    String::from_utf8(hub.read(id, &receipt)).ok()
}

#[test]
fn what_a_run_of_receipts_does() {
    for (findings, status, kept) in [
        (&[Confirmed][..], Status::Delivered, Some("Confirmed")),
        (&[Rejected], Status::Error, Some("Rejected")),
        (&[Untrusted], Status::AwaitingReceipt, None),
        (&[Untrusted, Confirmed], Status::Delivered, Some("Confirmed")),
        (&[Confirmed, Confirmed], Status::Delivered, Some("Confirmed")),
        (&[Confirmed, Rejected], Status::Delivered, Some("Confirmed")),
        (&[Confirmed, Untrusted], Status::Delivered, Some("Confirmed")),
        (&[Rejected, Confirmed], Status::Delivered, Some("Confirmed")),
    ] {
        let hub = Hub::new(|_| ());
        let id = hub.send_awaiting();
        let lines = hub.message(id).history.len();
        findings.iter().for_each(|&finding| hub.receipt(id, "<1>", finding).unwrap());
        hub.restart_after(MILLISECOND);
        assert_eq!((hub.status(id), stored(&hub, id).as_deref()), (status, kept), "{findings:?}");
        assert_eq!(hub.message(id).history.len(), lines + findings.len(), "{findings:?}");
        assert_eq!(hub.alerts(id).len(), usize::from(status == Status::Error), "{findings:?}");
    }
}

#[test]
fn no_receipt_within_a_day_fails_and_a_late_good_one_still_delivers() {
    let hub = Hub::new(|_| ());
    let id = hub.send_awaiting();
    hub.run(DAY - MILLISECOND);
    assert_eq!(hub.status(id), Status::AwaitingReceipt);
    hub.run(MILLISECOND);
    assert_eq!(hub.error(id, 0), "no receipt within 24h");
    assert_eq!(hub.alerts(id), [AlertKind::MessageFailed]);

    hub.run(DAY);
    hub.receipt(id, "<1>", Confirmed).unwrap();
    assert_eq!((hub.status(id), hub.alerts(id)), (Status::Delivered, vec![]));
    assert_eq!(hub.said(id, "no receipt within 24h"), [hub.now() - DAY]);
    assert_eq!(hub.said(id, "delivered: Confirmed"), [hub.now()]);
}

#[test]
fn a_receipt_that_overtakes_the_answer_counts_whatever_the_answer_is() {
    for (finding, status) in [(Confirmed, Status::Delivered), (Rejected, Status::Error)] {
        for answer in [Ending::AwaitingReceipt, TRANSIENT, PERMANENT] {
            let hub = Hub::new(|config| config.target("as2").concurrency = Some(1));
            let (id, attempt) = (hub.send("as2"), hub.attempt());
            hub.pack(&attempt, "<1>").unwrap();
            hub.receipt(id, "<1>", finding).unwrap();
            hub.finish(&attempt, answer);
            assert_eq!(hub.status(id), status, "{finding:?}, then {answer:?}");
            let next = hub.send("as2");
            assert_eq!(hub.deliver_all(), [next], "the credit was not returned");
        }
    }
}

#[test]
fn a_receipt_ends_the_retries_of_a_request_that_did_arrive() {
    let hub = Hub::new(|_| ());
    let (id, attempt) = (hub.send("as2"), hub.attempt());
    hub.pack(&attempt, "<1>").unwrap();
    hub.finish(&attempt, TRANSIENT);
    hub.receipt(id, "<1>", Confirmed).unwrap();
    assert_eq!(hub.serve(DAY, |_| TRANSIENT), []);
    assert_eq!(hub.status(id), Status::Delivered);
}

#[test]
fn a_receipt_for_a_request_never_sent_is_not_found() {
    let hub = Hub::new(|_| ());
    let id = hub.send_awaiting();
    for (id, request) in [(id, "<2>"), (hub.cluster.new_id(None), "<1>")] {
        assert!(matches!(hub.receipt(id, request, Confirmed), Err(Rejection::NotFound(_))));
    }
    assert_eq!(hub.status(id), Status::AwaitingReceipt);
}

#[test]
fn a_receipt_that_we_owe_is_retried_across_restarts_and_is_no_part_of_the_status() {
    let hub = Hub::new(|_| ());
    let id = hub.send_with("post", |submission| submission.owes_receipt_to = Some("acme".into()));
    let answer =
        |a: &ClaimedDelivery| if a.delivery.is_receipt() { TRANSIENT } else { Ending::Delivered };
    assert_eq!(hub.serve(Duration::ZERO, answer).len(), 2);
    assert_eq!(hub.status(id), Status::Delivered);
    hub.restart_after(DAY);
    assert!(hub.attempt().delivery.is_receipt());
}
