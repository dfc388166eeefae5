//! A whole hub of each format, as a crash left it and as its backup, whose work must go on.
//!
//! It uses no certificate, so that the fixtures hold no private key and nothing in them expires.

use std::collections::BTreeSet;

use consign_log::FORMAT_VERSION;
use consign_model::{DeliveryState, Status};
use serde_json::{Value, json};

use super::fixture::{CENTURY, copy_file, copy_files, essence, fixture};
use super::*;
use crate::fixtures::{Connection, NO_LAYERS, PROCESSED, bare_receipt, plain};
use crate::harness::{Endpoint, Partner, Reply, Seen, eventually, request};
use crate::statuses::only_message;
use crate::users::{PASSWORD, add_user, log_in};

/// Each message goes to the target that its file name names, and holds that name.
const POSTERS: [&str; 5] = ["taken", "refusing", "busy", "silent", "stopped"];

fn configuration(endpoint: &Endpoint, reminder: &str) -> String {
    let url = &endpoint.url;
    let mut text = format!(
        "[api]\nlisten = \"127.0.0.1:API_PORT\"\n\
         {SMALL}retention = {CENTURY}\nrepeat_window = {CENTURY}\n\
         reminders = 1\nreminder_delays = [{reminder}]\n\
         [stations.hub]\nas2_id = \"HUB\"\n\
         [sources.as2]\ntype = \"as2-receiver\"\nlisten = \"127.0.0.1:AS2_PORT\"\n\
         [partners.acme]\nas2_id = \"ACME\"\n{NO_LAYERS}url = \"{url}\"\nsign = \"none\"\n\
         encrypt = \"none\"\nreceipt = \"async\"\nsigned_receipt = false\nreceipt_timeout = {CENTURY}\n\
         [targets.partners]\ntype = \"as2-sender\"\n\
         [[routes]]\nfile_name = \"partners\"\ntargets = [\"partners\"]\n"
    );
    for name in POSTERS {
        text += &format!(
            "[targets.{name}]\ntype = \"http-poster\"\nurl = \"{url}\"\ntimeout = \"1h\"\n\
             retry = {{ interval = {CENTURY}, max_interval = {CENTURY} }}\n\
             [[routes]]\nfile_name = \"{name}\"\ntargets = [\"{name}\"]\n"
        );
    }
    text
}

fn receive_order(hub: &Hub) {
    let packed = Partner::pack(&plain("<order@acme>"), "taken", b"taken");
    assert_eq!(Partner::post(&hub.as2_url(), &packed).unwrap().status, 200);
}

/// `hub` holds the fixture's files. `release` runs once it is seen to be whole.
fn assert_work_goes_on(mut hub: Hub, format: u8, release: impl Fn(&Hub)) {
    let expected = fs::read(fixture(format).join("hub/expected.json")).unwrap();
    let expected: Value = serde_json::from_slice(&expected).unwrap();
    let messages = expected["messages"].as_array().unwrap();
    let endpoint = Endpoint::start(|_| Reply::Status(200));
    hub.write_whole_config(&configuration(&endpoint, CENTURY));
    assert_says(&consign(&hub, &["verify"], 0), &[&format!("Whole: {} messages", messages.len())]);
    hub.run();

    assert_eq!(hub.items("/messages").len(), messages.len());
    for message in messages.iter().filter(|it| it["file_name"] != "silent") {
        let mut found = essence(&hub, message["id"].as_str().unwrap());
        let lines = found["history"].as_array_mut().unwrap();
        lines.pop_if(|last| last.as_str().unwrap().starts_with("restored from the backup"));
        assert_eq!(found, *message);
    }
    log_in(&hub, "ann", PASSWORD);
    let bearer = format!("Bearer {}", expected["token"].as_str().unwrap());
    request("GET", &hub.url("/api/v1/summary"), &[("Authorization", &bearer)], b"").expect(200);
    assert!(hub.items("/audit").iter().any(|entry| entry["action"] == "service_stopped"));
    let seen_by = |alert: &Value| alert["acknowledged_by"] == "admin";
    assert!(hub.items("/alerts?kind=message_failed").iter().any(seen_by));

    release(&hub);
    assert_eq!(endpoint.wait_for(1)[0].text(), "silent");
    assert_eq!(crate::folder_faults::service(&hub, "stopped")["state"], "stopped");
    receive_order(&hub);
    hub.act("/services/stopped/start");
    hub.act("/messages/redeliver?status=error,retrying");
    let awaiting = hub.message(&only_message(&hub, "awaiting_receipt"));
    let delivery = &awaiting["deliveries"][0];
    let fields = format!(
        "{PROCESSED}\r\nOriginal-Message-ID: {}",
        delivery["as2_message_id"].as_str().unwrap()
    );
    assert_eq!(Partner::post(&hub.as2_url(), &bare_receipt(&fields)).unwrap().status, 200);
    hub.wait_for_count("delivered", 7);
    let mut posted: Vec<_> = endpoint.seen().iter().map(Seen::text).collect();
    posted.sort();
    assert_eq!(posted, ["busy", "refusing", "silent", "stopped", "stopped"]);
    assert!(hub.stop().success());
    consign(&hub, &["verify"], 0);
}

fn empty_hub() -> Hub {
    successor(&Hub::prepare(""))
}

