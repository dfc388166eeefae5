//! Each format has a data directory under tests/fixtures, which every later release must open whole.
//!
//! Its deadlines, and the retention it is opened with, are a century long.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;

use consign_log::{BLOCK_BYTES, FORMAT_VERSION};
use consign_model::{DeliveryState, Stage, Status};
use serde_json::{Value, json};

use super::*;
use crate::harness::{Endpoint, Partner, Reply, eventually, history};
use crate::statuses::only_message;

pub(super) const CENTURY: &str = "\"36500d\"";
const ORDER: &[u8] = b"an order";

pub(super) fn fixture(format: u8) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}"))
}

fn settings(retention: &str, reminder: &str) -> String {
    format!(
        "{SMALL}retention = {retention}\nrepeat_window = {CENTURY}\nreminders = 1\n\
         reminder_delays = [{reminder}]\n"
    )
}

/// Leaves out the zeros with which a segment is filled in advance.
pub(super) fn copy_file(from: &Path, to: &Path) {
    let mut bytes = fs::read(from).unwrap();
    if from.extension().is_some_and(|it| it == "log") {
        // A batch ends in zeros that may fill no more than its last block.
        let last = bytes.iter().rposition(|&byte| byte != 0).unwrap_or(0);
        bytes.truncate(last.next_multiple_of(BLOCK_BYTES) + BLOCK_BYTES);
    }
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::write(to, bytes).unwrap();
}

pub(super) fn copy_files(from: &Path, to: &Path) {
    for file in files_under(from) {
        copy_file(&file, &to.join(file.strip_prefix(from).unwrap()));
    }
}

/// What must stay the same about a message.
pub(super) fn essence(hub: &Hub, id: &str) -> Value {
    let message = hub.message(id);
    let pick = |of: &Value, fields: &[&str]| {
        Value::from_iter(fields.iter().map(|&it| (it, of[it].clone())))
    };
    let fields = [
        "id",
        "status",
        "direction",
        "from",
        "to",
        "file_name",
        "as2_message_id",
        "size",
        "created_at",
    ];
    let mut essence = pick(&message, &fields);
    // The first release did not show the Message-IDs that it had sent.
    if message["direction"] == "outbound" {
        essence["as2_message_id"] = Value::Null;
    }
    let deliveries = message["deliveries"].as_array().unwrap().iter();
    essence["deliveries"] =
        deliveries.map(|it| pick(it, &["target", "state", "attempts", "resolution"])).collect();
    essence["history"] = history(&message).lines().collect();
    let checksum = |stage: &Stage| {
        let answer = hub.api("GET", &format!("/messages/{id}/payload?stage={stage}"), b"");
        let digits = openssl::sha::sha256(&answer.body).map(|byte| format!("{byte:02x}")).concat();
        (answer.status == 200).then(|| (stage.name(), digits))
    };
    essence["sha256"] = Stage::ALL.iter().filter_map(checksum).collect();
    essence
}

#[test]
fn every_format_opens_whole() {
    for format in 1..=FORMAT_VERSION {
        let (source, mut hub) =
            (fixture(format).join("data"), Hub::prepare(&settings(CENTURY, CENTURY)));
        copy_files(&source, &hub.path(""));
        let expected = fs::read(fixture(format).join("messages.json")).unwrap();
        let expected: Vec<Value> = serde_json::from_slice(&expected).unwrap();
        let report = consign(&hub, &["verify"], 0);
        assert!(report.starts_with(&format!("Whole: {} messages", expected.len())), "{report}");

        hub.run();
        assert_eq!(hub.items("/messages?limit=1000").len(), expected.len());
        let total = &hub.get("/reports/partners")["total"];
        let reported = ["inbound", "outbound"].map(|it| total[it]["messages"].as_u64().unwrap());
        assert_eq!(reported.iter().sum::<u64>(), expected.len() as u64);
        for mut message in expected {
            if message["deliveries"][0]["state"] == "delivering" {
                message["deliveries"][0]["state"] = "queued".into();
                message["history"]
                    .as_array_mut()
                    .unwrap()
                    .push("attempt interrupted: lease expired".into());
            }
            let id = message["id"].as_str().unwrap();
            assert_eq!(essence(&hub, id), message);
            assert_eq!(hub.message(id)["history"][0]["code"] == "uncoded", format == 1);
        }
        ["expired", "indexed", "replayed"]
            .iter()
            .for_each(|key| assert_is_repeat(&hub, key, ORDER));
    }
}

