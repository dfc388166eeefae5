//! Each partner goes on seeing the keys that its partnerships named.

use consign_config::Config;
use jiff::Timestamp;

use crate::{Site, assert_reported};

fn signer<'a>(config: &'a Config, partner: &str) -> &'a str {
    let key = config.stations["NORTH"].signing_key_for(&config.partners[partner], Timestamp::now());
    key.unwrap().certificate().subject()
}

fn recipient<'a>(config: &'a Config, partner: &str) -> &'a str {
    config.partners[partner].encryption_certificate(Timestamp::now()).unwrap().subject()
}

fn without_fallback() -> Site {
    Site::new().replace("partnerships.xml", " x509_alias_fallback=\"north-next\"", "")
}

#[test]
fn a_partnerships_own_key_signs_for_that_partner_only() {
    for site in [Site::new(), without_fallback()] {
        let site = site.with_alias("to Acme", "sender", "north-next");
        let (config, report) = site.with_alias("from Acme", "receiver", "north-next").import();
        assert_eq!(signer(&config, "ACME"), "CN=north-next");
        assert_eq!(signer(&config, "BOLT_7"), "CN=north");
        assert_eq!(config.partners["BOLT_7"].sign_with, None);
        assert_eq!(config.stations["NORTH"].decryption_keys().count(), 2);
        assert!(!report.contains("now signed with") && !report.contains("Warnings"), "{report}");
    }
}

#[test]
fn so_does_the_key_of_a_second_partner_element_with_our_id() {
    let second = "<partner name=\"Next\" as2_id=\"NORTH\" x509_alias=\"north-next\"/>";
    let (config, _) = without_fallback()
        .replace("partnerships.xml", "<partnerships>", &format!("<partnerships>{second}"))
        .replace(
            "partnerships.xml",
            "\"to Acme\">\n    <sender name=\"Nörth\"/>",
            "\"to Acme\"><sender name=\"Next\"/>",
        )
        .import();
    assert_eq!(signer(&config, "ACME"), "CN=north-next");
    assert_eq!(signer(&config, "BOLT_7"), "CN=north");
    assert_eq!(config.partners["BOLT_7"].sign_with, None);
}

#[test]
fn of_our_two_keys_for_a_partner_both_decrypt_and_that_for_messages_signs() {
    let (config, report) =
        without_fallback().with_alias("from Acme", "receiver", "north-next").import();
    assert_eq!(signer(&config, "ACME"), "CN=north");
    assert_eq!(config.stations["NORTH"].decryption_keys().count(), 2);
    let text = "receipts are now signed with `north` in place of `north-next`";
    assert_reported(&report, text, "from Acme");
}

#[test]
fn a_partner_that_only_sends_keeps_the_key_of_its_receipts() {
    let only_sender = "<partnership name=\"from Cog\">\
                       <sender as2_id=\"COG\" x509_alias=\"acme\"/>\
                       <receiver name=\"Nörth\" x509_alias=\"north-next\"/>\
                       </partnership></partnerships>";
    let (config, _) =
        without_fallback().replace("partnerships.xml", "</partnerships>", only_sender).import();
    assert_eq!(signer(&config, "COG"), "CN=north-next");
    assert_eq!(signer(&config, "ACME"), "CN=north");
}

#[test]
fn of_a_partners_two_certificates_both_verify_and_the_outbound_one_encrypts() {
    // `bolt` starts after `acme`, so dates alone would always choose it.
    for (outbound, inbound) in [("acme", "bolt"), ("bolt", "acme")] {
        let site = Site::new().with_alias("to Acme", "receiver", outbound);
        let (config, report) = site.with_alias("from Acme", "sender", inbound).import();
        assert_eq!(recipient(&config, "ACME"), format!("CN={outbound}"));
        assert_eq!(config.partners["ACME"].verification_certificates().count(), 2);
        assert!(!report.contains("Warnings"), "{report}");
    }
}

#[test]
fn a_partners_fallback_only_verifies() {
    let aliases = "x509_alias=\"acme\" x509_alias_fallback=\"bolt\"";
    let (config, _) =
        Site::new().replace("partnerships.xml", "x509_alias=\"acme\"", aliases).import();
    assert_eq!(recipient(&config, "ACME"), "CN=acme");
    assert_eq!(config.partners["ACME"].verification_certificates().count(), 2);
}

#[test]
fn nothing_is_encrypted_to_a_certificate_that_only_verified() {
    let (config, report) = Site::new().with_alias("to Acme", "receiver", "gone").import();
    assert!(config.partners["ACME"].url.is_none());
    assert_reported(&report, "nothing can be sent without their certificate", "to Acme");
}
