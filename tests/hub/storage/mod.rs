//! The data directory over the years: damage, backups, shard counts, retention and a filling disk.

mod acks;
mod backup;
mod blocked_retention;
mod damage;
mod fixture;
mod holds;
mod housekeeping;
mod included_files;
mod leases;
mod lost_end;
mod reshard;
mod restore;
mod salvage;
mod upgrade;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;

use crate::harness::{Hub, TOKEN, try_request};
use crate::statuses::INBOX;

const BLOB_BYTES: usize = 300_000;
/// A small reserve makes for segments of 1 MiB, which are quick to check.
const SMALL: &str = "[settings]\nmin_free_space = \"8MiB\"\n";

/// Everything goes to `inbox`; `settings` go under `[settings]`.
fn inbox(settings: &str) -> String {
    format!("{SMALL}{settings}\n{INBOX}")
}

/// As `inbox`, with deliveries waiting for that target to be started.
fn stopped_inbox() -> String {
    inbox("").replace("directory = \"inbox\"", "directory = \"inbox\"\nenabled = false")
}

/// Bytes that occur nowhere else.
fn document(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// By message ID, which is also in the order of arrival.
type Documents = BTreeMap<String, Vec<u8>>;

/// Every third is a blob. Each is named `{seed}`.
fn send_mixed(hub: &Hub, seeds: std::ops::Range<u64>) -> Documents {
    let send = |seed| {
        let content = document(seed, if seed % 3 == 2 { BLOB_BYTES } else { 2000 });
        (hub.send(&format!("&file_name={seed}"), &content), content)
    };
    seeds.map(send).collect()
}

/// `None` unless the hub serves it to its end.
fn payload(hub: &Hub, id: &str) -> Option<Vec<u8>> {
    let (url, authorization) =
        (hub.url(&format!("/api/v1/messages/{id}/payload")), format!("Bearer {TOKEN}"));
    let answer = try_request("GET", &url, &[("Authorization", &authorization)], b"").ok()?;
    (answer.status == 200).then_some(answer.body)
}

#[track_caller]
fn assert_serves(hub: &Hub, documents: &Documents) {
    for (id, content) in documents {
        assert!(
            payload(hub, id).as_ref() == Some(content),
            "message {id} is not served as it was sent"
        );
    }
}

/// All that the command prints, once its exit code is seen to be as expected.
#[track_caller]
fn consign(hub: &Hub, arguments: &[&str], code: i32) -> String {
    let output = hub.command(arguments).stdin(Stdio::null()).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(code), "consign {arguments:?}: {text}");
    text
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

fn scratch() -> TempDir {
    TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// Every file below a directory, in order.
fn files_under(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        paths.flat_map(|it| if it.is_dir() { files_under(&it) } else { vec![it] }).collect();
    files.sort();
    files
}

fn files_ending(directory: &Path, extension: &str) -> Vec<PathBuf> {
    files_under(directory)
        .into_iter()
        .filter(|it| it.extension().is_some_and(|it| it == extension))
        .collect()
}

fn segments(hub: &Hub) -> Vec<PathBuf> {
    files_ending(&hub.path(""), "log")
}

/// A second flip undoes the first.
fn flip(path: &Path, offset: usize) {
    let (file, mut byte) = (fs::File::options().read(true).write(true).open(path).unwrap(), [0]);
    file.read_exact_at(&mut byte, offset as u64).unwrap();
    file.write_all_at(&[byte[0] ^ 0x10], offset as u64).unwrap();
    file.sync_all().unwrap();
}

/// The first segment or blob below a directory that has these bytes, and where.
#[track_caller]
fn find(directory: &Path, bytes: &[u8]) -> (PathBuf, usize) {
    let blobs = files_under(&directory.join("blobs"));
    let mut files = files_ending(directory, "log").into_iter().chain(blobs);
    let at = |path: PathBuf| {
        Some((path.clone(), memchr::memmem::find(&fs::read(path).unwrap(), bytes)?))
    };
    files.find_map(at).expect("the bytes are stored")
}

/// A hub that is not started yet, and will have one shard.
fn single_shard(more: &str) -> Hub {
    let hub = Hub::prepare(more);
    consign_log::DataDir::open_or_create(&hub.path(""), Some(1)).unwrap();
    hub
}

/// A hub with an empty directory, to restore into. It takes the ports of `old`, which must have ended.
fn successor(old: &Hub) -> Hub {
    let mut hub = Hub::prepare("");
    files_under(&hub.path("")).iter().for_each(|file| fs::remove_file(file).unwrap());
    (hub.api_port, hub.as2_port) = (old.api_port, old.as2_port);
    hub
}

/// Has `acme` send a document again, and checks that it is answered as before and not delivered.
#[track_caller]
fn assert_is_repeat(hub: &Hub, message_id: &str, content: &[u8]) {
    let refused = || hub.get("/summary")["statuses"]["refused"].as_u64().unwrap();
    let before = refused();
    assert!(hub.receive(message_id, "again", content).disposition.is_positive());
    assert_eq!(refused(), before + 1, "{message_id} was not taken for a repeat");
}
