//! Removing or renaming a partner or target that has waiting work.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rustix::process::Signal;
use serde_json::json;

use super::{assert_problem, text};
use crate::harness::{Endpoint, Hub, Partner, Reply, Seen, eventually, identity};
use crate::statuses::{INBOX, async_partner};

const SPARE: &str = "[targets.spare]\ntype = \"file-writer\"\ndirectory = \"spare\"\n";

fn stopped_inbox() -> String {
    INBOX.replace("directory", "enabled = false\ndirectory")
}

fn config_with(hub: &Hub, old: &str, new: &str) -> String {
    let text = fs::read_to_string(hub.path("consign.toml")).unwrap();
    assert!(text.contains(old));
    text.replace(old, new)
}

fn edit_and_reload(hub: &Hub, old: &str, new: &str) {
    fs::write(hub.path("consign.toml"), config_with(hub, old, new)).unwrap();
    hub.act("/config/reload");
}

fn rename_partner(hub: &Hub) {
    edit_and_reload(hub, "[partners.acme]", "[partners.acme-inc]");
}

fn post_receipt(hub: &Hub, seen: &Seen, signer: &str) {
    let request = consign_as2::Request::new(seen.headers.clone()).unwrap();
    let mut policy = consign_as2::Policy::new(jiff::Timestamp::now());
    policy.identities = vec![identity("acme")];
    policy.certificates = vec![identity("hub").certificate().clone()];
    let answer = consign_as2::unpack(&request, &seen.body, policy).unwrap().0.answer();
    Partner::post(&hub.as2_url(), &Partner::receipt(seen, &answer, signer)).unwrap();
}

#[test]
fn a_change_that_would_orphan_deliveries_needs_confirming() {
    let hub =
        Hub::start(&async_partner("http://127.0.0.1:1/", "", &format!("enabled = false\n{SPARE}")));
    for n in 0..3 {
        hub.send("", &[n]);
    }
    let before = hub.get("/config");
    let renamed = config_with(&hub, "[targets.partners]", "[targets.as2]")
        .replace("[\"partners\"]", "[\"as2\"]");
    for (method, path, body, part) in [
        ("DELETE", "/partners/acme", "", "partner acme with 3"),
        ("PUT", "/config", &renamed, "target partners with 3"),
    ] {
        let problem = assert_problem(hub.api(method, path, body.as_bytes()), 409, part);
        assert_eq!(
            json!([problem["needs_confirmation"], problem["waiting_deliveries"]]),
            json!([true, 3])
        );
        let dry_run = hub.api(method, &format!("{path}?dry_run=true"), body.as_bytes()).expect(200);
        assert_eq!(dry_run["waiting_deliveries"], 3);
    }
    assert_eq!(hub.get("/config"), before);
    hub.api("DELETE", "/partners/acme?confirm=true", b"").expect(204);
    // What is orphaned already does not hold up other changes.
    hub.api("DELETE", "/targets/spare", b"").expect(204);
}

#[test]
fn a_reload_warns_of_orphans_until_they_are_moved() {
    let hub = Hub::start(&stopped_inbox());
    let id = hub.send("", b"order");
    hub.write_config(SPARE);
    hub.signal(Signal::HUP);
    let warning = "target inbox is not configured, and has 1 unfinished delivery";
    hub.wait_for_log(warning);
    assert!(hub.act("/config/reload").text().contains(warning));
    assert!(hub.get("/config")["warnings"].to_string().contains(warning));

    assert_eq!(hub.act("/reconciliation/repair?all=true&to_target=spare").json()["count"], 0);
    assert_eq!(hub.act("/reconciliation/repair?kind=orphan&to_target=spare").json()["count"], 1);
    eventually("the file", || (hub.files("spare").len() == 1).then_some(()));
    assert_eq!(hub.message(&id)["deliveries"][0]["resolution"], "moved");
    assert!(!hub.get("/config")["warnings"].to_string().contains("not configured"));
}

#[test]
fn a_repair_spares_orphans_whose_target_is_back() {
    let hub = Hub::start(&format!("[settings]\nreminder_delays = [\"1h\"]{}", stopped_inbox()));
    let id = hub.send("", b"order");
    hub.reconfigure("");
    let shown = hub.act("/reconciliation/repair?kind=orphan&dry_run=true").json();
    assert_eq!(shown["count"], 1);
    hub.reconfigure(&stopped_inbox());
    let done =
        hub.act(&format!("/reconciliation/repair?selection={}", text(&shown["selection"]))).json();
    assert_eq!(done["skipped_examples"][0]["detail"], "target inbox is configured again");
    assert_eq!(hub.message(&id)["status"], "in_progress");
}

