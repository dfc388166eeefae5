//! `kill -9` under load. `CONSIGN_KILLS` sets how often.
//!
//! The hub takes orders over AS2 and from a folder at once. It writes the former to its inbox and
//! sends the latter to a second hub, which is killed now and then too. Senders repeat what got no
//! answer, and a consumer empties each inbox, so a doubled file cannot hide behind the first.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use consign_as2::DispositionKind;

use crate::fixtures::names;
use crate::harness::{Hub, Partner, eventually, is_cluster};

const SENDERS: usize = 8;
/// So that the backlog at the end does not grow with the number of kills.
const OUTBOX_FILES_MAX: usize = 100;

fn sending_config(partner_url: &str) -> String {
    format!(
        r#"url = "{partner_url}"
[sources.outbox]
type = "file-poller"
directory = "outbox"
from = "hub"
to = "acme"
interval = "20ms"
[targets.inbox]
type = "file-writer"
directory = "inbox"
[targets.partners]
type = "as2-sender"
retry = {{ attempts = 10000, interval = "50ms", backoff = 1.0 }}
[[routes]]
name = "in"
direction = "inbound"
targets = ["inbox"]
[[routes]]
name = "out"
direction = "outbound"
targets = ["partners"]
"#
    )
}

/// The other side: the station ACME, with HUB as its partner.
pub fn start_acme() -> Hub {
    let mut acme = Hub::prepare("");
    acme.write_whole_config(
        r#"
[api]
listen = "127.0.0.1:API_PORT"
[stations.acme]
as2_id = "ACME"
keys = [{ certificate = "acme.crt", private_key = "acme.key" }]
[partners.hub]
as2_id = "HUB"
certificates = ["hub.crt"]
[sources.as2]
type = "as2-receiver"
listen = "127.0.0.1:AS2_PORT"
[targets.inbox]
type = "file-writer"
directory = "inbox"
[[routes]]
name = "in"
targets = ["inbox"]
"#,
    );
    acme.run();
    acme
}

/// Starts with its name. One in ten is large enough for a blob.
fn document(name: &str, number: usize) -> Vec<u8> {
    format!("{name}\n").repeat(if number % 10 == 9 { 20_000 } else { 300 }).into_bytes()
}

/// Sends until told to stop, each message until it is acknowledged. Returns the names.
fn send_orders(url: &str, sender: usize, is_over: &AtomicBool) -> Vec<String> {
    let numbers = (0..).take_while(|_| !is_over.load(Ordering::Relaxed));
    let send = |number| {
        let name = format!("in-{sender}-{number}");
        let packed = Partner::pack(&Partner::outbound(&name), &name, &document(&name, number));
        let answer = eventually("an answer", || {
            Partner::post(url, &packed).ok().filter(|it| it.status != 503)
        });
        let disposition = Partner::read_receipt(&answer).disposition;
        assert_eq!(disposition.kind, DispositionKind::Processed, "{name}: {disposition}");
        name
    };
    numbers.map(send).collect()
}

fn drop_files(outbox: &Path, is_over: &AtomicBool) -> Vec<String> {
    std::fs::create_dir_all(outbox).unwrap();
    let numbers = (0..).take_while(|_| !is_over.load(Ordering::Relaxed));
    let drop_one = |number| {
        std::thread::sleep(Duration::from_millis(25));
        if std::fs::read_dir(outbox).unwrap().count() >= OUTBOX_FILES_MAX {
            return None;
        }
        let name = format!("out-0-{number}");
        std::fs::write(outbox.join("next.tmp"), document(&name, number)).unwrap();
        std::fs::rename(outbox.join("next.tmp"), outbox.join(&name)).unwrap();
        Some(name)
    };
    numbers.filter_map(drop_one).collect()
}

/// Takes the finished files away, checks them, and counts them by document.
fn consume(hub: &Hub, counts: &mut BTreeMap<String, usize>) {
    for (file, content) in hub.files("inbox") {
        let name = String::from_utf8_lossy(content.split(|&byte| byte == b'\n').next().unwrap())
            .into_owned();
        let number = name.rsplit('-').next().unwrap().parse().unwrap();
        assert!(content == document(&name, number), "{file} is not whole");
        std::fs::remove_file(hub.path("inbox").join(file)).unwrap();
        *counts.entry(name).or_default() += 1;
    }
}

