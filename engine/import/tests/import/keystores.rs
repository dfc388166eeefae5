//! Certificates with a key usage, or past their end.
//!
//! `keys-special.p12` has the keys `north`, `bolt` and `signing`, and the certificates `acme`,
//! `encrypting` and `expired`. `signing` and `encrypting` allow only what they are called after.

use jiff::Timestamp;

use crate::{Site, assert_reported};

fn site() -> Site {
    let site = Site::new().set("store=%home%/keys-special.p12");
    site.replace("partnerships.xml", " x509_alias_fallback=\"north-next\"", "")
}

#[test]
fn key_usage_alone_tells_a_pair_apart() {
    let site = site().with_alias("to Acme", "receiver", "encrypting");
    let (config, report) = site.with_alias("from Acme", "sender", "signing").import();
    let partner = &config.partners["ACME"];
    let recipient = partner.encryption_certificate(Timestamp::now()).unwrap();
    assert_eq!(recipient.subject(), "CN=encrypting");
    assert!(partner.certificates.iter().all(|certificate| certificate.from.is_none()));
    assert!(!report.contains("Consign encrypts to") && !report.contains("Warnings"), "{report}");
}

#[test]
fn where_consign_encrypts_to_another_certificate_the_report_says_so() {
    for (alias, why) in [("signing", "key usage"), ("expired", "that is not valid now")] {
        let (config, report) = site().with_alias("to Acme", "receiver", alias).import();
        let recipient = config.partners["ACME"].encryption_certificate(Timestamp::now()).unwrap();
        assert_eq!(recipient.subject(), "CN=acme");
        assert_reported(&report, &format!("to `acme` in place of `{alias}`"), "to Acme");
        assert_reported(&report, why, "to Acme");
    }
}

#[test]
fn only_the_partner_that_uses_an_expired_certificate_may() {
    let site = site().replace("partnerships.xml", "alias=\"acme\"", "alias=\"expired\"");
    let (config, _) = site.import();
    assert!(config.partners["ACME"].allow_expired_certificates);
    assert!(!config.partners["BOLT_7"].allow_expired_certificates);
}
