//! The report on partners, against the lists of messages.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use consign_as2::Outbound;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::edi::{receive, x12};
use crate::harness::{Endpoint, Hub, Partner, Reply, eventually};

const ZENITH: &str =
    "[partners.zenith]\nas2_id = \"ZENITH\"\ncertificates = [\"acme.crt\"]\ntags = [\"retail\"]\n";
const UNDER_WAY: &str = "received,in_progress,retrying,awaiting_receipt,stalled";

fn report(hub: &Hub, query: &str) -> Value {
    hub.get(&format!("/reports/partners?{query}"))
}

fn names(report: &Value) -> Vec<&str> {
    report["items"].as_array().unwrap().iter().map(|it| it["partner"].as_str().unwrap()).collect()
}

fn row<'a>(report: &'a Value, partner: &str) -> &'a Value {
    report["items"].as_array().unwrap().iter().find(|it| it["partner"] == partner).unwrap()
}

fn counts<const N: usize>(figures: &Value, names: [&str; N]) -> [u64; N] {
    names.map(|name| figures[name].as_u64().unwrap())
}

fn post(hub: &Hub, query: &str, content: &[u8]) -> String {
    let answer = hub.api("POST", &format!("/messages?{query}"), content);
    answer.json()["id"].as_str().unwrap().to_owned()
}

/// Unsigned, so that it is refused even under a partner's AS2 name.
fn refuse(hub: &Hub, from: &str) {
    let id = format!("<{}@test>", fastrand::u64(..));
    let packed = Partner::pack(&Outbound::new(from, "HUB", id, Timestamp::now()), "a", b"order");
    Partner::post(&hub.as2_url(), &packed).unwrap();
}

#[track_caller]
fn assert_agrees_with_list(hub: &Hub, traffic: &Value, query: &str) {
    let listed = hub.items(&format!("/messages?{query}"));
    let with = |statuses: &str| {
        listed.iter().filter(|it| statuses.split(',').any(|status| it["status"] == status)).count()
    };
    let mut expected = json!({
        "messages": listed.len(),
        "bytes": listed.iter().map(|it| it["size"].as_u64().unwrap()).sum::<u64>(),
        "delivered": with("delivered"),
        "failures": with("error,refused,not_routed"),
        "errors": with("error"),
        "refused": with("refused"),
        "not_routed": with("not_routed"),
        "under_way": with(UNDER_WAY),
        "needing_attention": listed.iter().filter(|it| it["needs_attention"] == true).count(),
    });
    expected["time_to_delivery"] = traffic["time_to_delivery"].clone();
    assert_eq!(*traffic, expected, "{query}");
    assert_eq!(traffic["time_to_delivery"].is_null(), with("delivered") == 0, "{query}");
}

/// From its creation to the first line of its history that says so.
fn seconds_to_delivery(message: &Value) -> f64 {
    let time = |text: &Value| text.as_str().unwrap().parse::<Timestamp>().unwrap().as_millisecond();
    let line = message["history"].as_array().unwrap().iter().find(|it| it["code"] == "delivered");
    let stamp = i64::from_str_radix(&message["id"].as_str().unwrap()[..16], 16).unwrap();
    (time(&line.unwrap()["at"]) - stamp / 1000) as f64 / 1000.0
}

/// Messages of the group `post` go to a server, those of `held` to a stopped target, and inbound
/// ones to a folder.
fn routes(url: &str) -> String {
    format!(
        "[targets.inbox]\ntype = \"file-writer\"\ndirectory = \"inbox\"\n\
         [targets.held]\ntype = \"file-writer\"\ndirectory = \"held\"\nenabled = false\n\
         [targets.erp]\ntype = \"http-poster\"\nurl = \"{url}\"\n\
         [[routes]]\nname = \"in\"\ndirection = \"inbound\"\ntargets = [\"inbox\"]\n\
         [[routes]]\nname = \"held\"\ngroup = \"held\"\ntargets = [\"held\"]\n\
         [[routes]]\nname = \"post\"\ngroup = \"post\"\ntargets = [\"erp\"]\n"
    )
}

