//! Resends while an asynchronous receipt is overdue.

use consign_core::{ResendPolicy, Selector};

use super::*;

const AFTER: Duration = Duration::from_hours(2);

fn resending() -> Hub {
    Hub::new(|config| config.resend = Some(ResendPolicy { after: AFTER, times: 2 }))
}

#[test]
fn a_request_goes_again_so_many_times_and_the_timeout_counts_from_the_last() {
    let hub = resending();
    let id = hub.send_awaiting();
    for _ in 0..2 {
        let delivery = hub.delivery(id, 0);
        assert_eq!(delivery.resend_at(), Some(hub.now() + AFTER));
        assert_eq!(delivery.receipt_due_at(), Some(hub.now() + DAY));
        hub.restart_after(AFTER - MILLISECOND);
        assert!(hub.attempts().is_empty());
        hub.run(MILLISECOND);
        let attempt = hub.attempt();
        assert_eq!(attempt.delivery.request_to_repeat().unwrap().message_id, "<1>");
        hub.finish(&attempt, Ending::AwaitingReceipt);
    }
    assert_eq!(hub.delivery(id, 0).resend_at(), None);
    assert_eq!(hub.serve(DAY - MILLISECOND, |_| Ending::AwaitingReceipt), []);
    assert_eq!(hub.status(id), Status::AwaitingReceipt);
    hub.run(MILLISECOND);
    assert_eq!(hub.error(id, 0), "no receipt within 24h");
}

#[test]
fn resends_that_fail_leave_the_first_timeout_in_force() {
    for ending in [PERMANENT, TRANSIENT] {
        let hub = resending();
        let id = hub.send_awaiting();
        hub.serve(DAY - MILLISECOND, |_| ending);
        assert_eq!(hub.said(id, "the resend failed").len(), 2, "{ending:?}");
        assert_eq!((hub.status(id), hub.alerts(id)), (Status::AwaitingReceipt, vec![]));
        hub.run(MILLISECOND);
        assert_eq!(hub.error(id, 0), "no receipt within 24h");
    }
}

#[test]
fn a_hub_that_was_down_past_the_timeout_resends_before_it_gives_up() {
    let hub = resending();
    let id = hub.send_awaiting();
    hub.restart_after(2 * DAY);
    hub.finish(&hub.attempt(), Ending::AwaitingReceipt);
    assert_eq!(hub.status(id), Status::AwaitingReceipt);
}

#[test]
fn a_resend_that_the_profile_no_longer_asks_for_is_not_made() {
    let hub = resending();
    let id = hub.send_awaiting();
    hub.configure(|config| config.resend = None);
    assert_eq!(hub.serve(DAY - MILLISECOND, |_| Ending::AwaitingReceipt), []);
    assert_eq!(hub.status(id), Status::AwaitingReceipt);
    hub.run(MILLISECOND);
    assert_eq!(hub.status(id), Status::Error);
}

#[test]
fn a_resend_passes_the_cap_on_awaited_receipts_and_keeps_its_place_in_line() {
    for is_sequential in [false, true] {
        let hub = resending();
        hub.configure(|config| {
            config.target("as2").awaiting_max = Some(1);
            config.target("as2").is_sequential = is_sequential;
        });
        let (first, second) = (hub.send_awaiting(), hub.send("as2"));
        let served = hub.serve(2 * AFTER, |_| Ending::AwaitingReceipt);
        assert_eq!(served, [(hub.now() - AFTER, first), (hub.now(), first)]);
        hub.receipt(first, "<1>", ReceiptVerdict::Confirmed).unwrap();
        assert_eq!(hub.deliver_all(), [second]);
    }
}

#[test]
fn a_refusal_of_the_resend_does_not_hide_that_the_first_copy_may_have_arrived() {
    let hub = resending();
    let id = hub.send_awaiting();
    hub.serve(AFTER, |_| Ending::AwaitingReceipt);
    hub.receipt(id, "<1>", ReceiptVerdict::Rejected).unwrap();
    let redelivery = hub.act(id, Action::Redeliver(Selector::All));
    assert!(matches!(redelivery, Err(Rejection::NeedsConfirmation(_))), "{redelivery:?}");
    hub.receipt(id, "<1>", ReceiptVerdict::Confirmed).unwrap();
    assert_eq!(hub.status(id), Status::Delivered);
}