/// A delivery that is under way at five kills in a row fails, as it may be their cause. On a busy
/// machine that would happen by chance, unless older work gets to finish now and then.
fn wait_for_work_from_before(hub: &Hub, time: jiff::Timestamp) {
    let unfinished = format!("/messages?status=in_progress,retrying&until={time}&limit=1");
    eventually("older work to finish", || hub.items(&unfinished).is_empty().then_some(()));
}

#[test]
fn every_acknowledged_message_is_delivered_exactly_once() {
    // A cluster has a fault test of its own, and is too slow in a debug build to end every attempt
    // between five kills, after which a delivery fails.
    let kills = std::env::var("CONSIGN_KILLS")
        .map_or(if is_cluster() { 4 } else { 20 }, |text| text.parse().unwrap());
    let mut acme = start_acme();
    let mut hub = Hub::start(&sending_config(&acme.as2_url()));
    let (outbox, is_over) = (hub.path("outbox"), AtomicBool::new(false));
    let urls = [(); SENDERS].map(|()| hub.as2_url());
    let (mut counts, mut random) = (BTreeMap::new(), fastrand::Rng::with_seed(9));

    let (inbound, outbound) = std::thread::scope(|scope| {
        let (urls, is_over) = (&urls, &is_over);
        let senders: Vec<_> =
            (0..SENDERS).map(|n| scope.spawn(move || send_orders(&urls[n], n, is_over))).collect();
        let dropper = scope.spawn(|| drop_files(&outbox, is_over));
        let killing = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let mut killed_at = jiff::Timestamp::now();
            for kill in 0..kills {
                if kill % 4 == 3 {
                    wait_for_work_from_before(&hub, killed_at);
                }
                // The poller takes nothing in its first second, and each kill must hit both directions.
                eventually("outbound traffic", || (!acme.files("inbox").is_empty()).then_some(()));
                std::thread::sleep(Duration::from_millis(random.u64(0..300)));
                hub.kill();
                killed_at = jiff::Timestamp::now();
                if kill % 4 == 3 {
                    acme.crash_and_restart();
                }
                [&hub, &acme].into_iter().for_each(|hub| consume(hub, &mut counts));
                hub.run();
            }
        }));
        is_over.store(true, Ordering::Relaxed);
        killing.unwrap();
        let inbound: Vec<_> =
            senders.into_iter().flat_map(|sender| sender.join().unwrap()).collect();
        (inbound, dropper.join().unwrap())
    });

    hub.wait_for_count("delivered", inbound.len() + outbound.len());
    acme.wait_for_count("delivered", outbound.len());
    [&hub, &acme].into_iter().for_each(|hub| consume(hub, &mut counts));
    println!("{kills} kills, {} messages in, {} out", inbound.len(), outbound.len());
    let expected: BTreeMap<_, _> =
        inbound.into_iter().chain(outbound).map(|name| (name, 1)).collect();
    let wrong: Vec<_> = expected.keys().filter(|&name| counts.get(name) != Some(&1)).collect();
    assert!(counts == expected, "lost or doubled: {wrong:?}");
    for directory in [hub.path("inbox"), hub.path("outbox"), acme.path("inbox")] {
        let mut files = names(&hub, directory.to_str().unwrap());
        files.retain(|name| directory.join(name).is_file());
        assert_eq!(files, [""; 0]);
    }
}

#[test]
fn a_file_in_one_hubs_outbox_arrives_under_its_name_in_the_others_inbox() {
    let acme = start_acme();
    let hub = Hub::start(&sending_config(&acme.as2_url()));
    std::fs::create_dir_all(hub.path("outbox")).unwrap();
    std::fs::write(hub.path("outbox/Bestellung Köln 7.edi"), b"K\xf6ln\r\n7\n").unwrap();
    let id = crate::statuses::only_message(&hub, "delivered");
    acme.wait_for_count("delivered", 1);
    assert_eq!(acme.files("inbox")["Bestellung Köln 7.edi"], b"K\xf6ln\r\n7\n");
    assert!(hub.files("outbox").is_empty());
    let receipt = hub.api("GET", &format!("/messages/{id}/payload?stage=receipt"), b"").text();
    assert!(
        receipt.contains("MDN-sent-automatically; processed")
            && receipt.contains("pkcs7-signature"),
        "{receipt}"
    );
}