#[test]
fn the_figures_are_those_of_the_lists_for_any_period_also_after_changes_a_crash_and_a_rebuild() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let flag = is_mended.clone();
    let erp = Endpoint::start(move |_| Reply::Status(if flag.load(SeqCst) { 200 } else { 400 }));
    let mut hub = Hub::start(&format!("{ZENITH}{}", routes(&erp.url)));
    hub.receive("1", "order.edi", b"an order");
    refuse(&hub, "ACME");
    let [mended, discarded, _] = [1, 2, 3].map(|size| hub.send("&group=post", &vec![b'x'; size]));
    hub.send("&group=held", b"waits");
    hub.send("", b"has no route");
    post(&hub, "from=zenith&to=hub", b"from zenith");
    hub.wait_for_count("error", 3);
    hub.wait_for_count("delivered", 2);
    let figures =
        ["messages", "delivered", "errors", "not_routed", "under_way", "needing_attention"];
    assert_eq!(counts(&row(&report(&hub, ""), "acme")["outbound"], figures), [5, 0, 3, 1, 1, 4]);

    is_mended.store(true, SeqCst);
    hub.act(&format!("/messages/{mended}/redeliver"));
    hub.act(&format!("/messages/{discarded}/discard"));
    hub.wait_for(&mended, "delivered");
    hub.act(&format!("/deliveries/{mended}-0/redeliver?confirm=true"));
    erp.wait_for(5);
    let seconds = seconds_to_delivery(&hub.wait_for(&mended, "delivered"));
    let before = report(&hub, "");
    let outbound = &row(&before, "acme")["outbound"];
    assert_eq!(counts(outbound, figures), [5, 1, 2, 1, 1, 2]);
    assert_eq!(
        outbound["time_to_delivery"],
        json!({"mean": seconds, "median": seconds, "p95": seconds, "max": seconds})
    );

    for message in hub.items("/messages") {
        let stamp = i64::from_str_radix(&message["id"].as_str().unwrap()[..16], 16).unwrap();
        let [at, next] = [0, 1].map(|it| Timestamp::from_millisecond(stamp / 1000 + it).unwrap());
        for period in
            [format!("since={at}&until={next}"), format!("until={at}"), format!("since={next}")]
        {
            let found = report(&hub, &period);
            for (direction, side) in [("inbound", "from"), ("outbound", "to")] {
                let all = format!("{period}&direction={direction}");
                assert_agrees_with_list(&hub, &found["total"][direction], &all);
                let acme = &row(&found, "acme")[direction];
                assert_agrees_with_list(&hub, acme, &format!("{all}&{side}=acme"));
                let points = found["points"].as_array().unwrap().iter();
                let charted: u64 = points.map(|it| it[direction].as_u64().unwrap()).sum();
                assert_eq!(found["total"][direction]["messages"], charted, "{all}");
            }
        }
    }

    hub.kill();
    hub.remove_catalog();
    hub.run();
    assert_eq!(report(&hub, "")["items"], before["items"]);
}

#[test]
fn idle_and_removed_partners_have_a_row_and_strangers_have_none() {
    let odd = "[partners.\"-1+1\"]\nas2_id = \"ODD\"\ncertificates = [\"acme.crt\"]\n";
    let hub = Hub::start(&format!("{ZENITH}{odd}"));
    post(&hub, "from=hub&to=zenith", b"invoice");
    // The last is the name of a partner, and not its AS2 name.
    for stranger in ["NOBODY", "SOMEBODY", "acme"] {
        refuse(&hub, stranger);
    }
    let all = report(&hub, "");
    assert_eq!(names(&all), ["-1+1", "acme", "zenith"]);
    assert_eq!(row(&all, "acme")["inbound"]["messages"], 0);
    assert_eq!(counts(&all["other"]["inbound"], ["messages", "refused"]), [3, 3]);
    assert_agrees_with_list(&hub, &all["total"]["inbound"], "direction=inbound");
    for partner in ["zenith", "tag:Retail"] {
        let one = report(&hub, &format!("partner={partner}"));
        assert_eq!((names(&one), &one["other"]), (vec!["zenith"], &Value::Null));
        assert_eq!(one["total"]["inbound"]["messages"], 0);
    }

    hub.reconfigure(odd);
    for query in ["", "partner=zenith"] {
        let found = report(&hub, query);
        assert_eq!(row(&found, "zenith")["is_configured"], false);
        assert_eq!(row(&found, "zenith")["outbound"], row(&all, "zenith")["outbound"]);
    }
    assert_eq!(names(&report(&hub, "until=2020-01-01T00:00:00Z")), ["-1+1", "acme"]);

    let csv = hub.api("GET", "/reports/partners.csv", b"").text();
    let lines: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
    let column = |name: &str| {
        let index = lines[0].iter().position(|heading| *heading == name).unwrap();
        Vec::from_iter(lines[1..].iter().map(|line| line[index].trim_matches('"')))
    };
    assert_eq!(column("\u{feff}partner"), ["'-1+1", "acme", "zenith", ""]);
    assert_eq!(column("outbound_bytes"), ["0", "0", "7", "0"]);
    assert_eq!(column("inbound_refused"), ["0", "0", "0", "3"]);
    assert!(lines.iter().all(|line| line.len() == lines[0].len()));
}

