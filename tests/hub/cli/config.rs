//! `consign config` and `consign check --no-secrets`, as a pipeline uses them.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::run;
use crate::harness::{Hub, identity};

const BOLT: &str = "[partners.bolt]\nas2_id = 'BOLT'\ncertificates = ['bolt.crt']\ntimeout = '2m'\n\
                    auth = { username = 'edi', password = 'hunter2' }\n";

fn pem(name: &str) -> Vec<u8> {
    identity(name).certificate().x509().to_pem().unwrap()
}

/// A hub, and in `git` a checkout of its configuration that lacks the private key.
fn start() -> Hub {
    let mut hub = Hub::prepare("");
    hub.include("partners/*.toml");
    for directory in ["", "git/"] {
        hub.write(&format!("{directory}partners/bolt.toml"), BOLT);
        hub.write(&format!("{directory}partners/bolt.crt"), pem("acme"));
    }
    for name in ["consign.toml", "hub.crt", "acme.crt"] {
        fs::copy(hub.path(name), hub.path("git").join(name)).unwrap();
    }
    hub.run();
    hub
}

fn revision(hub: &Hub) -> String {
    let shown = run(hub, "config diff git").out;
    shown.split_whitespace().last().unwrap().to_owned()
}

#[test]
fn a_pipeline_checks_compares_and_applies_without_seeing_a_secret() {
    let mut hub = start();
    run(&hub, "check --config git/consign.toml").fails(2, "hub.key");
    let checked = run(&hub, "check --config git/consign.toml --no-secrets").expect(0);
    assert!(checked.contains("private_key: the file hub.key"), "{checked}");
    hub.write("git/partners/bolt.toml", BOLT.replace("'2m'", "'120s' # agreed\nsign = 'SHA256'"));
    assert!(run(&hub, "config diff git").expect(0).starts_with("Nothing differs in meaning."));

    hub.write("git/partners/bolt.toml", BOLT.replace("2m", "3m").replace("hunter2", "hunter3"));
    hub.write("git/partners/bolt.crt", pem("hub"));
    hub.write(
        "git/partners/cog.toml",
        "[partners.cog]\nas2_id = 'COG'\nheaders = { K = 'hunter4' }",
    );
    let expected = "~ partners.bolt.auth.password: its secret\n\
                    ~ partners.bolt.timeout: \"2m\" -> \"3m\"\n\
                    + partners.cog: {\"as2_id\":\"COG\",\"headers\":{\"K\":\"********\"}}\n\
                    ~ the content of partners/bolt.crt\n\
                    Files: partners/bolt.toml, partners/cog.toml\n";
    let shown = run(&hub, "config diff git").expect(3);
    assert!(shown.starts_with(expected), "{shown}");

    let apply = format!("config apply git --revision {}", revision(&hub));
    assert!(run(&hub, &apply).expect(0).contains("Applied."));
    assert!(run(&hub, &apply).expect(0).contains("Nothing to apply."));
    let audited = hub.items("/audit").remove(0);
    assert_eq!(
        (&audited["action"], &audited["details"][2]),
        (&json!("config_applied"), &json!("partners.cog"))
    );
    hub.crash_and_restart();
    for _ in 0..hub.nodes() {
        let certificates = hub.items("/certificates?name=bolt");
        assert_eq!(certificates[0]["fingerprint"], identity("hub").certificate().fingerprint_hex());
    }
    fs::remove_file(hub.path("git/partners/cog.toml")).unwrap();
    assert!(run(&hub, "config apply git").expect(0).starts_with("- partners.cog"));
    assert!(!hub.path("partners/cog.toml").exists());
    assert!(!hub.log().contains("hunter"));
}

#[test]
fn nothing_is_applied_after_a_mistake_another_change_or_an_edit_on_the_hub() {
    let hub = start();
    hub.keep_to_first_node();
    hub.write("git/partners/bolt.crt", pem("hub"));
    let seen = revision(&hub);
    hub.write("git/partners/cog.toml", "\n[partners.cog]\nas2_id = 'BOLT'");
    run(&hub, "config apply git").fails(2, "git/partners/cog.toml:3: partners.cog.as2_id");
    fs::remove_file(hub.path("git/partners/cog.toml")).unwrap();

    hub.api("PUT", "/settings", br#"{"reminders": 7}"#).expect(200);
    run(&hub, &format!("config apply git --revision {seen}")).fails(4, "since it was compared");
    hub.write("partners/bolt.toml", format!("{BOLT}# by hand"));
    run(&hub, "config apply git").fails(1, "--confirm");

    let text = fs::read_to_string(hub.path("consign.toml")).unwrap();
    for (name, cause) in [("manifest.json", "hub's own"), ("../secret", "not within")] {
        let text = format!("{text}\nwebhook = {{ file = '{name}' }}");
        let key_files = json!({ name: BASE64_STANDARD.encode("http://127.0.0.1:9/") });
        let body = json!({ "text": text, "key_files": key_files }).to_string();
        let refusal = hub.api("POST", "/config/apply?confirm=true", body.as_bytes()).expect(422);
        assert!(refusal["detail"].as_str().unwrap().contains(cause), "{refusal}");
    }
    assert_eq!(fs::read(hub.path("partners/bolt.crt")).unwrap(), pem("acme"));
    assert_eq!(hub.get("/settings")["reminders"], 7);

    run(&hub, "config apply git --confirm").expect(0);
    assert_eq!(fs::read_to_string(hub.path("partners/bolt.toml")).unwrap(), BOLT);
}
