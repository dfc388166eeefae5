//! Claims that wait: what wakes them, and what ends them.

use std::io::Write;
use std::net::TcpStream;

use super::*;
use crate::harness::eventually;

fn wait_for_claims(hub: &Hub, count: usize) {
    let line = format!("consign_mailbox_waiting_claims {count}.0\n");
    eventually(&line, || metrics(hub).contains(&line).then_some(()));
}

#[test]
fn a_wait_ends_with_a_delivery_a_stop_its_time_or_its_client() {
    let hub = Hub::start(&mailbox(""));
    hub.keep_to_first_node();
    let wait = || hub.api("POST", "/mailboxes/erp/claim?wait=2m&limit=1", b"");
    assert_eq!(claim(&hub, "wait=50ms"), [Value::Null; 0]);

    let mut leaving = TcpStream::connect(("127.0.0.1", hub.api_port)).unwrap();
    let head = "POST /api/v1/mailboxes/erp/claim?wait=2m HTTP/1.1\r\nHost: hub\r\n";
    write!(leaving, "{head}Authorization: Bearer {TOKEN}\r\n\r\n").unwrap();
    wait_for_claims(&hub, 1);
    drop(leaving);
    wait_for_claims(&hub, 0);

    let mut statuses = std::thread::scope(|scope| {
        let claims = [(); 3].map(|()| scope.spawn(wait));
        wait_for_claims(&hub, 3);
        (0..2).for_each(|_| _ = hub.send("", b"an order"));
        wait_for_claims(&hub, 1);
        hub.act("/services/erp/stop");
        claims.map(|claim| claim.join().unwrap()).map(|it| (it.status, it.text().contains("lease")))
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [(200, true), (200, true), (503, false)]);
    assert!(wait().text().contains("mailbox erp is stopped"));
}

#[test]
fn a_wait_does_not_hold_up_a_hub_that_stops() {
    let mut hub = Hub::start(&mailbox(""));
    hub.keep_to_first_node();
    let (url, bearer) = (hub.url("/api/v1/mailboxes/erp/claim?wait=2m"), format!("Bearer {TOKEN}"));
    let claim =
        std::thread::spawn(move || request("POST", &url, &[("Authorization", &bearer)], b""));
    wait_for_claims(&hub, 1);
    assert!(hub.stop().success());
    assert!(claim.join().unwrap().text().contains("the hub is stopping"));
}
