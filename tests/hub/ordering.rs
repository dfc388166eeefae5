//! Sequential queues, `after`, `then` and flow control.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::harness::{
    Endpoint, Hub, Partner, Reply, TOKEN, eventually, free_port, history, try_request,
};
use crate::statuses::{QUICK_REMINDERS, assert_history, async_partner, poster};

fn texts(endpoint: &Endpoint) -> Vec<String> {
    endpoint.seen().iter().map(|seen| seen.text()).collect()
}

fn waiting_for(hub: &Hub, id: &str) -> String {
    hub.message(id)["deliveries"][0]["waiting_for"].to_string()
}

/// Long enough for a delivery that is reminded to have stalled, under `QUICK_REMINDERS`.
fn outwait_reminders() {
    std::thread::sleep(Duration::from_millis(800));
}

/// `CONSIGN_ORDERED_MESSAGES` sets the size.
#[test]
fn groups_arrive_in_order_through_random_failures_and_two_crashes() {
    const GROUPS: usize = 20;
    let total =
        std::env::var("CONSIGN_ORDERED_MESSAGES").map_or(2000, |text| text.parse().unwrap());
    let taken = Arc::new(Mutex::new(BTreeMap::<usize, Vec<usize>>::new()));
    let (record, random) = (taken.clone(), Mutex::new(fastrand::Rng::with_seed(5)));
    let endpoint = Endpoint::start(move |seen| {
        if random.lock().unwrap().u8(..100) < 5 {
            return Reply::Status(503);
        }
        let number: usize = seen.text().parse().unwrap();
        record.lock().unwrap().entry(number % GROUPS).or_default().push(number);
        Reply::Status(200)
    });
    let mut hub = Hub::start(&poster(
        &endpoint.url,
        "queue = \"sequential\"\nretry = { interval = \"10ms\" }",
    ));
    let urls = [(); 2].map(|()| hub.url("/api/v1/messages?from=hub&to=acme"));
    let authorization = format!("Bearer {TOKEN}");
    let post = |number: usize| {
        let url = &urls[number / GROUPS % urls.len()];
        let (text, url) = (number.to_string(), format!("{url}&group=g{}", number % GROUPS));
        let headers = [("Authorization", authorization.as_str()), ("Idempotency-Key", &text)];
        eventually("a post", || {
            try_request("POST", &url, &headers, text.as_bytes()).ok().filter(|it| it.status < 300)
        });
    };
    std::thread::scope(|scope| {
        for group in 0..GROUPS {
            scope.spawn(move || (group..total).step_by(GROUPS).for_each(post));
        }
        for third in [1, 2] {
            endpoint.wait_for(total * third / 3);
            hub.crash_and_restart();
        }
    });
    hub.wait_for_count("delivered", total);
    for (group, mut numbers) in std::mem::take(&mut *taken.lock().unwrap()) {
        // A post is at least once: a crash may repeat the one in flight, and only that one.
        let posts = numbers.len();
        numbers.dedup();
        assert!(posts - numbers.len() <= 2);
        assert_eq!(numbers, (group..total).step_by(GROUPS).collect::<Vec<_>>(), "group {group}");
    }
    let metrics =
        try_request("GET", &hub.url("/metrics"), &[("Authorization", &authorization)], b"")
            .unwrap();
    // On a cluster, all may have been posted before the last start.
    assert!(
        hub.nodes() > 1
            || (0..2).all(|shard| {
                metrics.text().contains(&format!("consign_shard_intake_total{{shard=\"{shard}\"}}"))
            })
    );
}

