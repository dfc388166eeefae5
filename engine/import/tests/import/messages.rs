//! What our messages and receipts look like to a partner: headers, digests and content types.

use consign_config::{Config, DigestNames, MicDigest};

use crate::{Site, assert_reported};

const TO_HTTP: (&str, &str) = ("add_custom_mime_headers_to_http", "true");

fn headers<'a>(config: &'a Config, partner: &str) -> Vec<(&'a str, &'a str)> {
    let mut headers = Vec::from_iter(config.partners[partner].headers.iter());
    headers.sort_unstable();
    headers
}

#[test]
fn headers_that_went_on_the_request_still_do() {
    let list = "X-Routing-Office: south ; X Shape:oblong;x-routing-office : north; ";
    let site = Site::new().with("to Acme", &[("custom_mime_headers", list), TO_HTTP]);
    let (config, report) = site.import();
    assert_eq!(headers(&config, "ACME"), [("XShape", "oblong"), ("x-routing-office", "north")]);
    assert_eq!(headers(&config, "BOLT_7"), []);
    assert_reported(&report, "on the HTTP request only", "to Acme");
    assert!(!report.contains("oblong"), "{report}");
}

#[test]
fn headers_that_encryption_hid_are_not_put_on_the_request() {
    let (config, report) = Site::new().import();
    assert_eq!(headers(&config, "ACME"), []);
    assert_reported(&report, "adds no headers inside a message", "to Acme");
}

#[test]
fn a_header_that_cannot_be_sent_is_reported_without_its_value() {
    for (header, why) in [
        ("as2-version: hush", "as2-version is left out, as Consign sets it itself"),
        ("Subject: hush", "Subject is left out, as Consign sets it itself"),
        ("Authorization: Bearer hush", "Authorization is left out, as Consign sets it itself"),
        ("X-Key: hush&#10;more", "X-Key is left out, as HTTP cannot carry its value"),
        ("hush", "not written as `Name: value`"),
        ("key=hush(: 1", "not written as `Name: value`"),
        (": hush", "not written as `Name: value`"),
    ] {
        let list = format!("{header}; X-Kept: yes");
        let site = Site::new().with("to Acme", &[("custom_mime_headers", &list), TO_HTTP]);
        let (config, report) = site.import();
        assert_eq!(headers(&config, "ACME"), [("X-Kept", "yes")], "{header}");
        assert_reported(&report, why, "to Acme");
        assert!(!report.contains("hush"), "{report}");
    }
}

#[test]
fn a_token_and_the_user_agent_are_headers_too() {
    let token = [("custom_mime_headers", "Authorization: Bearer hush"), TO_HTTP];
    let (config, _) = Site::new().set("http.user.agent=Gate 1").with("to Bolt", &token).import();
    assert_eq!(headers(&config, "ACME"), [("User-Agent", "Gate 1")]);
    let expected = [("Authorization", "Bearer hush"), ("User-Agent", "Gate 1")];
    assert_eq!(headers(&config, "BOLT_7"), expected);
}

#[test]
fn digests_keep_the_spelling_that_the_partner_has_seen() {
    let flag = ("rename_digest_to_old_name", "true");
    let old = ("as2_mdn_options", "signed-receipt-micalg=optional, SHA256, sha-1");
    let new = ("as2_mdn_options", "signed-receipt-micalg=optional, sha-256");
    for (partnership, attribute, partner, expected) in [
        ("to Acme", flag, "ACME", DigestNames::Rfc3851),
        ("to Acme", flag, "BOLT_7", DigestNames::Rfc5751),
        ("from Acme", flag, "ACME", DigestNames::Rfc5751),
        // Messages to Acme are signed, with `micalg=sha-384`. Those to Bolt are not.
        ("to Acme", old, "ACME", DigestNames::Rfc5751),
        ("to Bolt", old, "BOLT_7", DigestNames::Rfc3851),
        ("to Bolt", new, "BOLT_7", DigestNames::Rfc5751),
    ] {
        let (config, report) = Site::new().with(partnership, &[attribute]).import();
        assert_eq!(config.partners[partner].digest_names, expected, "{partnership} {attribute:?}");
        assert!(!report.contains(flag.0), "{report}");
    }
}

#[test]
fn receipts_use_the_requested_digest_and_another_request_of_ours_is_reported() {
    let options = "signed-receipt-protocol=optional, pkcs7-signature; \
                   signed-receipt-micalg=optional, sha1";
    let (config, report) = Site::new().with("to Acme", &[("as2_mdn_options", options)]).import();
    assert!(config.partners.values().all(|partner| partner.mic_digest == MicDigest::Requested));
    assert_reported(&report, "with a sha384 MIC, in place of sha1", "to Acme");
}

#[test]
fn that_openas2_took_unsigned_receipts_is_reported_where_it_asked_for_signed_ones() {
    let (config, report) = Site::new().import();
    assert!(config.partners["ACME"].signed_receipt);
    assert_reported(&report, "OpenAS2 also took unsigned receipts", "to Acme");

    // The property is no part of OpenAS2's request.
    let site = Site::new().set("as2_mdn_options=signed-receipt-protocol=optional, pkcs7-signature");
    let site = site.with("to Acme", &[("as2_mdn_options", "none")]);
    let (config, report) = site.with("to Bolt", &[("as2_mdn_to", "edi@north.example")]).import();
    assert!(config.partners.values().all(|partner| !partner.signed_receipt));
    assert!(!report.contains("unsigned receipts"), "{report}");
}

#[test]
fn an_overdue_receipt_fails_the_message_after_the_same_wait() {
    let (config, _) = Site::new().set("as2_mdn_response_max_wait_seconds=600").import();
    let partner = &config.partners["ACME"];
    assert_eq!(partner.receipt_timeout.duration.as_secs(), 600);
    assert_eq!(partner.resend, None, "`resend_max_retries` is for failures only");
}

#[test]
fn the_profile_names_a_type_wherever_consign_would_otherwise_detect_one() {
    let untyped = Some("application/octet-stream");
    let no_poller =
        || Site::new().replace("partnerships.xml", "enabled=\"true\"", "enabled=\"false\"");
    let shared_poller =
        no_poller().replace("config.xml", "format=\"", "mimetype=\"text/csv\" format=\"");
    for (site, expected) in [
        (Site::new(), None),
        (Site::new().replace("config.xml", "mimetype=\"application/EDI-X12\"", ""), untyped),
        (Site::new().replace("config.xml", "EDI-X12", "octet-stream"), untyped),
        (Site::new().set("content_type=text/xml"), Some("text/xml")),
        (no_poller(), untyped),
        (shared_poller, Some("text/csv")),
    ] {
        assert_eq!(site.import().0.partners["ACME"].content_type.as_deref(), expected);
    }
}

#[test]
fn a_content_type_that_varies_is_reported() {
    let site = Site::new().with("to Acme", &[("content_type", "$attributes.kind$")]);
    let (config, report) = site.import();
    assert_eq!(config.partners["ACME"].content_type, None);
    assert_reported(&report, "a content type that varies by message", "to Acme");
}
