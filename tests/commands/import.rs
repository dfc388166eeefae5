use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::consign;

/// A directory with the importer's sample installation in `openas2`.
fn installation() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let config = directory.path().join("openas2/config");
    fs::create_dir_all(&config).unwrap();
    let sample =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("engine/import/tests/import/site/config");
    for file in sample.read_dir().unwrap().map(Result::unwrap) {
        fs::copy(file.path(), config.join(file.file_name())).unwrap();
    }
    directory
}

#[test]
fn what_a_partner_relies_on_is_imported_and_passes_the_check() {
    let directory = installation();
    let path = directory.path().join("openas2/config/partnerships.xml");
    let habits = r#"<attribute name="custom_mime_headers" value="X-Token: hush; AS2-To: hush"/>
                    <attribute name="add_custom_mime_headers_to_http" value="true"/>
                    <attribute name="rename_digest_to_old_name" value="true"/>
                    </partnership>"#;
    let text = fs::read_to_string(&path).unwrap().replacen("</partnership>", habits, 1);
    fs::write(path, text.replacen("<sender ", "<sender x509_alias=\"north-next\" ", 1)).unwrap();

    let import = consign(directory.path(), "import openas2 openas2 --out data");
    assert_eq!((import.code, import.stderr.as_str()), (Some(0), ""));
    for entry in ["the header AS2-To is left out", "OpenAS2 also took unsigned receipts"] {
        assert!(import.stdout.contains(entry), "{}", import.stdout);
    }
    assert!(["hush", "pa$word", "changeit"].iter().all(|secret| !import.stdout.contains(secret)));

    let written = fs::read_to_string(directory.path().join("data/consign.toml")).unwrap();
    for line in [
        r#"headers = { X-Token = "hush" }"#,
        r#"digest_names = "rfc3851""#,
        r#"mic_digest = "requested""#,
        r#"sign_with = "keys/north-next.crt""#,
    ] {
        assert!(written.contains(line), "{written}");
    }
    let check = consign(directory.path(), "check");
    assert_eq!((check.code, check.stderr.as_str()), (Some(0), ""));
}

#[test]
fn an_import_that_fails_names_the_cause_and_writes_nothing() {
    let directory = installation();
    fs::write(directory.path().join("other.properties"), "store.password=guess").unwrap();
    let arguments = "import openas2 openas2 --out data --properties other.properties";
    let import = consign(directory.path(), arguments);
    assert_ne!(import.code, Some(0));
    assert!(import.stderr.contains("its password does not open it"), "{}", import.stderr);
    assert!(!directory.path().join("data").exists());
}
