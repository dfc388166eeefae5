//! A poller with `to = "{edi_receiver}"`.

use std::fs;
use std::io::Write;

use super::{
    ACME_IS_FULL, INBOXES, MIXED, PARTNERS, delivered, drop_file, invoice, message_count, text,
    wait_for_held,
};
use crate::fixtures::{names, newest, noise, stage};
use crate::harness::{Endpoint, Hub, Reply, Seen, eventually};
use crate::statuses::{assert_history, poster};

fn start(more: &str) -> Hub {
    let mut hub = Hub::prepare(&[PARTNERS, MIXED, more].concat());
    fs::create_dir(hub.path("mixed")).unwrap();
    hub.run();
    hub
}

#[track_caller]
fn wait_until_taken(hub: &Hub) {
    eventually("the file to be taken", || (names(hub, "mixed") == [".consign-kept"]).then_some(()));
}

#[test]
fn each_interchange_goes_to_its_partner_unchanged_under_a_name_of_its_own() {
    let hub = start(INBOXES);
    let edifact =
        "UNA:+.? 'UNB+UNOC:3+HUB+bolt:ZZ+260101:1200+7'UNH+1+INVOIC:D:96A:UN'UNT+2+1'UNZ+1+7'\n";
    let (small, data) = (invoice("ACME", 1), noise(600_000));
    let (before, after) = small.split_once("SE*").unwrap();
    let large =
        [format!("{before}BIN*{}*", data.len()).as_bytes(), &data, b"~SE*", after.as_bytes()]
            .concat();
    drop_file(
        &hub,
        "mixed/out.edi",
        [&large, edifact.as_bytes(), b"$$ROUTE ACME\n", small.as_bytes()].concat(),
    );

    hub.wait_for_count("delivered", 3);
    let expected = [("out-1.edi".to_owned(), large), ("out-3.edi".to_owned(), small.into_bytes())];
    assert!(hub.files("inbox/acme") == expected.into());
    assert_eq!(hub.files("inbox/bolt"), [("out-2.edi".to_owned(), edifact.into())].into());
    let history =
        ["took interchange 3 of 3 from the file", "mixed/out.edi", "is not sent: $$ROUTE ACME"];
    assert_history(&newest(&hub, "delivered"), &history);
    wait_until_taken(&hub);
}

#[test]
fn what_is_broken_or_not_edi_is_an_error_with_its_content() {
    let hub = start(INBOXES);
    let cut_short = &invoice("BOLT", 1)[..170];
    drop_file(&hub, "mixed/a.edi", [cut_short, &invoice("ACME", 1)].concat());
    hub.wait_for_count("delivered", 1);
    assert_eq!(delivered(&hub, "acme"), [invoice("ACME", 1)]);
    hub.wait_for_count("error", 1);
    let broken = newest(&hub, "error");
    assert_history(&broken, &["interchange 1 of 2", "lacks its closing IEA"]);
    assert_eq!(stage(&hub, &broken, "unpacked").text(), cut_short);
    hub.api("POST", &format!("/messages/{}/redispatch", text(&broken["id"])), b"").expect(409);

    drop_file(&hub, "mixed/b.csv", "a,b\n");
    hub.wait_for_count("error", 2);
    let other = newest(&hub, "error");
    assert_history(&other, &["mixed/b.csv", "holds no X12 or EDIFACT interchange"]);
    assert_eq!(
        (text(&other["file_name"]), &*stage(&hub, &other, "unpacked").text()),
        ("b.csv", "a,b\n")
    );
}

#[test]
fn an_unknown_receiver_is_an_error_until_a_partner_has_its_id() {
    let mut hub = start(INBOXES);
    let receivers = ["COG", "ACME", "COG", "DYN", "ELM", "FIR"];
    let file: String = receivers.iter().enumerate().map(|(at, to)| invoice(to, at)).collect();
    drop_file(&hub, "mixed/a.edi", file);
    hub.wait_for_count("error", 5);
    hub.wait_for_count("delivered", 1);
    hub.crash_and_restart();
    let id_of = |receiver| text(&hub.items(&format!("/messages?q={receiver}"))[0]["id"]).to_owned();
    let (dyn_id, fir_id) = (id_of("DYN"), id_of("FIR"));
    let remedy = "no partner has the EDI ID \"ZZ:DYN\"; add it to a partner's `edi_ids`";
    assert!(hub.items("/alerts").iter().any(|alert| text(&alert["text"]).contains(remedy)));
    assert!(
        hub.api("POST", &format!("/messages/{dyn_id}/redispatch"), b"").text().contains("ZZ:DYN")
    );
    let tested = |hub: &Hub| hub.get(&format!("/route-test?message_id={dyn_id}"));
    assert!(text(&tested(&hub)["error"]).contains(remedy));
    assert_eq!(hub.get("/reconciliation")["findings"].as_array().unwrap().len(), 4);
    hub.act(&format!("/messages/{fir_id}/discard"));

    let add = |ids: &str| {
        let cog = format!("[partners.cog]\nas2_id = \"COG\"\nedi_ids = [{ids}]\n");
        hub.reconfigure(&[PARTNERS, &cog, MIXED, INBOXES].concat());
    };
    add("'DYN'");
    assert_eq!(tested(&hub)["to"], "cog");
    hub.act(&format!("/messages/{dyn_id}/redispatch"));
    let mended = hub.wait_for(&dyn_id, "delivered");
    assert_eq!((text(&mended["to"]), hub.alerts_of(&dyn_id).len()), ("cog", 0));

    add("'ZZ:COG', '01:ELM'");
    assert_eq!(hub.act("/reconciliation/repair?kind=ready").json()["count"], 2);
    hub.wait_for_count("delivered", 4);

    add("'ELM', 'FIR'");
    hub.act("/messages/redispatch?status=error");
    hub.wait_for_count("delivered", 5);
    let expected = [("COG", 0), ("COG", 2), ("DYN", 3), ("ELM", 4)];
    assert_eq!(delivered(&hub, "cog"), expected.map(|(to, number)| invoice(to, number)));
    assert_eq!(hub.items("/messages?to=cog").len(), 4);
    assert_eq!(hub.message(&fir_id)["status"], "error", "a discarded one stays so");
}

