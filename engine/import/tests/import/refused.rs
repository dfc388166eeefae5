//! Installations that cannot be imported. Nothing is written, and the error names the cause.

use std::fs;

use crate::Site;

#[track_caller]
fn assert_refused(site: Site, stations: &[&str], cause: &str) {
    let error = site.import_as(stations).map(drop).unwrap_err();
    assert!(error.contains(cause), "{error}");
    assert!(!site.path("out").exists());
}

#[test]
fn a_bad_property_is_named() {
    for (property, cause) in [
        ("store.password=guess", "its password does not open it"),
        ("store=%home%/config.xml", "it is not PKCS#12"),
        ("store=/nowhere.p12", "cannot read /nowhere.p12"),
        ("port.messages=$ENV{CONSIGN_TEST_NEVER_SET}", "CONSIGN_TEST_NEVER_SET is not set"),
        ("port.messages=$properties.absent$", "the property absent is not set"),
        ("port.messages=$properties.port.messages$$properties.port.messages$", "do not end"),
        ("port.messages=70000", "\"70000\" is no port"),
        ("port.messages=7081", "choose another port"),
        ("broken=\\uZZZZ", "is not a Java properties file"),
    ] {
        assert_refused(Site::new().set(property), &[], cause);
    }
}

#[test]
fn bad_xml_is_named() {
    for (file, old, new, cause) in [
        ("partnerships.xml", "</partnerships>", "", "partnerships.xml is not well-formed"),
        ("partnerships.xml", "<receiver name=\"Acme\"/>", "", "to Acme: it has no <receiver>"),
        (
            "partnerships.xml",
            "<sender name=\"Acme\"/>",
            "<sender name=\"Z\"/>",
            "Z: `as2_id` is missing",
        ),
        ("config.xml", "filename=\"%home%/partnerships.xml\"", "", "export them as XML"),
        ("config.xml", "openas2>", "server>", "where <openas2> is expected"),
    ] {
        assert_refused(Site::new().replace(file, old, new), &[], cause);
    }
}

#[test]
fn an_unknown_or_unclear_side_lists_the_choices() {
    assert_refused(Site::new(), &["South"], "use one of: ACME, BOLT/7, NORTH");
    let site = Site::new()
        .replace(
            "partnerships.xml",
            "<pollerConfig enabled=\"true\"",
            "<pollerConfig enabled=\"false\"",
        )
        .replace("config.xml", "interval=\"2\"", "enabled=\"false\"");
    assert_refused(site, &[], "name it with --station, one of: ACME, BOLT/7, NORTH");
}

#[test]
fn no_file_is_overwritten() {
    for file in ["consign.toml", "keys/north.key"] {
        let site = Site::new();
        fs::create_dir_all(site.path("out/keys")).unwrap();
        fs::write(site.path("out").join(file), "mine").unwrap();
        let error = site.import_as(&[]).map(drop).unwrap_err();
        assert!(error.contains(&format!("{file} exists")), "{error}");
        assert_eq!(fs::read(site.path("out").join(file)).unwrap(), b"mine");
        assert!(!site.path("out/keys/acme.crt").exists());
    }
}
