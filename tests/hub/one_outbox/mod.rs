//! One source for many partners: a folder for each, or one file that is split by its EDI receivers.

mod folders;
mod many_partners;
mod polled_files;
mod posted_files;

use std::fs;

use serde_json::Value;

use crate::harness::{Hub, eventually};

/// `acme` and `bolt`, each with its name in upper case as its EDI ID.
const PARTNERS: &str =
    "edi_ids = [\"ACME\"]\n[partners.bolt]\nas2_id = \"BOLT\"\nedi_ids = [\"ZZ:BOLT\"]\n";
const INBOXES: &str = "[targets.inbox]\ntype = \"file-writer\"\ndirectory = \"inbox\"\n\
                       file_name = \"{to}/{file_name}\"\n[[routes]]\ntargets = [\"inbox\"]\n";
/// `acme` has a queue of its own, which is stopped and full at two. All others get `inbox`.
const ACME_IS_FULL: &str = "[targets.slow]\ntype = \"file-writer\"\ndirectory = \"inbox/acme\"\n\
    enabled = false\nhigh_threshold = 2\n[[routes]]\nto = \"acme\"\ntargets = [\"slow\"]\n\
    [targets.inbox]\ntype = \"file-writer\"\ndirectory = \"inbox/bolt\"\n\
    [[routes]]\nto = \"bolt\"\ntargets = [\"inbox\"]\n";
const MIXED: &str = "[sources.mixed]\ntype = \"file-poller\"\ndirectory = \"mixed\"\nfrom = \"hub\"\n\
                     to = \"{edi_receiver}\"\ninterval = \"50ms\"\nmin_age = \"0s\"\n";

/// With its line end.
fn invoice(receiver: &str, number: usize) -> String {
    format!(
        "ISA*00*          *00*          *ZZ*HUB            *ZZ*{receiver:15}*260101*1200*U*00401*\
         {number:09}*0*P*>~GS*IN*HUB*{receiver}*20260101*1200*{number}*X*004010~ST*810*0001~\
         BIG*20260101*INV{number}~SE*3*0001~GE*1*{number}~IEA*1*{number:09}~\r\n"
    )
}

/// The file appears whole, whatever `min_age` is.
fn drop_file(hub: &Hub, path: &str, content: impl AsRef<[u8]>) {
    let temporary = hub.path(format!("{path}.tmp"));
    fs::write(&temporary, content).unwrap();
    fs::rename(temporary, hub.path(path)).unwrap();
}

/// The contents of a partner's delivered files, in the order of their names.
fn delivered(hub: &Hub, partner: &str) -> Vec<String> {
    let files = hub.files(&format!("inbox/{partner}")).into_values();
    files.map(|bytes| String::from_utf8(bytes).unwrap()).collect()
}

fn message_count(hub: &Hub) -> u64 {
    let summary = hub.get("/summary");
    summary["statuses"].as_object().unwrap().values().filter_map(Value::as_u64).sum()
}

#[track_caller]
fn wait_for_held(hub: &Hub, count: usize) -> Vec<Value> {
    let held = || Some(hub.items("/held-files")).filter(|files| files.len() == count);
    eventually(&format!("{count} held files"), held)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