#[test]
fn a_file_that_a_crash_has_left_half_split_is_completed_without_a_second_message() {
    let mut hub = Hub::prepare(&[PARTNERS, MIXED, INBOXES].concat());
    let claim = hub.path(format!("mixed/.consign-mixed-{}.claim", "7".repeat(32)));
    let pieces = [invoice("ACME", 1), invoice("NOBODY", 2), invoice("ACME", 3)];
    for count in [2, 3] {
        fs::create_dir_all(&claim).unwrap();
        fs::write(claim.join("a.edi"), pieces[..count].concat()).unwrap();
        hub.run();
        wait_until_taken(&hub);
        hub.wait_for_count("delivered", count - 1);
        assert_eq!(message_count(&hub), count as u64);
        hub.kill();
    }
}

#[test]
fn a_sequential_queue_gets_the_interchanges_in_the_order_of_the_file() {
    let server = Endpoint::start(|_| Reply::Status(200));
    let hub = start(&poster(&server.url, "queue = \"sequential\"\nhigh_threshold = 100"));
    let pieces: Vec<_> =
        (0..140).map(|number| invoice(["ACME", "BOLT"][number % 2], number)).collect();
    drop_file(&hub, "mixed/a.edi", pieces.concat());
    assert_eq!(server.wait_for(140).iter().map(Seen::text).collect::<Vec<_>>(), pieces);
}

#[test]
fn a_full_queue_holds_up_only_its_own_interchanges_for_longer_than_keys_are_remembered() {
    let mut hub = start(&format!("{ACME_IS_FULL}[settings]\nrepeat_window = \"1s\"\n"));
    for (name, numbers) in [("a", 0..4), ("b", 4..5)] {
        let both = |number| invoice("ACME", number) + &invoice("BOLT", number);
        drop_file(
            &hub,
            &format!("mixed/{name}.edi"),
            numbers.clone().map(both).collect::<String>(),
        );
        hub.wait_for_count("delivered", numbers.end);
    }
    // A clean stop lets the poller write down how far it has come.
    hub.stop();
    std::thread::sleep(std::time::Duration::from_secs(1));
    hub.run();
    assert_eq!(message_count(&hub), 7);
    hub.act("/services/slow/start");
    wait_until_taken(&hub);
    hub.wait_for_count("delivered", 10);
    for partner in ["acme", "bolt"] {
        let expected: Vec<_> =
            (0..5).map(|number| invoice(&partner.to_uppercase(), number)).collect();
        assert_eq!(delivered(&hub, partner), expected);
    }
}

#[test]
fn releasing_a_file_that_has_grown_since_it_was_taken_sends_only_what_was_added() {
    let hub = start(INBOXES);
    let pieces = [invoice("ACME", 1), invoice("BOLT", 2), invoice("ACME", 3)];
    let (first, added) = (pieces[0].clone() + pieces[1].trim_end(), "\r\n".to_owned() + &pieces[2]);
    drop_file(&hub, "mixed/a.edi", first);
    wait_until_taken(&hub);
    let batch = names(&hub, "mixed/.consign-kept").remove(0);
    let kept = hub.path("mixed/.consign-kept").join(batch).join("a.edi");
    fs::File::options().append(true).open(kept).unwrap().write_all(added.as_bytes()).unwrap();

    hub.act(&format!("/held-files/{}/release", text(&wait_for_held(&hub, 1)[0]["id"])));
    wait_for_held(&hub, 0);
    hub.wait_for_count("delivered", 3);
    assert_eq!(delivered(&hub, "acme"), [&*pieces[0], &*pieces[2]]);
    assert_eq!(message_count(&hub), 3);
}
