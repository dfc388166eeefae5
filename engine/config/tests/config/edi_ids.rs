//! Which partner an EDI receiver ID names.

use consign_config::{Config, ConfigError};

use crate::site::Site;

fn load(first: &str, second: &str) -> Result<Config, ConfigError> {
    Site::new().load(format!(
        "[partners.a]\nas2_id = 'A'\nedi_ids = {first}\n[partners.b]\nas2_id = 'B'\nedi_ids = {second}"
    ))
}

#[test]
fn an_id_without_a_qualifier_fits_any() {
    let config = load("['Acme', 'ZZ:ACME', '01:042']", "'14:042'").unwrap();
    for (qualifier, id, expected) in [
        ("ZZ", "ACME           ", Some("a")),
        ("", "acme", Some("a")),
        ("01", "042", Some("a")),
        ("14", "042", Some("b")),
        ("ZZ", "042", None),
        ("", "042", None),
        ("01", "42", None),
    ] {
        let found = config.partner_by_edi_id(qualifier, id).map(|it| it.name.as_str());
        assert_eq!(found, expected, "{qualifier}:{id}");
    }
}

#[test]
fn an_id_that_two_partners_claim_is_an_error() {
    for (first, second) in [("X", "x"), ("X", "01:X"), ("01:X", "X"), ("zz:X", "ZZ:X")] {
        let error = load(&format!("'{first}'"), &format!("'{second}'")).unwrap_err();
        let [problem] = &error.problems[..] else { panic!("{error}") };
        assert_eq!((problem.key.as_str(), problem.line), ("partners.b.edi_ids", Some(6)));
        assert!(problem.message.contains(&format!("`a` has the EDI ID \"{first}\"")), "{error}");
    }
}

#[test]
fn an_id_that_could_never_fit_is_refused() {
    let refusal = |id| load(id, "[]").unwrap_err().to_string();
    assert!(refusal("'5412345000013:14'").contains("write \"14:5412345000013\""));
    assert!(refusal("'01:'").contains("lacks a part"));
}