#[test]
fn the_answer_has_the_viewers_days_and_says_what_is_past_retention_or_wrong() {
    let hub = Hub::start("");
    let week = "since=2020-01-01T00:00:00Z&until=2020-01-08T00:00:00Z";
    let old = report(&hub, &format!("{week}&time_zone=+05:30"));
    assert_eq!((&old["step"], &old["reaches_past_retention"]), (&json!("day"), &json!(true)));
    assert_eq!(old["points"][1]["at"], "2020-01-01T18:30:00.000Z");
    let recent = report(&hub, &format!("since={}&until=9999-01-01T00:00:00Z", Timestamp::now()));
    assert_eq!(
        (&recent["step"], &recent["reaches_past_retention"]),
        (&json!("hour"), &json!(false))
    );
    for (query, cause) in [
        ("time_zone=Mars/Olympus", "is not a time zone"),
        ("time_zone=../../etc/passwd", "is not a time zone"),
        ("partner=amce", "the choices are acme"),
        ("partner=hub", "there is no partner `hub`"),
        ("partner=tag:retail", "no partner has the tag `retail`"),
        ("since=2020-01-02T00:00:00Z&until=2020-01-01T00:00:00Z", "swap the two"),
    ] {
        let answer = hub.api("GET", &format!("/reports/partners?{query}"), b"");
        assert!(answer.status == 422 && answer.text().contains(cause), "{}", answer.text());
    }
}

#[test]
fn a_relayed_message_counts_for_its_sender_and_by_its_own_delivery_for_each_recipient() {
    let accepting = Endpoint::start(|_| Reply::Status(200));
    let refusing = Endpoint::start(|_| Reply::Status(400));
    let recipient = |name: &str, url: &str| {
        format!(
            "[partners.{name}]\nas2_id = \"{name}\"\ncertificates = [\"acme.crt\"]\n\
             url = \"{url}\"\nreceipt = \"none\"\n\
             [targets.to-{name}]\ntype = \"as2-sender\"\nstation = \"hub\"\npartner = \"{name}\"\n\
             [[routes]]\nname = \"{name}\"\ntargets = [\"to-{name}\"]\n"
        )
    };
    let hub = Hub::start(&(recipient("bank", &accepting.url) + &recipient("depot", &refusing.url)));
    hub.receive("1", "order.edi", b"order");
    post(&hub, "from=hub&to=bank", b"invoice");
    let found = eventually("all four deliveries to end", || {
        let messages = hub.items("/messages").into_iter();
        let states = |it: Value| hub.message(it["id"].as_str().unwrap())["deliveries"].clone();
        let has_ended = |it: &Value| it["state"] == "delivered" || it["state"] == "failed";
        let all = messages.map(states).all(|it| it.as_array().unwrap().iter().all(has_ended));
        all.then(|| report(&hub, ""))
    });
    let figures = |partner, flow: &str| {
        counts(&row(&found, partner)[flow], ["messages", "bytes", "delivered", "errors"])
    };
    assert_eq!(figures("acme", "inbound"), [1, 5, 0, 1]);
    assert_eq!(figures("bank", "outbound"), [1, 7, 0, 1]);
    assert_eq!(figures("bank", "relayed"), [1, 5, 1, 0]);
    assert_eq!(figures("depot", "outbound"), [0, 0, 0, 0]);
    assert_eq!(figures("depot", "relayed"), [2, 12, 0, 2]);
}

#[test]
fn acknowledgements_are_counted_as_the_lists_have_them_and_timed() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let config = |within: &str| {
        format!(
            "url = \"{}\"\nreceipt = \"none\"\n\
             expect_ack = {{ document_type = [\"810\"], within = \"{within}\" }}\n\
             [targets.out]\ntype = \"as2-sender\"\n\
             [[routes]]\nname = \"out\"\ndirection = \"outbound\"\ntargets = [\"out\"]\n",
            partner.url
        )
    };
    let mut hub = Hub::start(&config("1s"));
    let send = |hub: &Hub, number| {
        let invoice = x12("HUB", "ACME", "IN", number, "ST*810*0001~BIG*20260101*I~TDS*1~");
        hub.wait_for(&hub.send("", invoice.as_bytes()), "delivered");
    };
    let wait_for = |status: &str, count: usize| {
        eventually(status, || {
            (hub.items(&format!("/messages?ack={status}")).len() == count).then_some(())
        });
    };
    (1..=4).for_each(|number| send(&hub, number));
    wait_for("overdue", 4);
    for (number, verdict) in [(1, "A*1*1*1"), (2, "A*1*1*1"), (3, "R*1*1*0")] {
        let set = format!("ST*997*0001~AK1*IN*{number}~AK9*{verdict}~");
        receive(&hub, &format!("ack{number}"), &x12("ACME", "HUB", "FA", 900 + number, &set));
    }
    wait_for("overdue", 1);
    let before = row(&report(&hub, ""), "acme")["acknowledgements"].clone();
    assert_eq!(counts(&before, ["pending", "overdue", "accepted", "rejected"]), [0, 1, 2, 1]);
    // Each answer was sent only once its invoice was overdue.
    assert!(before["time_to_acknowledgement"]["median"].as_f64().unwrap() >= 1.0, "{before}");

    hub.kill();
    hub.remove_catalog();
    hub.run();
    assert_eq!(row(&report(&hub, ""), "acme")["acknowledgements"], before);
    hub.reconfigure(&config("4h"));
    send(&hub, 5);
    assert_eq!(report(&hub, "")["total"]["acknowledgements"]["pending"], 1);
}
