//! What a person does about an overdue or rejecting acknowledgement.

use serde_json::json;

use super::*;
use crate::harness::history;

fn open_alerts(hub: &Hub) -> BTreeSet<String> {
    listed(hub, "/alerts?state=open", "message_id")
}

#[test]
fn alerts_are_closed_one_by_one_and_in_bulk_and_the_message_stays_as_it_is() {
    let (mut hub, _) = start(&expecting("1ms"));
    let [phoned, second, third, bad] = [1, 2, 3, 4].map(|number| deliver(&hub, &invoice(number)));
    answer(&hub, &answers(&rejection(4)));
    [&phoned, &second, &third].iter().for_each(|id| _ = wait_for_ack(&hub, id, "overdue"));

    let path = format!("/messages/{phoned}/close-ack?reason=confirmed%20by%20phone");
    let closed = hub.act(&path).json();
    assert_eq!([&closed["status"], &closed["ack"]], ["delivered", "overdue"]);
    let lines = closed["history"].as_array().unwrap();
    let line = lines.iter().find(|line| line["code"] == "ack_closed").unwrap();
    assert!(line["user"].is_string() && line["user"] == closed["ack_closed_by"], "{closed}");
    assert!(history(&closed).contains("confirmed by phone"));
    assert_eq!(hub.api("POST", &path, b"").status, 409);

    let group = hub.items("/alerts/groups?kind=ack_overdue").remove(0);
    assert_eq!(group["partners"], json!([{"name": "acme", "count": 2}]));
    assert_eq!(group["remedies"][0]["action"], "close_ack");
    let job = hub.act(&format!("/messages/close-ack?cause={}", text(&group["cause"]))).json();
    assert_eq!(job["count"], 2);
    hub.crash_and_restart();
    assert_eq!(open_alerts(&hub), [bad.clone()].into());
    let output = hub.command(&["messages", "close-ack", "--ack", "rejected"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(open_alerts(&hub), [].into());
    assert_eq!(listed(&hub, "/messages?ack=overdue,rejected&status=delivered", "id").len(), 4);

    // What the partner says later still counts.
    answer(&hub, &answers(&[acceptance(1), rejection(2)].join("SE*4*1~")));
    assert_eq!(hub.message(&phoned)["ack"], "accepted");
    assert_eq!(open_alerts(&hub), [second].into());
}

#[test]
fn a_redelivery_and_a_corrected_copy_each_wait_anew() {
    let (hub, partner) = start(&expecting("1h"));
    let [again, wrong, good] = [1, 2, 3].map(|number| deliver(&hub, &invoice(number)));
    let first = answers(&[rejection(1), rejection(2), acceptance(3)].join("SE*4*1~"));
    answer(&hub, &first);

    for id in [&again, &good] {
        hub.act(&format!("/deliveries/{id}-0/redeliver"));
    }
    assert_eq!(wait_for_ack(&hub, &again, "pending")["ack_faults"], json!([]));
    assert_eq!(hub.wait_for(&good, "delivered")["ack"], "accepted");

    let replace = |query| {
        hub.api("POST", &format!("/messages/{wrong}/replace{query}"), invoice(4).as_bytes())
    };
    assert_eq!(replace("").status, 409);
    let copy = text(&replace("?confirm=true").expect(201)["id"]);
    wait_for_ack(&hub, &copy, "pending");
    assert_eq!(partner.seen().last().unwrap().text(), invoice(4));
    let original = hub.message(&wrong);
    assert_eq!([&original["status"], &original["ack"]], ["delivered", "rejected"]);
    assert_eq!(open_alerts(&hub), [].into());

    answer(&hub, &first);
    assert_eq!(open_alerts(&hub), [again].into());
}

#[test]
fn a_wait_ends_without_an_alert_once_expect_ack_is_removed() {
    let (hub, partner) = start(&expecting("2s"));
    let id = deliver(&hub, &invoice(1));
    hub.reconfigure(&config(&partner, ""));
    let removed_by = consign_model::Time::now().to_string();
    let message = eventually("the wait to end", || {
        Some(hub.message(&id)).filter(|it| it["ack"] != "pending")
    });
    // On a slow machine the time may have run out first.
    if message["ack"] != "overdue" || text(&message["ack_due_at"]) > removed_by {
        assert_eq!(codes(&message), ["ack_awaited", "ack_waived"]);
        assert_eq!(json!([message["ack"], hub.alerts_of(&id)]), json!([null, []]));
    }
}

#[test]
fn retention_leaves_what_waits_or_has_an_open_alert() {
    let settings = "[settings]\nretention = \"1s\"\nmin_free_space = \"8MiB\"";
    let (hub, _) = start(&format!("{}\n{settings}", expecting("1h")));
    let is_gone = |id: &str| hub.api("GET", &format!("/messages/{id}"), b"").status == 404;
    let [waiting, bad, good] = [1, 2, 3].map(|number| deliver(&hub, &invoice(number)));
    let answer = post_answer(&hub, &answers(&[rejection(2), acceptance(3)].join("SE*4*1~")));
    eventually("retention", || (is_gone(&good) && is_gone(&answer)).then_some(()));
    assert_eq!(hub.message(&bad)["ack_faults"], json!([fault(2)]));
    assert_eq!(listed(&hub, "/messages?ack=pending", "id"), [waiting.clone()].into());

    hub.act(&format!("/messages/{bad}/close-ack"));
    post_answer(&hub, &answers(&acceptance(1)));
    eventually("retention", || (is_gone(&bad) && is_gone(&waiting)).then_some(()));
}
