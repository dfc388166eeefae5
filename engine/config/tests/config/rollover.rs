//! Which key is in force when.

use consign_cms::{Identity, KeyKind};
use consign_config::{Config, NoCertificate};
use jiff::Timestamp;

use crate::site::Site;

fn day(date: &str) -> Timestamp {
    format!("{date}T00:00:00Z").parse().unwrap()
}

/// OLD is valid through 2020, and NEW from June 2020 to June 2021, to be used from December.
fn config() -> Config {
    let site = Site::new();
    for (name, start, kind) in [
        ("OLD", "2020-01-01", KeyKind::Rsa2048),
        ("NEW", "2020-06-01", KeyKind::Rsa2048),
        ("EC", "2020-07-01", KeyKind::Ec),
    ] {
        site.save(name, &Identity::self_signed(name, day(start), 366, kind).unwrap());
    }
    let text = r#"
        [[stations.hub.keys]]
        certificate = "NEW.crt"
        private_key = "NEW.key"
        from = 2020-12-01
        [[stations.hub.keys]]
        certificate = "OLD.crt"
        private_key = "OLD.key"
        [stations.hub]
        as2_id = "SAME"
        [partners.strict]
        as2_id = "SAME"
        certificates = ["OLD.crt", { certificate = "NEW.crt", from = "2020-12-01T01:00:00+01:00" }, "EC.crt"]
        [partners.lenient]
        as2_id = "LENIENT"
        certificates = ["NEW.crt", "OLD.crt"]
        allow_expired_certificates = true
    "#;
    site.load(text).unwrap()
}

#[test]
fn the_newest_key_that_has_started_is_used_and_all_are_accepted() {
    let config = config();
    let (hub, partner) = (&config.stations["hub"], &config.partners["strict"]);
    for (date, expected) in
        [("2020-03-01", "CN=OLD"), ("2020-11-30", "CN=OLD"), ("2020-12-01", "CN=NEW")]
    {
        assert_eq!(hub.signing_key(day(date)).unwrap().certificate().subject(), expected);
        assert_eq!(partner.encryption_certificate(day(date)).unwrap().subject(), expected);
    }
    assert_eq!(
        (hub.decryption_keys().count(), partner.verification_certificates().count()),
        (2, 3)
    );
    assert!(hub.signing_key(day("2019-01-01")).is_none());
}

#[test]
fn an_expired_certificate_loads_and_is_used_only_where_allowed() {
    let (config, now) = (config(), day("2022-01-01"));
    assert!(config.warnings[0].message.contains("expired on 2021-06-02"));
    let refusal = config.partners["strict"].encryption_certificate(now);
    assert!(matches!(refusal, Err(NoCertificate::Expired(..))));
    assert_eq!(config.partners["lenient"].encryption_certificate(now).unwrap().subject(), "CN=NEW");
    assert_eq!(config.stations["hub"].signing_key(now).unwrap().certificate().subject(), "CN=NEW");
}