#[test]
fn a_failed_head_holds_only_its_group_until_it_is_redelivered_moved_or_discarded() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let mended = is_mended.clone();
    let endpoint = Endpoint::start(move |seen| {
        Reply::Status(if seen.text().starts_with("bad") && !mended.load(SeqCst) {
            400
        } else {
            200
        })
    });
    let target = poster(&endpoint.url, "queue = \"sequential\"\nexception_target = \"aside\"");
    let aside = "[targets.aside]\ntype = \"file-writer\"\ndirectory = \"aside\"";
    let hub = Hub::start(&format!("{QUICK_REMINDERS}{target}{aside}"));
    let groups = ["redeliver", "move", "discard"].map(|action| {
        let query = format!("&group={action}&file_name={action}");
        (
            action,
            hub.send(&query, format!("bad {action}").as_bytes()),
            hub.send(&query, action.as_bytes()),
        )
    });
    hub.wait_for(&hub.send("&group=other", b"other"), "delivered");
    hub.wait_for_count("error", 3);
    outwait_reminders();

    is_mended.store(true, SeqCst);
    for (action, head, follower) in groups {
        assert!(!texts(&endpoint).contains(&action.to_owned()));
        assert_eq!(hub.message(&follower)["status"], "in_progress");
        assert!(!history(&hub.message(&follower)).contains("reminder"));
        assert!(waiting_for(&hub, &follower).contains(&head));
        hub.act(&match action {
            "redeliver" => format!("/messages/{head}/redeliver"),
            _ => format!("/deliveries/{head}-0/{action}"),
        });
        hub.wait_for(&follower, "delivered");
        assert_eq!(
            hub.message(&head)["status"],
            if action == "redeliver" { "delivered" } else { "error" }
        );
        assert_eq!(hub.alerts_of(&head), [""; 0]);
    }
    assert_eq!(eventually("the moved one", || hub.files("aside").remove("move")), b"bad move");
}

#[test]
fn after_waits_across_a_crash_and_fails_if_the_earlier_message_is_discarded() {
    let endpoint =
        Endpoint::start(|seen| Reply::Status(if seen.text() == "bad" { 400 } else { 200 }));
    let mut hub = Hub::start(&format!("{QUICK_REMINDERS}{}", poster(&endpoint.url, "")));
    let earlier = hub.send("", b"bad");
    let waiter = hub.send(&format!("&after={earlier}"), b"change");
    hub.wait_for(&earlier, "error");
    hub.crash_and_restart();
    outwait_reminders();
    assert_eq!(
        (hub.message(&waiter)["status"].as_str(), texts(&endpoint)),
        (Some("in_progress"), vec!["bad".into()])
    );

    hub.act(&format!("/deliveries/{earlier}-0/discard"));
    assert_history(
        &hub.wait_for(&waiter, "error"),
        &[&format!("waited for message {earlier}, which was discarded")],
    );
    hub.act(&format!("/messages/{waiter}/redeliver"));
    let later = hub.send(&format!("&after={waiter}"), b"cancellation");
    hub.wait_for(&later, "delivered");
    assert_eq!(texts(&endpoint), ["bad", "change", "cancellation"]);
}

#[test]
fn a_follow_on_target_gets_the_message_once_the_first_has_it() {
    let endpoint = Endpoint::start(|_| Reply::Status(200));
    let archive =
        "then = [\"archive\"]\n[targets.archive]\ntype = \"file-writer\"\ndirectory = \"archive\"";
    let hub = Hub::start(&format!(
        "{QUICK_REMINDERS}{}{archive}",
        poster(&endpoint.url, "enabled = false")
    ));
    let id = hub.send("", b"order");
    assert_eq!(hub.wait_for(&id, "stalled")["deliveries"][1]["state"], "queued");
    assert!(hub.files("archive").is_empty());
    hub.act("/services/erp/start");
    assert_history(
        &hub.wait_for(&id, "delivered"),
        &["erp: delivered", "archive: attempt 1", "archive: delivered"],
    );
}

