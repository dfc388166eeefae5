//! Parties with a certificate for each purpose, and partners that keep to one of our keys.

use consign_as2::{Policy, Receipt, ReceiptSignature, Request};
use consign_cms::Identity;

use super::{check, post_asking_at};
use crate::fixtures::{assert_evidence_holds, newest};
use crate::harness::{Endpoint, Hub, Partner, Reply, Seen, Usage, eventually, identity, issue};

/// Our station has the keys `ours`. `partners` starts in the table of `acme`.
fn config(ours: &[&str], url: &str, partners: &str) -> String {
    let key = |name| format!("{{ certificate = \"{name}.crt\", private_key = \"{name}.key\" }}");
    format!(
        r#"
[api]
listen = "127.0.0.1:API_PORT"
[sources.as2]
type = "as2-receiver"
listen = "127.0.0.1:AS2_PORT"
[stations.hub]
as2_id = "HUB"
keys = [{}]
[targets.partners]
type = "as2-sender"
[[routes]]
direction = "outbound"
targets = ["partners"]
[partners.acme]
as2_id = "ACME"
url = "{url}"
receipt = "none"
{partners}
"#,
        ours.iter().map(key).collect::<Vec<_>>().join(", ")
    )
}

fn policy(recipient: &Identity, signer: &Identity) -> Policy {
    Policy {
        identities: vec![recipient.clone()],
        certificates: vec![signer.certificate().clone()],
        require_signature: true,
        require_encryption: true,
        ..Policy::new(jiff::Timestamp::now())
    }
}

#[track_caller]
fn assert_opens(seen: &Seen, recipient: &Identity, signer: &Identity) {
    let request = Request::new(seen.headers.clone()).unwrap();
    consign_as2::unpack(&request, &seen.body, policy(recipient, signer)).unwrap();
}

#[track_caller]
fn assert_signed_by(headers: &consign_as2::Headers, body: &[u8], signer: &Identity) -> Receipt {
    let receipt = Receipt::parse(headers, body, &policy(signer, signer)).unwrap();
    assert!(matches!(receipt.signature, ReceiptSignature::Verified(_)), "{:?}", receipt.signature);
    receipt
}

#[test]
fn key_usage_chooses_the_certificate_on_both_sides_whichever_is_newer() {
    let (mut hub, partner) = (Hub::prepare(""), Endpoint::start(|_| Reply::Status(200)));
    let they_decrypt = issue(&hub, "their-encryption", "acme", Usage::Encryption, -100..300);
    let they_sign = issue(&hub, "their-signing", "acme-new", Usage::Signing, -10..390);
    let we_sign = issue(&hub, "our-signing", "hub", Usage::Signing, -100..300);
    let we_decrypt = issue(&hub, "our-encryption", "hub-new", Usage::Encryption, -10..390);
    let theirs = "certificates = [\"their-encryption.crt\", \"their-signing.crt\"]";
    hub.write_whole_config(&config(&["our-signing", "our-encryption"], &partner.url, theirs));
    let (code, said) = check(&hub);
    assert!(code == 0 && !said.contains("key usage") && !said.contains("told apart"), "{said}");
    hub.run();

    hub.send("", b"invoice");
    assert_opens(&partner.wait_for(1)[0], &they_decrypt, &we_sign);
    let mut outbound = Partner::outbound("1");
    outbound.sign.as_mut().unwrap().identity = they_sign;
    outbound.encrypt.as_mut().unwrap().recipient = we_decrypt.certificate().clone();
    let answer = Partner::post(&hub.as2_url(), &Partner::pack(&outbound, "a", b"order")).unwrap();
    assert!(assert_signed_by(&answer.headers, &answer.body, &we_sign).disposition.is_positive());

    for certificate in hub.items("/certificates") {
        let is_for_signing = certificate["file"].as_str().unwrap().contains("signing");
        let state = if is_for_signing { "signing" } else { "encrypting" };
        assert_eq!(certificate["state"], state, "{certificate}");
    }
}

