//! What an import carries over, and what it reports.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use consign_connectors::As2Receiver;
use jiff::{Timestamp, ToSpan};

use crate::Site;

const CONFIGURATION: &str = include_str!("expected.toml");

#[test]
fn partners_keys_ports_and_folders_are_carried_over() {
    assert_eq!(Site::new().imported_text(), CONFIGURATION);
}

#[test]
fn the_rest_is_listed_and_no_secret_is() {
    let site = Site::new();
    fs::create_dir_all(site.path("files/pending")).unwrap();
    fs::write(site.path("files/pending/one"), "").unwrap();
    let (_, report) = site.import();
    assert_eq!(report, fs::read_to_string(site.path("out/import-report.txt")).unwrap());
    let report = report.replace(site.path("").to_str().unwrap(), "SITE/");
    assert_eq!(report, include_str!("expected-report.txt"));
    assert!(["changeit", "pa$word", "hush"].iter().all(|secret| !report.contains(secret)));
}

#[test]
fn each_alias_gets_its_own_key_from_every_kind_of_keystore() {
    for store in ["keys.p12", "keys-legacy.p12", "keys-ber.p12"] {
        let (config, _) = Site::new().set(&format!("store=%home%/{store}")).import();
        let station = &config.stations["NORTH"];
        let subjects = station.keys.iter().map(|key| key.identity.certificate().subject());
        assert_eq!(Vec::from_iter(subjects), ["CN=north", "CN=north-next"], "{store}");
        let signer = station.signing_key(Timestamp::now() + 1.second()).unwrap();
        assert_eq!(signer.certificate().subject(), "CN=north", "the fallback must not sign");
        for (partner, subject) in [("ACME", "CN=acme"), ("BOLT_7", "CN=bolt")] {
            assert_eq!(config.partners[partner].certificates[0].certificate.subject(), subject);
        }
    }
}

#[test]
fn secrets_are_for_the_owner_and_a_partners_private_key_stays_behind() {
    let site = Site::new();
    site.import();
    for file in ["consign.toml", "keys/north.key", "keys/north-next.key"] {
        let mode = site.path("out").join(file).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{file}");
    }
    assert!(!site.path("out/keys/bolt.key").exists());
}

#[test]
fn files_read_alike_however_they_were_saved() {
    type Save = fn(&str) -> Vec<u8>;
    let latin1: Save =
        |text| text.replace("UTF-8", "ISO-8859-1").chars().map(|c| c as u8).collect();
    let windows: Save = |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into();
    let utf16: Save =
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for save in [latin1, windows, utf16] {
        let mut site = Site::new();
        for file in ["config.xml", "partnerships.xml", "openas2.properties"] {
            let saved = save(&site.text(file));
            site = site.write(file, saved);
        }
        assert_eq!(site.imported_text(), CONFIGURATION);
    }
}

#[test]
fn station_names_the_other_side() {
    let (config, report) = Site::new().import_as(&["Bolt"]).unwrap();
    assert_eq!(Vec::from_iter(config.stations.values().map(|it| &it.as2_id)), ["BOLT/7"]);
    assert!(config.sources.values().all(|it| it.settings.get::<As2Receiver>().is_some()));
    assert!(report.contains("does not join one of our stations to a partner"), "{report}");
}

#[test]
fn without_pollers_the_only_private_key_marks_our_side() {
    let (config, _) = Site::new()
        .replace(
            "partnerships.xml",
            "pollerConfig enabled=\"true\"",
            "pollerConfig enabled=\"false\"",
        )
        .replace("partnerships.xml", "x509_alias=\"bolt\"", "x509_alias=\"acme\"")
        .replace("config.xml", "interval=\"2\"", "enabled=\"false\"")
        .import();
    assert_eq!(Vec::from_iter(config.stations.keys()), ["NORTH"]);
}

#[test]
fn an_https_port_gets_its_key_or_is_reported() {
    let (config, _) = Site::new().set("use.tls=true").import();
    let receiver: &As2Receiver = config.sources["as2-tls"].settings.get().unwrap();
    assert!(receiver.listen.port() == 7443 && receiver.tls.is_some());

    let site = Site::new().set("use.tls=true").write("tls.jks", [0xfe, 0xed, 0xfe, 0xed, 0]);
    let site = site.replace(
        "config.xml",
        "ssl_keystore=\"%home%/keys.p12",
        "ssl_keystore=\"%home%/tls.jks",
    );
    let (config, report) = site.import();
    assert!(!config.sources.contains_key("as2-tls"));
    assert!(report.contains("nothing listens on HTTPS port 7443") && report.contains("keytool"));
}

#[test]
fn a_poller_never_sends_what_openas2_held_back() {
    let filter = "fileextensionexcludefilter=\"bak\"";
    let (config, report) =
        Site::new().replace("partnerships.xml", "interval=\"9\"", filter).import();
    assert!(!config.sources["outbox-ACME"].enabled);
    assert!(report.contains("`fileextensionexcludefilter` has no counterpart"), "{report}");
}

#[test]
fn a_partner_without_a_certificate_is_reported_and_sent_nothing() {
    let site = Site::new().replace("partnerships.xml", "alias=\"acme\"", "alias=\"gone\"");
    let (config, report) = site.import();
    assert!(config.partners["ACME"].url.is_none());
    assert!(report.contains("the alias `gone` is not in the keystore"), "{report}");
}