#[test]
fn a_receipt_settles_the_delivery_of_a_renamed_partner() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&async_partner(&partner.url, "", ""));
    let ids = [b"one", b"two"].map(|content| {
        let id = hub.send("", content);
        hub.wait_for(&id, "awaiting_receipt");
        id
    });
    // This one is stored under the old name, since its signer is not known yet.
    post_receipt(&hub, &partner.seen()[1], "acme-next");
    rename_partner(&hub);
    post_receipt(&hub, &partner.seen()[0], "acme");
    assert_eq!(hub.message(&ids[0])["status"], "delivered");

    fs::write(hub.path("acme.crt"), identity("acme-next").certificate().x509().to_pem().unwrap())
        .unwrap();
    hub.act("/config/reload");
    assert_eq!(hub.act("/reconciliation/repair?kind=ready").json()["count"], 1);
    assert_eq!(hub.message(&ids[1])["status"], "delivered");
}

#[test]
fn a_partner_that_takes_over_a_name_cannot_settle_what_was_sent_to_another() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&async_partner(&partner.url, "", ""));
    let id = hub.send("", b"order");
    hub.wait_for(&id, "awaiting_receipt");
    edit_and_reload(&hub, "as2_id = \"ACME\"", "as2_id = \"GLOBEX\"");
    let mut seen = partner.seen().remove(0);
    let head = String::from_utf8(seen.headers.to_bytes()).unwrap();
    seen.headers =
        consign_as2::Headers::parse(head.replace("AS2-To: ACME", "AS2-To: GLOBEX").as_bytes());
    post_receipt(&hub, &seen, "acme");
    assert_eq!(hub.message(&id)["status"], "awaiting_receipt");
    assert_eq!(hub.get("/reconciliation")["counts"]["receipts_unmatched"], 1);
}

#[test]
fn a_renamed_partners_deliveries_go_on_without_a_second_copy() {
    let is_up = Arc::new(AtomicBool::new(true));
    let flag = is_up.clone();
    let partner =
        Endpoint::start(move |_| Reply::Status(if flag.load(SeqCst) { 200 } else { 503 }));
    let hub = Hub::start(&async_partner(&partner.url, "", "retry = { interval = \"1h\" }"));
    let awaiting = hub.send("", b"awaiting");
    hub.wait_for(&awaiting, "awaiting_receipt");
    is_up.store(false, SeqCst);
    let retrying = hub.send("", b"retrying");
    hub.wait_for(&retrying, "retrying");
    hub.act("/services/partners/stop");
    let queued = hub.send("", b"queued");
    is_up.store(true, SeqCst);
    rename_partner(&hub);
    hub.act("/services/partners/start");

    assert_eq!(hub.act("/reconciliation/repair?kind=orphan&to=acme-inc").json()["count"], 3);
    assert_eq!(hub.get("/reconciliation")["counts"]["orphan"], 0);
    hub.act("/messages/redeliver?status=retrying");
    for id in [&awaiting, &retrying, &queued] {
        let message = hub.wait_for(id, "awaiting_receipt");
        assert_eq!([&message["to"], &message["deliveries"][0]["partner"]], ["acme-inc"; 2]);
    }
    let seen = partner.seen();
    let message_ids: std::collections::BTreeSet<_> =
        seen.iter().map(|it| it.headers.get("Message-ID")).collect();
    assert_eq!((seen.len(), message_ids.len()), (4, 3));
    post_receipt(&hub, &seen[0], "acme");
    hub.wait_for(&awaiting, "delivered");
}

#[test]
fn one_new_name_is_never_given_to_several_partners() {
    let globex = "[partners.globex]\nas2_id = \"GLOBEX\"\ncertificates = [\"acme.crt\"]\nurl = \"http://127.0.0.1:1/\"\n";
    let hub = Hub::start(&async_partner("http://127.0.0.1:1/", globex, "enabled = false"));
    hub.send("", b"order");
    hub.api("POST", "/messages?from=hub&to=globex", b"order").expect(201);
    hub.api("DELETE", "/partners/globex?confirm=true", b"").expect(204);
    rename_partner(&hub);
    assert_problem(
        hub.api("POST", "/reconciliation/repair?kind=orphan&to=acme-inc", b""),
        422,
        "acme, globex",
    );
}

#[test]
fn a_receipt_that_we_owe_reaches_a_renamed_partner() {
    let is_up = Arc::new(AtomicBool::new(false));
    let flag = is_up.clone();
    let partner =
        Endpoint::start(move |_| Reply::Status(if flag.load(SeqCst) { 200 } else { 503 }));
    let hub = Hub::start(&format!("url = \"{}\"{INBOX}", partner.url));
    let mut outbound = Partner::outbound("owed");
    outbound.receipt =
        Some(consign_as2::ReceiptWanted { signed: true, url: Some(partner.url.clone()) });
    Partner::post(&hub.as2_url(), &Partner::pack(&outbound, "order.edi", b"order")).unwrap();
    let id = text(&hub.items("/messages")[0]["id"]);
    let state = || hub.message(&id)["receipt_delivery"]["state"].clone();
    eventually("a failed try", || (state() == "retrying").then_some(()));
    rename_partner(&hub);
    is_up.store(true, SeqCst);
    let end =
        eventually("its end", || Some(state()).filter(|it| it == "delivered" || it == "failed"));
    assert_eq!(end, "delivered");
}
