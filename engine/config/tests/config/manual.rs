//! The manual's examples work, and it leaves no setting out.

use openssl::pkcs12::Pkcs12;

use crate::site::{ACME, HUB, Site};

const MANUAL: &str = include_str!("../../../../docs/configuration.md");

fn examples() -> impl Iterator<Item = &'static str> {
    MANUAL.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next())
}

#[test]
fn each_example_passes_when_added_to_the_first() {
    let site = Site::new();
    for stem in ["hub-2027", "bolt", "tls", "company-ca"] {
        site.save(stem, &HUB);
    }
    site.save("bolt-2027", &ACME);
    let store =
        Pkcs12::builder().pkey(HUB.private_key()).cert(HUB.certificate().x509()).build2("secret");
    site.write("east.p12", store.unwrap().to_der().unwrap());
    site.write("password.txt", "secret\n");

    let mut text = String::new();
    for example in examples() {
        text.push_str(example);
        let config = site.load(&text).unwrap_or_else(|error| panic!("{error}\n{example}"));
        assert_eq!(config.warnings, []);
    }
    assert!(examples().count() > 5);
}

#[test]
fn every_key_is_in_the_manual() {
    let site = Site::new();
    let kinds = [
        ("sources", "as2-receiver"),
        ("sources", "file-poller"),
        ("sources", "sftp-server"),
        ("sources", "sftp-poller"),
        ("targets", "sftp-writer"),
        ("sources", "s3-poller"),
        ("targets", "s3-writer"),
        ("targets", "file-writer"),
        ("targets", "http-poster"),
        ("targets", "as2-sender"),
        ("targets", "mailbox"),
    ];
    let typed = kinds.map(|(section, kind)| format!("[{section}.x]\ntype = '{kind}'"));
    let tables = [
        "[api]",
        "[api.tls]",
        "[settings]",
        "[smtp]",
        "[stations.x]",
        "[[stations.x.keys]]",
        "[partners.x]",
        "[partners.x.tls]",
        "[[routes]]",
    ];
    for table in tables.iter().copied().chain(typed.iter().map(String::as_str)) {
        let mistakes = site.mistakes(format!("{table}\nqqqq = 1"));
        let (_, keys) =
            mistakes.iter().find_map(|it| it.split_once("unknown key; use one of: ")).unwrap();
        for key in keys.split(", ") {
            assert!(MANUAL.contains(&format!("`{key}`")), "{table}: {key}");
        }
    }
}
