//! Checking a configuration where its secrets are not.

use consign_config::Config;

use crate::site::{Site, kinds};

const TEXT: &str = "\
[api]
tls = { pkcs12 = 'gone.p12', password = { env = 'CONSIGN_TEST_UNSET' } }
[smtp]
url = { env = 'CONSIGN_TEST_UNSET' }
from = 'hub@example.com'
starttls = 'required'
[stations.hub]
as2_id = 'HUB'
keys = [{ certificate = 'hub.crt', private_key = 'gone.key' }, { certificate = 'gone.pem' }]
[partners.acme]
as2_id = 'ACME'
url = { file = 'gone.txt' }
certificates = ['acme.crt']
sign_with = 'hub.crt'
[targets.as2]
type = 'as2-sender'
";

fn check(text: &str) -> Result<Vec<String>, String> {
    let site = Site::new();
    site.write("consign.toml", text);
    let read = Config::read_without_secrets(&site.path("consign.toml"), &kinds());
    let (config, passed_over) = read.map_err(|error| error.to_string())?;
    assert_eq!(config.warnings, []);
    Ok(passed_over.iter().map(|it| format!("{}: {}", it.key, it.message)).collect())
}

#[test]
fn it_lists_what_it_passes_over() {
    let expected = [
        "api.tls.password.env: the environment variable CONSIGN_TEST_UNSET",
        "api.tls.pkcs12: the file gone.p12",
        "smtp.url.env: the environment variable CONSIGN_TEST_UNSET",
        "stations.hub.keys[0].private_key: the file gone.key",
        "stations.hub.keys[1].certificate: the file gone.pem",
        "partners.acme.url.file: the file gone.txt",
    ];
    assert_eq!(check(TEXT).unwrap(), expected);
}

#[test]
fn it_still_checks_certificates_and_what_entries_need_of_each_other() {
    for (old, new, expected) in [
        ("['acme.crt']", "['gone.crt']", "gone.crt cannot be read"),
        ("certificate = 'hub.crt'", "certificate = 'gone.crt'", "gone.crt cannot be read"),
        ("certificates = ['acme.crt']", "", "needs their RSA certificate"),
        ("sign_with = 'hub.crt'", "sign_with = 'acme.crt'", "names no key of a station"),
        ("{ file = 'gone.txt' }", "'ftp://acme'", "is not a URL of the right kind"),
    ] {
        let error = check(&TEXT.replace(old, new)).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
