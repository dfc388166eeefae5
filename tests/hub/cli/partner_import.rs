//! `consign partners import`, into a running hub and into a file.

use std::fs;

use serde_json::json;

use super::*;

const SHEET: &str = "\
Name;AS2 ID;Certificates;Tags;auth.username;auth.password
acme;;;retail;;
bolt;0042;certs/bölt.crt;retail, north;hub;a secret
";

/// Outside the hub's directory, with the certificate that it names.
fn sheet_directory(hub: &Hub) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("certs")).unwrap();
    fs::copy(hub.path("hub.crt"), directory.path().join("certs/bölt.crt")).unwrap();
    fs::write(directory.path().join("partners.csv"), SHEET).unwrap();
    directory
}

#[test]
fn a_spreadsheet_and_its_certificates_reach_a_running_hub_whole_or_not_at_all() {
    let mut hub = Hub::prepare("");
    let text = fs::read_to_string(hub.path("consign.toml")).unwrap();
    hub.write_whole_config(&format!("include = [\"partners/*.toml\"]\n{text}"));
    hub.run();
    let directory = sheet_directory(&hub);
    let sheet = directory.path().join("partners.csv");
    let import = |hub: &Hub, options: &str| {
        run(hub, &format!("partners import {} {options}", sheet.display()))
    };
    let before = hub.get("/config");
    let preview = import(&hub, "--dry-run").expect(0);
    assert!(preview.contains("1 added, 1 changed, 0 unchanged. This was a dry run"), "{preview}");
    fs::write(&sheet, format!("{SHEET}cog;1,23E+11\ndot;DOT;;;a:b;another secret\n")).unwrap();
    let refused = import(&hub, "");
    assert!(refused.errors.contains("row 5, column `auth.username`"), "{}", refused.errors);
    assert!(!refused.errors.contains("secret"), "{}", refused.errors);
    refused.fails(1, "row 4, column `AS2 ID`");
    assert_eq!(hub.get("/config"), before);
    assert!(!hub.path("keys").exists());

    fs::write(&sheet, SHEET).unwrap();
    let partners = json!([
        { "row": 2, "name": "acme", "result": "changed", "changed_keys": ["tags"] },
        { "row": 3, "name": "bolt", "result": "added", "changed_keys": [] },
    ]);
    assert_eq!(import(&hub, "--json --into partners/new.toml").json()["partners"], partners);
    let after = hub.get("/config");
    assert_eq!(import(&hub, "").expect(0).trim(), "0 added, 0 changed, 2 unchanged.");
    assert_eq!(hub.get("/config"), after);
    drop(directory);
    assert!(hub.stop().success());
    hub.run();
    let bolt = hub.get("/partners/bolt");
    assert_eq!([&bolt["as2_id"], &bolt["file"]], ["0042", "partners/new.toml"]);
    assert!(hub.items("/certificates").iter().any(|certificate| certificate["name"] == "bolt"));

    let answer = hub.api("POST", "/partner-import", b"as2_id,certificates\nNew Co,acme.crt");
    assert_eq!(answer.expect(200)["partners"][0]["name"], "new-co");
}

#[test]
fn a_configuration_file_takes_a_spreadsheet_with_no_hub_running() {
    let hub = Hub::prepare("");
    let directory = sheet_directory(&hub);
    let import = |sheet: &Path, options: &str| {
        run(&hub, &format!("partners import {} --config consign.toml {options}", sheet.display()))
    };
    let text = || fs::read_to_string(hub.path("consign.toml")).unwrap();
    let (sheet, before) = (directory.path().join("partners.csv"), text());
    import(&sheet, "--dry-run").expect(0);
    assert_eq!(text(), before);
    assert!(import(&sheet, "").expect(0).contains("1 added, 1 changed"));
    assert!(import(&sheet, "").expect(0).contains("2 unchanged"));

    // A certificate within the configuration's directory is named where it is.
    fs::create_dir(hub.path("sheets")).unwrap();
    fs::write(hub.path("sheets/more.csv"), "as2_id,certificates\nCOG,../hub.crt").unwrap();
    import(Path::new("sheets/more.csv"), "").expect(0);
    assert!(text().contains("[partners.cog]\nas2_id = \"COG\"\ncertificates = [\"hub.crt\"]"));
    drop(directory);
    assert!(run(&hub, "check").expect(0).contains("3 partners"));
}
