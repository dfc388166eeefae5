//! Alerts by cause, and acting on one cause.

use serde_json::{Value, json};

use crate::harness::{Endpoint, Hub, Reply, eventually};

/// Every message fails at both targets, and at `erp` with the status that it holds.
fn failing_hub() -> Hub {
    let erp = Endpoint::start(|seen| Reply::Status(seen.text().parse().unwrap()));
    let crm = Endpoint::start(|_| Reply::Status(403));
    let hub = Hub::start(&format!(
        "[targets.erp]\ntype = \"http-poster\"\nurl = \"{}\"\n\
         [targets.crm]\ntype = \"http-poster\"\nurl = \"{}\"\n\
         [[routes]]\ntargets = [\"erp\", \"crm\"]",
        erp.url, crm.url
    ));
    for status in ["400", "400", "404"] {
        hub.send("", status.as_bytes());
    }
    eventually("six alerts", || (hub.items("/alerts").len() == 6).then_some(()));
    hub
}

fn group(hub: &Hub, text: &str) -> Option<Value> {
    let groups = hub.items("/alerts/groups");
    groups.into_iter().find(|group| group["text"].as_str().unwrap().contains(text))
}

#[test]
fn an_action_on_a_cause_touches_only_the_deliveries_that_it_counted() {
    let mut hub = failing_hub();
    let bad_request = group(&hub, "HTTP 400").unwrap();
    assert_eq!(bad_request["partners"], json!([{ "name": "acme", "count": 2 }]));
    let cause = bad_request["cause"].as_str().unwrap();

    hub.stop();
    hub.remove_catalog();
    hub.run();
    assert_eq!(hub.items(&format!("/messages?cause={cause}")).len(), 2);
    let counted = hub.act(&format!("/messages/discard?cause={cause}&dry_run=true")).json();
    assert_eq!(counted["statuses"], json!({ "error": 2 }));
    for expected in [2, 0] {
        assert_eq!(hub.act(&format!("/messages/discard?cause={cause}")).json()["count"], expected);
    }
    let counts =
        ["HTTP 400", "HTTP 404", "HTTP 403"].map(|it| Some(group(&hub, it)?["count"].clone()));
    assert_eq!(counts, [None, Some(json!(1)), Some(json!(3))]);
}

#[test]
fn acknowledging_in_bulk_spares_what_came_after_the_look() {
    let hub = failing_hub();
    let seen = group(&hub, "HTTP 403").unwrap();
    hub.send("", b"200");
    eventually("a further alert", || group(&hub, "HTTP 403").filter(|it| it["count"] == 4));
    let (cause, until) = (seen["cause"].as_str().unwrap(), seen["newest_at"].as_str().unwrap());
    for expected in [3, 0] {
        let answer = hub.act(&format!("/alerts/acknowledge?cause={cause}&raised_until={until}"));
        assert_eq!(answer.json()["count"], expected);
    }
    assert_eq!(hub.get("/alerts/groups")["unacknowledged"], 4);
    hub.api("POST", "/alerts/acknowledge", b"").expect(400);

    let run = |arguments: &[&str]| {
        String::from_utf8(hub.command(arguments).output().unwrap().stdout).unwrap()
    };
    assert_eq!(run(&["alerts", "acknowledge", "--target", "erp"]), "3 acknowledged\n");
    assert_eq!(run(&["alerts", "groups", "--unacknowledged"]).lines().count(), 2);
}
