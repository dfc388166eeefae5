//! The JSON Schema. `Site::load` checks that it accepts each valid file of the other tests.

use serde_json::json;

use crate::site::{Site, kinds};

#[test]
fn it_refuses_unknown_keys_missing_keys_and_wrong_values() {
    let site = Site::new();
    let writer = "[targets.t]\ntype = 'File_Writer'\ndirectory = 'd'\n";
    assert!(site.schema_accepts(writer));
    for text in [
        "[parnters.p]",
        "[settings]\nremindres = 1",
        "[settings]\nreminders = 0",
        "[partners.p]",
        "[partners.p]\nas2_id = 'P'\nname = 'p'",
        "[partners.p]\nas2_id = 'P'\ntls = { cq = 'a' }",
        "[partners.p]\nas2_id = 'P'\nauth = { username = 'u', password = { fiel = 'a' } }",
        "[stations.s]\nas2_id = 'S'\nkeys = [{ pkcs12 = 'a', sings = true }]",
        "[targets.t]\ntype = 'ftp'",
        "[[routes]]\ntarget = 't'",
        &format!("{writer}url = 'http://of.another.kind/'"),
        &format!("{writer}queue = 'fifo'"),
    ] {
        assert!(!site.schema_accepts(text), "{text}");
        assert!(site.load(text).is_err(), "{text}");
    }
}

#[test]
fn it_has_the_descriptions_defaults_and_order_of_the_types() {
    let schema = kinds().schema();
    let partner = &schema["properties"]["partners"]["additionalProperties"];
    assert_eq!(partner["required"], json!(["as2_id"]));
    assert_eq!(partner["x-order"].as_array().unwrap()[..3], ["as2_id", "url", "certificates"]);
    let keys = &partner["properties"];
    assert_eq!(keys["connect_timeout"]["description"], "How long connecting may take.");
    assert_eq!(keys["sign"]["default"], "sha256");
    assert_eq!(keys["auth"]["properties"]["password"]["x-secret"], true);

    let route = schema["properties"]["routes"]["items"]["x-order"].as_array().unwrap();
    assert_eq!(route[..3], ["name", "direction", "from"]);
    assert_eq!(route.last().unwrap(), "set_group");
}
