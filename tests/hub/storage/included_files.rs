//! A backup of a configuration in several files.

use std::fs;

use crate::harness::Hub;

#[test]
fn a_restore_has_the_included_files_and_all_that_they_name() {
    let elsewhere = tempfile::tempdir().unwrap();
    let password = elsewhere.path().join("password.txt");
    fs::write(&password, "hunter2").unwrap();
    let mut hub = Hub::prepare("");
    hub.include("partners/*.toml");
    let bolt = format!(
        "[partners.bolt]\nas2_id = 'BOLT'\ncertificates = ['../acme.crt']\n\
         auth = {{ username = 'edi', password = {{ file = {password:?} }} }}\n"
    );
    hub.write("partners/bolt.toml", bolt);
    hub.run();
    let run = |arguments: &[&str]| {
        let output = hub.command(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    run(&["backup", "--to", "backup"]);
    drop(elsewhere);
    let report = run(&["restore", "--from", "backup", "--data", "restored"]);
    assert!(report.contains("partners/bolt.toml says so"), "{report}");
    assert!(run(&["check", "--data", "restored"]).contains("2 partners"));
}
