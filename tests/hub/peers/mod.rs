//! What real partners' software needs of us, and what it sends.

mod certificates;
mod document_types;
mod edi_forms;
pub mod framing;
mod profile;
mod receipts;
mod resend;
mod tls;

use consign_as2::Outbound;

use crate::async_receipts::asking_at;
use crate::harness::{Hub, Partner};

/// The exit status of `consign check`, and its errors and warnings.
fn check(hub: &Hub) -> (i32, String) {
    let output = hub.command(&["check", "--config", "consign.toml"]).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// Has `acme` send a message that asks for its receipt at `url`.
fn post_asking_at(hub: &Hub, message_id: &str, url: &str) {
    let outbound = Outbound { message_id: format!("<{message_id}@acme>"), ..asking_at(url) };
    let packed = Partner::pack(&outbound, "a", b"order");
    assert_eq!(Partner::post(&hub.as2_url(), &packed).unwrap().status, 200);
}
