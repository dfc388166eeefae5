//! The day's question: which of our invoices were rejected or never acknowledged?

use std::collections::BTreeMap;
use std::ops::Range;

use consign_model::Time;
use serde_json::json;

use super::*;

const ROUND: u32 = 250;
const WITHIN: &str = "3s";
/// The last so many have an hour.
const PATIENT: u32 = 50;

/// What becomes of each invoice.
fn fate(number: u32) -> &'static str {
    match number {
        _ if number % 20 == 3 => "rejected",
        _ if number % 10 != 7 => "accepted",
        _ if number > 1000 - PATIENT => "pending",
        _ => "overdue",
    }
}

#[derive(Default)]
struct Books {
    ids: BTreeMap<u32, String>,
    /// By message ID: a time at which its answer was stored.
    answered_by: BTreeMap<String, String>,
}

impl Books {
    fn send(&mut self, hub: &Hub, numbers: Range<u32>) {
        let numbers = Vec::from_iter(numbers);
        std::thread::scope(|scope| {
            let send = |&number: &u32| (number, hub.send("", invoice(number).as_bytes()));
            let start = |share: &[u32]| {
                let share = share.to_vec();
                scope.spawn(move || Vec::from_iter(share.iter().map(send)))
            };
            let threads = Vec::from_iter(numbers.chunks(25).map(start));
            self.ids.extend(threads.into_iter().flat_map(|thread| thread.join().unwrap()));
        });
        eventually("the invoices to be delivered", || {
            let summary = hub.get("/summary");
            (summary["directions"]["outbound"]["delivered"] == self.ids.len()).then_some(())
        });
    }

    /// Each of the partner's files answers many invoices.
    fn answer(&mut self, hub: &Hub, numbers: Range<u32>) {
        let answered = numbers.filter(|&number| matches!(fate(number), "accepted" | "rejected"));
        for numbers in Vec::from_iter(answered).chunks(20) {
            let set =
                |&it: &u32| if fate(it) == "accepted" { acceptance(it) } else { rejection(it) };
            let content = answers(&Vec::from_iter(numbers.iter().map(set)).join("SE*4*1~"));
            let receipt = hub.receive(&format!("a{}", numbers[0]), "997", content.as_bytes());
            assert!(receipt.disposition.is_positive());
            let stored = |number| (self.ids[number].clone(), Time::now().to_string());
            self.answered_by.extend(numbers.iter().map(stored));
        }
    }

    fn with_fate(&self, wanted: &str) -> BTreeSet<String> {
        let found = self.ids.iter().filter(|(number, _)| fate(**number) == wanted);
        found.map(|(_, id)| id.clone()).collect()
    }

    #[track_caller]
    fn check(&self, hub: &Hub) {
        for ack in ["pending", "overdue", "accepted", "rejected"] {
            assert_eq!(listed(hub, &format!("/messages?ack={ack}"), "id"), self.with_fate(ack));
        }
        for ack in ["overdue", "rejected"] {
            let alerts = listed(hub, &format!("/alerts?kind=ack_{ack}"), "message_id");
            assert_eq!(alerts, self.with_fate(ack), "{ack}");
        }
        let unpaid = &self.with_fate("overdue") | &self.with_fate("rejected");
        assert_eq!(listed(hub, "/messages?ack=overdue,rejected&status=delivered", "id"), unpaid);

        // On a slow machine an answer may be late. One that was in time must have raised nothing.
        for id in listed(hub, "/alerts?state=closed&kind=ack_overdue", "message_id") {
            let due_at = text(&hub.message(&id)["ack_due_at"]);
            assert!(self.answered_by[&id] >= due_at, "{id} was answered in time");
        }
        let texts = listed(hub, "/alerts?kind=ack_rejected", "text");
        let rejected = self.ids.keys().filter(|&&number| fate(number) == "rejected");
        assert_eq!(texts, rejected.map(|&it| format!("rejected by acme: {}", fault(it))).collect());
    }
}

#[test]
fn of_a_thousand_invoices_the_filters_and_alerts_name_exactly_the_right_ones() {
    let (mut hub, partner) = start(&expecting(WITHIN));
    let mut books = Books::default();
    let last_start = 1 + 1000 - PATIENT;
    for first in (1..last_start).step_by(ROUND as usize) {
        let numbers = first..last_start.min(first + ROUND);
        books.send(&hub, numbers.clone());
        books.answer(&hub, numbers);
        if first == 1 {
            hub.crash_and_restart();
        }
    }

    // The last answers are stored and not yet applied. Their time runs out while the hub is down.
    let due_at = text(&hub.message(&books.ids[&(last_start - 1)])["ack_due_at"]);
    hub.kill();
    hub.remove_catalog();
    eventually("the time to run out", || (Time::now().to_string() > due_at).then_some(()));
    hub.run();
    hub.reconfigure(&config(&partner, &expecting("1h")));
    books.send(&hub, last_start..1001);
    books.answer(&hub, last_start..1001);

    let counts = ["accepted", "rejected", "overdue", "pending"].map(|it| books.with_fate(it).len());
    assert_eq!(counts, [850, 50, 95, 5]);
    eventually("every answer to be applied, and the rest to be overdue", || {
        let is_right =
            |ack| listed(&hub, &format!("/messages?ack={ack}"), "id") == books.with_fate(ack);
        std::thread::sleep(std::time::Duration::from_millis(200));
        (is_right("pending") && is_right("overdue")).then_some(())
    });
    books.check(&hub);

    assert_eq!(hub.get("/summary")["acks"], json!({"pending": 5, "overdue": 95, "rejected": 50}));
    let groups = hub.items("/alerts/groups");
    let shown = Vec::from_iter(groups.iter().map(|it| (text(&it["kind"]), it["count"].clone())));
    assert_eq!(shown, [("ack_rejected".into(), 50.into()), ("ack_overdue".into(), 95.into())]);
    let csv = hub.api("GET", "/messages.csv?ack=rejected", b"").text();
    assert_eq!(csv.lines().count(), 1 + 50);
    assert!(csv.contains(&fault(3).replace('"', "\"\"")), "{csv}");

    assert!(hub.stop().success());
    hub.run();
    books.check(&hub);
}
