//! Changing a station's key from the command line, while a partner goes on sending.

use consign_as2::{DispositionKind, ReceiptSignature};
use consign_cms::Certificate;
use openssl::x509::X509;

use super::text;
use crate::harness::{Hub, Partner, identity};

/// Standard output if it succeeds, and standard error if not.
fn keys(hub: &Hub, arguments: &[&str]) -> Result<String, String> {
    let output = hub.command(&[&["keys"], arguments].concat()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn states(hub: &Hub) -> Vec<String> {
    hub.items("/certificates?role=station").iter().map(|key| text(&key["state"])).collect()
}

/// Whether the hub took the message, and whether its receipt is signed with the old key.
fn exchange(hub: &Hub, recipient: &Certificate) -> (bool, bool) {
    let mut outbound = Partner::outbound(&fastrand::u64(..).to_string());
    outbound.encrypt.as_mut().unwrap().recipient = recipient.clone();
    let answer = Partner::post(&hub.as2_url(), &Partner::pack(&outbound, "a", b"order")).unwrap();
    let receipt = Partner::read_receipt(&answer);
    let is_taken = receipt.disposition.kind == DispositionKind::Processed;
    (is_taken, matches!(receipt.signature, ReceiptSignature::Verified(_)))
}

#[test]
fn a_new_key_signs_only_after_a_switch_and_the_old_one_goes_only_once_it_is_unused() {
    let mut hub = Hub::start("");
    let old = identity("hub").certificate().clone();
    let old_name = &old.fingerprint_hex()[..8];
    assert_eq!(exchange(&hub, &old), (true, true));

    keys(&hub, &["new", "hub"]).unwrap();
    hub.crash_and_restart();
    assert_eq!(states(&hub), ["signing", "standby"]);
    assert_eq!(exchange(&hub, &old), (true, true));
    let name = text(&hub.items("/certificates?role=station")[1]["fingerprint"])[..8].to_lowercase();
    let pem = keys(&hub, &["certificate", "hub", &name]).unwrap();
    let new = Certificate::from_x509(X509::from_pem(pem.as_bytes()).unwrap()).unwrap();

    assert!(keys(&hub, &["switch", "hub", &name]).unwrap_err().contains("certificate: acme"));
    keys(&hub, &["switch", "hub", &name, "--from", "1926-01-01"]).unwrap_err();
    keys(&hub, &["switch", "hub", &name, "--from", "2h", "--confirm"]).unwrap();
    assert_eq!(states(&hub), ["signing", "scheduled"]);
    keys(&hub, &["standby", "hub", &name]).unwrap();
    assert!(keys(&hub, &["retire", "hub", old_name]).unwrap_err().contains("signs now"));

    assert_eq!(exchange(&hub, &new), (true, true));
    keys(&hub, &["switch", "hub", &name]).unwrap();
    assert_eq!(exchange(&hub, &old), (true, false));
    assert!(keys(&hub, &["retire", "hub", old_name]).unwrap_err().contains("encrypt to it: acme"));
    keys(&hub, &["switch", "hub", old_name]).unwrap();
    assert_eq!(states(&hub), ["signing", "superseded"]);
    keys(&hub, &["switch", "hub", &name, "--confirm"]).unwrap();

    assert_eq!(exchange(&hub, &new), (true, false));
    assert!(keys(&hub, &["retire", "hub", old_name]).unwrap().contains("acme"));
    assert_eq!(states(&hub), ["signing"]);
    assert_eq!(exchange(&hub, &old), (false, false));
}
