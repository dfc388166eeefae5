//! Which servers are trusted, and which of them get a login.

use std::fs;

use consign_config::Config;

use crate::{Site, assert_reported};

/// The one that messages to Acme carry.
const LOGIN: [(&str, &str); 2] = [("http_user", "north"), ("http_password", "pa$word")];

fn with_trust_store(file: &str) -> Site {
    let store = format!(
        "<certificates identifier=\"ssl_trust_certs\" filename=\"%home%/{file}\" \
         password=\"changeit\"/><processor "
    );
    Site::new().replace("config.xml", "<processor ", &store)
}

fn with_start_script(site: Site, line: &str) -> Site {
    fs::create_dir(site.path("bin")).unwrap();
    fs::write(site.path("bin/start-openas2.sh"), format!("#!/bin/sh\n{line}\n")).unwrap();
    site
}

fn gets_login(config: &Config, partner: &str, url: &str) -> bool {
    let (partner, url) = (&config.partners[partner], url.parse().unwrap());
    assert!(partner.allows_receipt_url(&url), "no receipt may go to {url}");
    partner.auth.is_some() && partner.allows_login_at(&url)
}

#[test]
fn the_trust_store_replaces_the_systems_authorities_as_it_did() {
    let (config, report) = with_trust_store("keys.p12").import();
    assert!(config.partners.values().all(|partner| partner.tls.ca.len() == 4));
    assert!(config.partners["ACME"].tls.identity.is_some());
    assert_reported(&report, "is now keys/tls-trusted.crt", "<certificates>");

    let (config, _) = Site::new().import();
    assert!(config.partners.values().all(|partner| partner.tls.ca.is_empty()));
}

#[test]
fn a_trust_store_that_cannot_be_read_is_reported() {
    let (config, report) = with_trust_store("config.xml").import();
    assert!(config.partners["ACME"].tls.ca.is_empty());
    assert_reported(&report, "the system's authorities are trusted in its place", "<certificates>");
}

#[test]
fn trust_by_name_alone_is_reported_and_not_given() {
    let option = "-Dorg.openas2.cert.TrustSelfSignedCN=other.example,as2.acme.example";
    let line = format!("EXTRA_PARMS=\"$EXTRA_PARMS {option}\"");
    let (config, report) = with_start_script(Site::new(), &line).import();
    assert!(config.partners["ACME"].tls.ca.is_empty());
    assert_reported(&report, "TrustSelfSignedCN is not carried over", "to Acme");

    for site in [
        with_start_script(Site::new(), &format!("# {line}")),
        with_start_script(Site::new(), &line.replace("acme", "bolt")),
        with_start_script(with_trust_store("keys.p12"), &line),
    ] {
        let (_, report) = site.import();
        assert!(!report.contains("TrustSelfSignedCN"), "{report}");
    }
}

#[test]
fn the_port_for_receipts_gets_the_login_only_if_it_did() {
    for address in ["https://as2.acme.example:8443/mdn", "https://mdn.acme.example:8443/"] {
        let site = || Site::new().with("from Acme", &[("as2_receipt_option", address)]);
        assert!(!gets_login(&site().import().0, "ACME", address));

        let (config, report) = site().with("from Acme", &LOGIN).import();
        assert!(gets_login(&config, "ACME", address));
        assert!(!report.contains("login"), "{report}");
    }
}

#[test]
fn a_login_that_only_receipts_had_becomes_the_partners() {
    let (config, report) = Site::new().with("from Bolt", &LOGIN).import();
    assert!(gets_login(&config, "BOLT_7", "http://mdn.bolt.example:4081/"));
    assert_reported(&report, "now goes with messages too", "from Bolt");
    assert!(!report.contains("pa$word"), "{report}");
}

#[test]
fn a_login_for_receipts_at_an_unknown_address_asks_for_the_port() {
    let (_, report) = Site::new().with("from Acme", &LOGIN).import();
    assert_reported(&report, "\"host:port\" in `receipt_hosts`", "from Acme");
}

#[test]
fn a_login_for_receipts_that_cannot_be_kept_is_reported() {
    for (partnership, partner, address, password, why) in [
        ("from Acme", "ACME", "https://mdn.example:8443/", "hush", "that for messages differs"),
        ("from Acme", "ACME", "http://mdn.example:8080/", "pa$word", "ask them for an HTTPS"),
        ("from Bolt", "BOLT_7", "https://mdn.example:8443/", "hush", "without TLS"),
    ] {
        let attributes = [LOGIN[0], ("http_password", password), ("as2_receipt_option", address)];
        let (config, report) = Site::new().with(partnership, &attributes).import();
        assert!(!gets_login(&config, partner, address), "{address}");
        assert_eq!(config.partners["ACME"].auth.as_ref().unwrap().password.expose(), "pa$word");
        assert_reported(&report, why, partnership);
        assert!(!report.contains(password), "{report}");
    }
}

#[test]
fn a_client_key_for_receipts_is_kept_unless_messages_have_another() {
    let key = [
        ("https_client_keystore", "%home%/keys.p12"),
        ("https_client_keystore_password", "changeit"),
        ("https_client_cert_alias", "north"),
    ];
    let (config, report) = Site::new().with("from Bolt", &key).with("from Acme", &key).import();
    assert!(config.partners["BOLT_7"].tls.identity.is_some());
    assert_reported(&report, "a partner has one TLS client key", "from Acme");
}

#[test]
fn a_login_that_receipts_did_not_have_and_now_get_is_reported() {
    for address in ["https://as2.acme.example/mdn", "https://mdn.acme.example/"] {
        let site = Site::new().with("from Acme", &[("as2_receipt_option", address)]);
        let (config, report) = site.import();
        assert!(gets_login(&config, "ACME", address));
        assert_reported(&report, "now goes with their asynchronous receipts too", "from Acme");
    }
}

#[test]
fn a_login_in_the_url_rules_out_any_other() {
    let outbound = [
        ("as2_url", "http://north:hush@edi.bolt.example/"),
        ("custom_mime_headers", "Authorization: Bearer hush"),
        ("add_custom_mime_headers_to_http", "true"),
    ];
    let (config, report) =
        Site::new().with("to Bolt", &outbound).with("from Bolt", &LOGIN).import();
    assert_eq!(config.partners["BOLT_7"].auth.as_ref().unwrap().password.expose(), "hush");
    assert_reported(&report, "the header Authorization is left out", "to Bolt");
    assert_reported(&report, "that for messages differs", "from Bolt");
    assert!(!report.contains("hush"), "{report}");
}

#[test]
fn an_expired_certificate_in_the_trust_store_is_reported() {
    let (config, report) = with_trust_store("keys-special.p12").import();
    assert!(!config.partners["ACME"].allow_expired_certificates);
    assert_reported(&report, "the trusted certificate CN=expired has expired", "<certificates>");
}
