//! Entries that are tried without being saved.

use consign_config::{EditError, Section};
use serde_json::{Value, json};

use crate::site::Site;

const SAVED: &str = r#"
[targets.erp]
type = "http-poster"
url = "https://erp.example/in"
auth = { username = "hub", password = "s3cret" }
"#;

#[test]
fn a_mask_stands_for_the_saved_secret_only_at_the_saved_server() {
    let site = Site::new();
    site.load(SAVED).unwrap();
    site.write("url.txt", "https://other.example/in");
    let file = site.open();
    let try_with = |changes: &[(&str, Value)]| {
        let mut entry = file.get(Section::Targets, Some("erp")).unwrap();
        for (key, value) in changes {
            entry[key] = value.clone();
        }
        file.try_entry(Section::Targets, "erp", &entry)
    };

    let trial = try_with(&[("url", json!("https://erp.example/other"))]).unwrap();
    assert_eq!(trial.servers, ["https://erp.example"]);
    for change in [
        ("url", json!("https://other.example/in")),
        ("url", json!("http://erp.example/in")),
        ("url", json!("https://erp.example:8443/in")),
        ("url", json!("https://erp.example@other.example/in")),
        ("url", json!({ "file": "url.txt" })),
        ("proxy", json!("http://other.example:3128")),
    ] {
        let Err(EditError::Invalid(error)) = try_with(std::slice::from_ref(&change)) else {
            panic!("{change:?} is not refused");
        };
        assert_eq!(error.problems[0].key, "targets.erp.auth", "{change:?}");
        assert!(error.problems[0].message.contains("only to the saved server"), "{change:?}");
    }
    let typed = ("auth", json!({ "username": "hub", "password": "new" }));
    try_with(&[("url", json!("https://other.example/in")), typed]).unwrap();
    assert_eq!(site.text(), SAVED);
}
