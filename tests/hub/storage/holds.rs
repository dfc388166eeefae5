//! A restored hub acts on nothing outside until a person releases it.

use std::fs;

use super::backup::back_up;
use super::*;
use crate::alerts::{open_alerts, outwait_polling, wait_for_alert, wait_for_no_alert};
use crate::harness::{Endpoint, Partner, Reply, eventually, free_port};

pub fn held(hub: &Hub) -> Vec<String> {
    hub.items("/holds").iter().map(|hold| hold["id"].as_str().unwrap().to_owned()).collect()
}

fn poller(name: &str, directory: &Path) -> String {
    format!(
        "[sources.{name}]\ntype = \"file-poller\"\ndirectory = {directory:?}\n\
         from = \"hub\"\nto = \"acme\"\ninterval = \"20ms\"\n"
    )
}

#[track_caller]
fn wait_until_taken(file: &Path) {
    eventually("the file to be taken", || (!file.exists()).then_some(()));
}

#[test]
fn a_drill_takes_no_file_and_sends_nothing_until_each_is_released() {
    let (outbox, from) = (scratch(), scratch());
    let (partner_port, webhook_port) = (free_port(), free_port());
    let partner_url = format!("http://127.0.0.1:{partner_port}/");
    let settings =
        format!("webhook = \"http://127.0.0.1:{webhook_port}/\"\nnotify_interval = \"50ms\"");
    let mut old = Hub::start(&format!(
        "url = \"{partner_url}\"\n{}{}",
        inbox(&settings),
        poller("outbox", outbox.path())
    ));
    let mut packed = Partner::pack(&Partner::outbound("order"), "order", b"order");
    packed.headers.push("Receipt-Delivery-Option", &partner_url);
    Partner::post(&old.as2_url(), &packed).unwrap();
    old.wait_for_count("delivered", 1);
    back_up(&old, from.path());
    old.kill();
    let partner = Endpoint::start_on(partner_port, |_| Reply::Status(200));
    let webhook = Endpoint::start_on(webhook_port, |_| Reply::Status(200));
    let file = outbox.path().join("production.txt");
    fs::write(&file, "an order of the hub that still runs").unwrap();

    let mut hub = successor(&old);
    let report = consign(&hub, &["restore", "--from", text(from.path())], 0);
    hub.run();
    let id = hub.send("&file_name=new", b"order");
    outwait_polling(&hub);
    hub.crash_and_restart();
    outwait_polling(&hub);
    assert!(file.exists(), "the drill has taken the file");
    assert_eq!((partner.count(), webhook.count(), hub.files("inbox").len()), (0, 0, 0));
    assert_says(&report, &["targets are held: inbox", "pollers are held: outbox"]);
    assert_eq!(held(&hub), ["target:inbox", "poller:outbox", "receipts", "notices"]);
    assert_says(&consign(&hub, &["holds"], 0), &["poller:outbox"]);
    wait_for_alert(&hub, "restore_held");
    assert_eq!(hub.items("/audit").last().unwrap()["action"], "backup_restored");

    hub.act("/services/inbox/start");
    hub.wait_for(&id, "delivered");
    consign(&hub, &["holds", "release", "receipts"], 0);
    partner.wait_for(1);
    assert_says(&consign(&hub, &["holds", "release", "poller:outbx"], 1), &["no poller:outbx"]);
    hub.act("/holds/notices/release");
    assert_says(&webhook.wait_for(1)[0].text(), &["restore_held"]);
    assert_eq!(hub.items("/audit")[0]["action"], "hold_released");
    hub.crash_and_restart();
    assert!(held(&hub) == ["poller:outbox"] && file.exists());
    hub.act("/holds/poller:outbox/release");
    wait_until_taken(&file);
    wait_for_no_alert(&hub, "restore_held");
    assert_eq!(hub.records(consign_control::Collection::Holds), 0);
}

#[test]
fn what_is_added_or_enabled_later_is_held_too_and_what_was_stopped_stays_stopped() {
    let (outbox, from) = (scratch(), scratch());
    let spare = "[targets.spare]\ntype = \"file-writer\"\ndirectory = \"spare\"\n";
    let mut old = Hub::start(&(stopped_inbox() + spare));
    old.act("/services/spare/stop");
    let id = old.send("", b"order");
    back_up(&old, from.path());
    old.kill();
    let file = outbox.path().join("production.txt");
    fs::write(&file, "order").unwrap();

    let mut hub = successor(&old);
    consign(&hub, &["restore", "--hold", "--from", text(from.path())], 0);
    hub.write_config(&(inbox("") + spare + &poller("outbox", outbox.path())));
    hub.run();
    outwait_polling(&hub);
    assert!(file.exists() && hub.files("inbox").is_empty());

    // A backup of a held hub does not hand its holds on.
    let (again, mut free) = (scratch(), successor(&old));
    back_up(&hub, again.path());
    consign(&hub, &["holds", "release", "all"], 0);
    wait_until_taken(&file);
    hub.wait_for(&id, "delivered");
    let services = hub.items("/services");
    assert_eq!(services.iter().find(|it| it["name"] == "spare").unwrap()["state"], "stopped");
    assert!(hub.act("/holds/all/release").json()["items"].as_array().unwrap().is_empty());
    hub.kill();

    consign(&free, &["restore", "--no-hold", "--from", text(again.path())], 0);
    free.run();
    free.wait_for(&id, "delivered");
    assert!(held(&free).is_empty() && open_alerts(&free, "restore_held").is_empty());
}