#[test]
fn check_warns_of_certificates_that_cannot_serve_or_cannot_be_told_apart() {
    let hub = Hub::prepare("");
    issue(&hub, "signing", "acme", Usage::Signing, -5..395);
    issue(&hub, "encryption", "acme", Usage::Encryption, -5..395);
    issue(&hub, "authority", "acme-new", Usage::Authority, -50..350);
    issue(&hub, "one", "acme", Usage::Any, -5..395);
    issue(&hub, "other", "acme-new", Usage::Any, -5..395);
    for (ours, theirs, warning) in [
        (&["hub"][..], "\"signing.crt\"", "signing.crt does not allow encryption"),
        (&["hub"], "\"encryption.crt\"", "encryption.crt does not allow signing"),
        (&["hub"], "\"one.crt\", \"authority.crt\"", "allows neither signing nor encryption"),
        (&["hub"], "\"one.crt\", \"other.crt\"", "cannot be told apart"),
        (&["encryption"], "\"acme.crt\"", "encryption.crt does not allow signing"),
        (&["signing"], "\"acme.crt\"", "signing.crt does not allow encryption"),
        (&["one", "other"], "\"acme.crt\"", "cannot be told apart"),
    ] {
        let theirs = format!("certificates = [{theirs}]");
        hub.write_whole_config(&config(ours, "http://127.0.0.1:1/", &theirs));
        let (code, said) = check(&hub);
        assert!(code == 0 && said.contains(warning), "{ours:?}, {theirs}: {said}");
    }
}

#[test]
fn one_partner_goes_on_seeing_our_old_key_in_messages_and_receipts() {
    let (mut hub, partner) = (Hub::prepare(""), Endpoint::start(|_| Reply::Status(200)));
    let old = issue(&hub, "old", "hub", Usage::Any, -100..300);
    let new = issue(&hub, "new", "hub-new", Usage::Any, -10..390);
    let partners = format!(
        "certificates = [\"acme.crt\"]\nsign_with = \"old.crt\"\n[partners.other]\nas2_id = \"OTHER\"\n\
         certificates = [\"acme.crt\"]\nreceipt = \"none\"\nurl = \"{}\"",
        partner.url
    );
    hub.write_whole_config(
        &config(&["hub", "old", "new"], &partner.url, &partners)
            .replace("private_key = \"hub.key\"", "private_key = \"hub.key\", signs = false"),
    );
    hub.run();

    hub.send("", b"invoice");
    assert_opens(&partner.wait_for(1)[0], &identity("acme"), &old);
    hub.api("POST", "/messages?from=hub&to=other", b"invoice").expect(201);
    assert_opens(&partner.wait_for(2)[1], &identity("acme"), &new);
    post_asking_at(&hub, "1", &partner.url);
    let posted = partner.wait_for(3).remove(2);
    assert_signed_by(&posted.headers, &posted.body, &old);
    assert_evidence_holds(&hub, &newest(&hub, "not_routed"));
    for (from, signer) in [("ACME", &old), ("OTHER", &new)] {
        let refused =
            consign_as2::Outbound { from: from.into(), encrypt: None, ..Partner::outbound("2") };
        let answer =
            Partner::post(&hub.as2_url(), &Partner::pack(&refused, "a", b"order")).unwrap();
        assert_signed_by(&answer.headers, &answer.body, signer);
    }

    let fingerprint = old.certificate().fingerprint_hex();
    let path = format!("/stations/hub/keys/{fingerprint}?confirm=true");
    let refusal = hub.api("DELETE", &path, b"");
    assert!(
        refusal.status / 100 == 4 && refusal.text().contains("sign_with"),
        "{}",
        refusal.text()
    );
}

#[test]
fn a_newer_certificate_for_signing_does_not_hide_that_the_one_for_encryption_expires() {
    let mut hub = Hub::prepare("");
    let expiring = issue(&hub, "encryption", "acme", Usage::Encryption, -390..10);
    issue(&hub, "signing", "acme-new", Usage::Signing, -5..395);
    let both = ["signing.crt", "encryption.crt"].map(|name| std::fs::read(hub.path(name)).unwrap());
    std::fs::write(hub.path("both.pem"), both.concat()).unwrap();
    let partner = Endpoint::start(|_| Reply::Status(200));
    hub.write_whole_config(&config(&["hub"], &partner.url, "certificates = [\"both.pem\"]"));
    hub.run();

    hub.send("", b"invoice");
    assert_opens(&partner.wait_for(1)[0], &expiring, &identity("hub"));
    let alert = eventually("the alert", || hub.items("/alerts?kind=certificate_expiring").pop());
    assert!(alert.to_string().contains("CN=encryption"), "{alert}");
}
