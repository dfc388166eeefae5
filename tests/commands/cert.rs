use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::consign;

#[test]
fn a_new_key_is_private_and_its_suggested_setting_works() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path();
    let made = consign(path, "cert new hub.2027 --common-name HUB --days 100");
    assert_eq!(made.code, Some(0), "{}", made.stderr);
    assert_eq!(path.join("hub.2027.key").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let shown: Value =
        serde_json::from_str(&consign(path, "cert show hub.2027.crt --json").stdout).unwrap();
    assert_eq!(shown["items"][0]["subject"], "CN=HUB");
    assert_eq!(shown["items"][0]["key"], "RSA, 2048 bits");
    assert_eq!(shown["items"][0]["usage"], serde_json::json!(["signing", "encryption"]));
    assert!(consign(path, "cert show hub.2027.crt").stdout.contains("(99 days left)"));

    let key = made.stdout.lines().find(|line| line.contains("private_key")).unwrap();
    std::fs::write(path.join("c.toml"), format!("[stations.s]\nas2_id = 'S'\nkeys = [{key}]"))
        .unwrap();
    assert_eq!(consign(path, "check --config c.toml").code, Some(0));
}

#[test]
fn no_file_is_ever_replaced() {
    for (existing, other) in [("hub.key", "hub.crt"), ("hub.crt", "hub.key")] {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path();
        std::fs::write(path.join(existing), "precious").unwrap();
        let output = consign(path, "cert new hub --key-type ec");
        assert_eq!(output.code, Some(1));
        assert!(output.stderr.contains(existing), "{}", output.stderr);
        assert_eq!(std::fs::read(path.join(existing)).unwrap(), b"precious");
        assert!(!path.join(other).exists());
    }
}