/// Each outbound message goes to the target that its file name names.
fn configuration(endpoint: &Endpoint, settings: &str) -> String {
    let url = &endpoint.url;
    let mut text = format!(
        "url = \"{url}\"\nreceipt = \"async\"\nreceipt_timeout = {CENTURY}\n{settings}\
         [targets.partners]\ntype = \"as2-sender\"\n[[routes]]\nfile_name = \"partners\"\ntargets = [\"partners\"]\n"
    );
    for name in ["taken", "refusing", "busy", "silent", "stopped"] {
        text += &format!(
            "[targets.{name}]\ntype = \"http-poster\"\nurl = \"{url}\"\nenabled = {}\ntimeout = \"1h\"\n\
             retry = {{ interval = {CENTURY}, max_interval = {CENTURY} }}\n\
             [[routes]]\nfile_name = \"{name}\"\ntargets = [\"{name}\"]\n",
            name != "stopped"
        );
    }
    text
}

fn write_every_state(hub: &mut Hub) -> std::net::TcpStream {
    let endpoint = Endpoint::start(|seen| match &seen.body[..] {
        b"refusing" => Reply::Status(400),
        b"busy" => Reply::Status(503),
        b"silent" => Reply::Silence,
        _ => Reply::Status(200),
    });
    let send = |hub: &Hub, name: &str, status| {
        let id = hub.send(&format!("&file_name={name}"), name.as_bytes());
        hub.wait_for(&id, status);
        id
    };
    hub.write_config(&configuration(&endpoint, &settings("\"1s\"", "\"50ms\"")));
    hub.run();
    hub.receive("expired", "taken", ORDER);
    eventually("retention", || hub.items("/messages").is_empty().then_some(()));
    send(hub, "stopped", "stalled");
    hub.reconfigure(&configuration(&endpoint, &settings(CENTURY, CENTURY)));
    hub.receive("indexed", "taken", ORDER);
    hub.send("&file_name=taken", &document(1, 70_000));
    hub.wait_for_count("delivered", 2);
    send(hub, "refusing", "error");
    send(hub, "busy", "retrying");
    send(hub, "partners", "awaiting_receipt");
    // So far becomes copies, an index and a checkpoint. The rest is to be replayed.
    assert!(hub.stop().success());
    consign(hub, &["reshard", "--shards", "1"], 0);
    hub.run();
    hub.receive("replayed", "taken", ORDER);
    assert_is_repeat(hub, "replayed", ORDER);
    hub.act(&format!("/deliveries/{}-0/discard", send(hub, "refusing", "error")));
    send(hub, "partners", "awaiting_receipt");
    Partner::post(&hub.as2_url(), &Partner::open(&endpoint.seen().pop().unwrap()).1).unwrap();
    hub.wait_for_count("delivered", 4);
    hub.wait_for(&hub.send("", &document(2, 70_000)), "not_routed");
    send(hub, "stopped", "in_progress");
    send(hub, "silent", "in_progress");
    eventually("the attempt", || endpoint.seen().pop().filter(|seen| seen.body == b"silent"));

    let packed = Partner::pack(&Partner::outbound("unfinished"), "taken", ORDER);
    let mut stream = std::net::TcpStream::connect(("127.0.0.1", hub.as2_port)).unwrap();
    let line =
        format!("POST /as2 HTTP/1.1\r\nHost: hub\r\nContent-Length: {}\r\n", packed.body.len());
    stream
        .write_all(
            &[line.as_bytes(), &packed.headers.to_bytes(), b"\r\n", &packed.body[..100]].concat(),
        )
        .unwrap();
    only_message(hub, "received");
    stream
}

#[test]
#[ignore = "writes the fixture of a new format"]
fn write_the_fixture_of_this_format() {
    let mut hub = Hub::prepare("");
    let _unfinished = write_every_state(&mut hub);
    let listed = hub.items("/messages?limit=1000");
    let messages: Vec<_> =
        listed.iter().rev().map(|it| essence(&hub, it["id"].as_str().unwrap())).collect();
    let statuses: BTreeSet<_> = messages.iter().filter_map(|it| it["status"].as_str()).collect();
    let states: BTreeSet<_> =
        messages.iter().filter_map(|it| it["deliveries"][0]["state"].as_str()).collect();
    assert_eq!((statuses.len(), states.len()), (Status::ALL.len(), DeliveryState::ALL.len()));
    hub.kill();

    // One that exists is a promise, and is never written again.
    let spare = scratch();
    let directory = Some(fixture(FORMAT_VERSION))
        .filter(|it| !it.join("data").exists())
        .unwrap_or(spare.path().into());
    let files = ["log-2", "blobs"].into_iter().flat_map(|name| files_under(&hub.path(name)));
    for file in files.chain([hub.path("manifest.json")]) {
        copy_file(&file, &directory.join("data").join(file.strip_prefix(hub.path("")).unwrap()));
    }
    fs::write(directory.join("messages.json"), format!("{:#}\n", json!(messages))).unwrap();
}