#[test]
fn the_work_of_a_crashed_hub_of_every_format_goes_on() {
    for format in 1..=FORMAT_VERSION {
        let hub = empty_hub();
        copy_files(&fixture(format).join("hub/data"), &hub.path(""));
        assert_work_goes_on(hub, format, |_| ());
    }
}

#[test]
fn a_password_is_reset_in_a_directory_of_every_format_and_the_other_users_stay() {
    for format in 1..=FORMAT_VERSION {
        let (mut hub, endpoint) = (empty_hub(), Endpoint::start(|_| Reply::Status(200)));
        copy_files(&fixture(format).join("hub/data"), &hub.path(""));
        let output = hub.command(&["password", "reset"]).output().unwrap();
        hub.write_whole_config(&configuration(&endpoint, CENTURY));
        hub.run();
        log_in(&hub, "admin", String::from_utf8(output.stdout).unwrap().trim());
        log_in(&hub, "ann", PASSWORD);
        assert!(!hub.path("users.json").exists());
    }
}

#[test]
fn the_work_in_a_backup_of_every_format_goes_on() {
    for format in 1..=FORMAT_VERSION {
        let hub = empty_hub();
        consign(&hub, &["restore", "--from", text(&fixture(format).join("hub/backup"))], 0);
        assert_work_goes_on(hub, format, |hub| {
            for hold in hub.items("/holds") {
                hub.act(&format!("/holds/{}/release", hold["id"].as_str().unwrap()));
            }
        });
    }
}

/// Run it with `CONSIGN_BIN` set to a release, to write the fixture of that release's format.
#[test]
#[ignore = "writes the fixture of a new format"]
fn write_the_hub_of_this_format() {
    let endpoint = Endpoint::start(|seen| match &seen.body[..] {
        b"refusing" => Reply::Status(400),
        b"busy" => Reply::Status(503),
        b"silent" => Reply::Silence,
        _ => Reply::Status(200),
    });
    let mut hub = empty_hub();
    let send = |hub: &Hub, name: &str, status| {
        hub.wait_for(&hub.send(&format!("&file_name={name}"), name.as_bytes()), status);
    };
    hub.write_whole_config(&configuration(&endpoint, "\"50ms\""));
    hub.run();
    add_user(&hub, "ann", "operator");
    let token = hub.api("POST", "/tokens", br#"{"name": "erp", "role": "viewer"}"#).expect(201);
    hub.act("/services/stopped/stop");
    send(&hub, "stopped", "stalled");
    hub.write_whole_config(&configuration(&endpoint, CENTURY));
    hub.act("/config/reload");
    send(&hub, "stopped", "in_progress");
    receive_order(&hub);
    receive_order(&hub);
    hub.wait_for_count("delivered", 1);
    send(&hub, "refusing", "error");
    let alert = hub.items("/alerts?kind=message_failed").remove(0);
    hub.act(&format!("/alerts/{}/acknowledge", alert["id"].as_str().unwrap()));
    send(&hub, "busy", "retrying");
    send(&hub, "partners", "awaiting_receipt");
    hub.wait_for(&hub.send("", &document(1, 70_000)), "not_routed");
    send(&hub, "silent", "in_progress");
    eventually("the attempt", || endpoint.seen().pop().filter(|seen| seen.body == b"silent"));
    let unfinished = Partner::pack(&plain("<unfinished@acme>"), "taken", b"taken");
    let mut connection = Connection::to(hub.as2_port);
    connection.send_head(&unfinished, "Content-Length: 5\r\n").send("ta");
    only_message(&hub, "received");

    let listed = hub.items("/messages");
    let messages: Vec<_> =
        listed.iter().map(|it| essence(&hub, it["id"].as_str().unwrap())).collect();
    let statuses: BTreeSet<_> = messages.iter().filter_map(|it| it["status"].as_str()).collect();
    let states: BTreeSet<_> =
        messages.iter().filter_map(|it| it["deliveries"][0]["state"].as_str()).collect();
    assert_eq!((statuses.len(), states.len()), (Status::ALL.len(), DeliveryState::ALL.len()));
    let backup = scratch();
    consign(&hub, &["backup", "--to", text(backup.path())], 0);
    hub.kill();

    let manifest: Value =
        serde_json::from_slice(&fs::read(hub.path("manifest.json")).unwrap()).unwrap();
    let directory = fixture(manifest["format"].as_u64().unwrap() as u8).join("hub");
    assert!(!directory.exists(), "a fixture that exists is a promise, and is never written again");
    // The backup notes where the configuration was, which is a path on this machine.
    let list = backup.path().join("backup.json");
    let own_path = text(&hub.path("")).trim_end_matches('/').to_owned();
    fs::write(&list, fs::read_to_string(&list).unwrap().replace(&own_path, "/var/lib/consign"))
        .unwrap();
    copy_files(backup.path(), &directory.join("backup"));
    for file in files_under(&hub.path("")) {
        let name = file.strip_prefix(hub.path("")).unwrap();
        // The hub makes these anew, and they are large or name this machine.
        if !["ballast", "catalog", "lock", "log.txt"].iter().any(|it| name.starts_with(it)) {
            copy_file(&file, &directory.join("data").join(name));
        }
    }
    let expected = json!({ "token": token["token"], "messages": messages });
    fs::write(directory.join("expected.json"), format!("{expected:#}\n")).unwrap();
}
