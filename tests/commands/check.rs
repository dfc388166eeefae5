use crate::consign;

#[test]
fn a_first_runs_file_passes_from_the_default_data_directory() {
    let directory = tempfile::tempdir().unwrap();
    consign_config::first_run(&directory.path().join("data"), "127.0.0.1:4081".parse().unwrap())
        .unwrap();
    let output = consign(directory.path(), "check");
    assert_eq!((output.code, output.stderr.as_str()), (Some(0), ""));
    assert_eq!(
        output.stdout,
        "data/consign.toml is valid: 1 station, 0 partners, 1 source, 2 targets, 2 routes\n"
    );
}

#[test]
fn every_mistake_is_printed_and_the_status_is_two() {
    let directory = tempfile::tempdir().unwrap();
    let text = "[partners.acme]\nas2_id = 'A'\nsing = 'sha1'\n[settings]\nreminders = -1\n";
    std::fs::write(directory.path().join("c.toml"), text).unwrap();
    let output = consign(directory.path(), "check --config c.toml");
    assert_eq!((output.code, output.stdout.as_str()), (Some(2), ""));
    let expected = "error: c.toml:3: partners.acme.sing: unknown key; did you mean `sign`?\n\
                    error: c.toml:5: settings.reminders: -1 is out of range; use 1 to 4294967295\n";
    assert_eq!(output.stderr, expected);

    let missing = consign(directory.path(), "check --data elsewhere");
    assert_eq!(missing.code, Some(2));
    assert!(missing.stderr.starts_with("error: elsewhere/consign.toml: cannot be read"));
}

#[test]
fn a_certificate_about_to_expire_is_a_warning() {
    let directory = tempfile::tempdir().unwrap();
    consign(directory.path(), "cert new soon --days 20 --key-type ec");
    let text = "[partners.acme]\nas2_id = 'A'\ncertificates = ['soon.crt']\n";
    std::fs::write(directory.path().join("consign.toml"), text).unwrap();
    let output = consign(directory.path(), "check --data .");
    assert_eq!(output.code, Some(0));
    assert!(output.stderr.starts_with("warning: ./consign.toml:3: partners.acme.certificates[0]"));
    assert!(output.stderr.contains("expires on"), "{}", output.stderr);
}

#[test]
fn the_schema_is_printed_without_a_configuration() {
    let output = consign(tempfile::tempdir().unwrap().path(), "check --schema");
    assert_eq!((output.code, output.stderr.as_str()), (Some(0), ""));
    let schema: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    let targets = &schema["properties"]["targets"]["additionalProperties"];
    assert_eq!(targets["oneOf"][0]["x-kind"], "file-writer");
    assert_eq!(schema["properties"]["settings"]["properties"]["retention"]["default"], "90d");
}