#[test]
fn the_partner_never_has_more_receipts_outstanding_than_the_cap() {
    let (outstanding, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let counters = (outstanding.clone(), most.clone());
    let partner = Endpoint::start(move |_| {
        counters.1.fetch_max(counters.0.fetch_add(1, SeqCst) + 1, SeqCst);
        Reply::Status(200)
    });
    let mut hub = Hub::start(&format!(
        "{}{QUICK_REMINDERS}",
        async_partner(&partner.url, "", "max_awaiting_receipt = 10")
    ));
    (0..40).for_each(|_| drop(hub.send("", b"order")));
    hub.wait_for_count("awaiting_receipt", 10);
    hub.crash_and_restart();
    outwait_reminders();
    assert_eq!((partner.count(), &hub.get("/summary")["statuses"]["stalled"]), (10, &0.into()));
    for answered in 0..40 {
        let receipt = Partner::open(&partner.wait_for(answered + 1)[answered]).1;
        outstanding.fetch_sub(1, SeqCst);
        Partner::post(&hub.as2_url(), &receipt).unwrap();
    }
    hub.wait_for_count("delivered", 40);
    assert_eq!((most.load(SeqCst), partner.count()), (10, 40));
}

#[test]
fn at_the_high_threshold_sources_push_back_and_repeats_are_still_answered() {
    let endpoint = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&poster(&endpoint.url, "high_threshold = 2\nenabled = false"));
    let first = Partner::pack(&Partner::outbound("first"), "a", b"first");
    let receipt = Partner::post(&hub.as2_url(), &first).unwrap();
    hub.send("", b"second");

    let third = Partner::pack(&Partner::outbound("third"), "c", b"third");
    for answer in [
        Partner::post(&hub.as2_url(), &third).unwrap(),
        hub.api("POST", "/messages?from=hub&to=acme", b"x"),
    ] {
        assert!(
            answer.status == 503 && answer.headers.get("Retry-After").is_some(),
            "{}",
            answer.text()
        );
    }
    assert_eq!(Partner::post(&hub.as2_url(), &first).unwrap().body, receipt.body);
    hub.act("/services/erp/start");
    eventually("room", || {
        Partner::post(&hub.as2_url(), &third).ok().filter(|answer| answer.status == 200)
    });
    hub.wait_for_count("delivered", 3);
    assert_eq!(
        BTreeSet::from_iter(texts(&endpoint)),
        ["first", "second", "third"].map(String::from).into()
    );
}

#[test]
fn while_the_other_side_is_down_one_delivery_probes_and_the_rest_keep_their_attempts() {
    let port = free_port();
    let settings =
        "concurrency = 2\nretry = { attempts = 1000, interval = \"20ms\", backoff = 1.0 }";
    let hub = Hub::start(&format!(
        "{QUICK_REMINDERS}{}",
        poster(&format!("http://127.0.0.1:{port}/"), settings)
    ));
    let ids: Vec<_> = (0..50).map(|_| hub.send("", b"order")).collect();
    eventually("the alert", || {
        hub.items("/alerts").into_iter().find(|alert| alert["kind"] == "partner_down")
    });
    let attempts = || {
        ids.iter()
            .map(|id| hub.message(id)["deliveries"][0]["attempts"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    // A queue's first lease can take longer than these reminders do.
    let stalled = || hub.get("/summary")["statuses"]["stalled"].as_u64().unwrap();
    let stalled_early = if hub.nodes() > 1 { stalled() } else { 0 };
    let before = attempts();
    outwait_reminders();
    let after = attempts();
    // The scout, and perhaps a probe that was under way when the attempts were read.
    assert!(
        before.iter().zip(&after).filter(|(before, after)| after > before).count() <= 2,
        "{before:?} {after:?}"
    );
    assert!(waiting_for(&hub, &ids[49]).contains("down"));
    assert_eq!(stalled(), stalled_early);

    let endpoint = Endpoint::start_on(port, |_| Reply::Status(200));
    hub.wait_for_count("delivered", 50);
    assert_eq!(endpoint.count(), 50);
}

#[test]
fn a_partner_that_never_answers_holds_up_no_other() {
    let silent = Endpoint::start(|_| Reply::Silence);
    let good = Endpoint::start(|seen| Reply::Full(200, Partner::open(seen).1));
    let hub = Hub::start(&format!(
        "url = \"{}\"\n[partners.mute]\nas2_id = \"MUTE\"\ncertificates = [\"acme.crt\"]\nurl = \"{}\"\n\
         [targets.partners]\ntype = \"as2-sender\"\n[[routes]]\nname = \"out\"\ntargets = [\"partners\"]",
        good.url, silent.url
    ));
    (0..40).for_each(|_| drop(hub.api("POST", "/messages?from=hub&to=mute", b"order").expect(201)));
    let at_once = 16 * hub.nodes();
    silent.wait_for(at_once);
    (0..40).for_each(|_| drop(hub.send("", b"order")));
    hub.wait_for_count("delivered", 40);
    // Not one of the silent partner's attempts had to end first.
    assert_eq!(
        (silent.count(), &hub.get("/summary")["statuses"]["in_progress"]),
        (at_once, &40.into())
    );
}
