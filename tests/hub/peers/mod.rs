//! What real partners' software needs of us, and what it sends.

mod certificates;
mod document_types;
mod edi_forms;
pub mod framing;
mod profile;
mod receipts;
mod resend;
mod tls;

use consign_as2::{Outbound, ReceiptWanted};
use serde_json::Value;

use crate::harness::{Hub, Partner};

/// The exit status of `consign check`, and its errors and warnings.
fn check(hub: &Hub) -> (i32, String) {
    let output = hub.command(&["check", "--config", "consign.toml"]).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// Has `acme` send a message that asks for its receipt at `url`.
fn post_asking_at(hub: &Hub, message_id: &str, url: &str) {
    let receipt = Some(ReceiptWanted { signed: true, url: Some(url.to_owned()) });
    let packed =
        Partner::pack(&Outbound { receipt, ..Partner::outbound(message_id) }, "a", b"order");
    assert_eq!(Partner::post(&hub.as2_url(), &packed).unwrap().status, 200);
}

#[track_caller]
fn assert_evidence_holds(hub: &Hub, message: &Value) {
    let path = format!("/messages/{}/evidence", message["id"].as_str().unwrap());
    std::fs::write(hub.path("evidence.zip"), hub.api("GET", &path, b"").body).unwrap();
    let verified = hub.command(&["evidence", "verify", "evidence.zip"]).output().unwrap();
    let said = String::from_utf8_lossy(&verified.stdout);
    assert!(verified.status.success() && said.contains("is the content's."), "{verified:?}");
}
