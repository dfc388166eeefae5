//! A configuration in several files, on a running hub.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::{assert_problem, with_headers};
use crate::harness::{Hub, eventually, identity};

const BOLT: &str = "# Ask Sales first.\n[partners.bolt]\nas2_id = \"BOLT\"\n\
                    auth = { username = \"edi\", password = \"hunter2\" }\n";
const BOLT_FILE: &str = "/config?file=partners/bolt.toml";

fn start() -> Hub {
    let mut hub = Hub::prepare("[partner_defaults]\ntls = { ca = \"acme.crt\" }");
    hub.include("partners/*.toml");
    hub.write("partners/bolt.toml", BOLT);
    hub.write("partners/east.toml", "[stations.east]\nas2_id = \"EAST\"\n");
    hub.run();
    hub
}

/// As each node has it in force.
fn knows(hub: &Hub, partner: &str) -> Vec<bool> {
    let path = format!("/route-test?from={partner}&to=hub");
    (0..hub.nodes()).map(|_| hub.api("GET", &path, b"").status == 200).collect()
}

#[test]
fn each_change_goes_to_the_file_of_its_entry_and_outlasts_a_crash() {
    let mut hub = start();
    let main = hub.get("/config");
    assert_eq!(main["files"], json!(["consign.toml", "partners/bolt.toml", "partners/east.toml"]));
    let before = hub.get(BOLT_FILE);
    assert!(!before.to_string().contains("hunter2"));

    let certificate = identity("hub").certificate().clone();
    let pin = format!("/partners/bolt/pin?fingerprint={}", certificate.fingerprint_hex());
    let pinned = hub.api("POST", &pin, &certificate.x509().to_pem().unwrap()).json();
    let pinned = format!("../{}", pinned["path"].as_str().unwrap());
    assert_eq!(hub.get("/partners/bolt")["tls"]["ca"], json!(["../acme.crt", pinned]));
    assert_eq!(hub.act("/stations/east/keys").json()["items"][0]["state"], "signing");
    let cog = json!({ "as2_id": "COG", "file": "partners/cog.toml" });
    hub.api("PUT", "/partners/cog", cog.to_string().as_bytes()).expect(200);

    // Only the editor of a file that has changed must read it again.
    let json = [("Content-Type", "application/json")];
    let put_back = |read: &serde_json::Value| {
        let body =
            json!({ "file": read["file"], "text": read["text"], "revision": read["revision"] });
        with_headers(&hub, "PUT", "/config", &json, body.to_string().as_bytes())
    };
    assert_problem(put_back(&before), 409, "has changed");
    assert_eq!(put_back(&main).expect(200)["text"], main["text"]);
    let problem = assert_problem(hub.api("PUT", BOLT_FILE, b"\n[partners.bolt]"), 422, "as2_id");
    assert_eq!(problem["errors"][0]["file"], "partners/bolt.toml");
    assert_problem(hub.api("GET", "/config?file=hub.key", b""), 404, "no file");

    hub.crash_and_restart();
    assert!(!knows(&hub, "cog").contains(&false));
    assert!(fs::read_to_string(hub.path("partners/bolt.toml")).unwrap().starts_with(BOLT));
    hub.api("DELETE", "/partners/cog", b"").expect(204);
    for _ in 0..hub.nodes() {
        let shown = hub.get("/config");
        assert_eq!((&shown["files"], &shown["not_in_force"]), (&main["files"], &json!(null)));
    }
}

#[test]
fn a_new_and_a_deleted_file_are_seen_and_a_signal_puts_them_in_force() {
    let hub = start();
    hub.write("partners/cog.toml", "[partners.cog]\nas2_id = \"COG\"\n");
    fs::remove_file(hub.path("partners/bolt.toml")).unwrap();
    let edit = eventually("the node with the edit", || {
        Some(hub.get("/config")["not_in_force"].take()).filter(|edit| !edit.is_null())
    });
    assert_eq!(edit["changed_files"], json!(["partners/bolt.toml", "partners/cog.toml"]));
    assert_eq!(edit["changed_keys"], json!(["partners.bolt", "partners.cog"]));

    hub.signal(Signal::HUP);
    eventually("the reload", || (!knows(&hub, "cog").contains(&false)).then_some(()));
    assert!(!knows(&hub, "bolt").contains(&true));
    hub.keep_to_first_node();
    hub.write("partners/cog.toml", "[partners.cog]\nas2_id = \"COG2\"\n");
    assert_problem(hub.api("PUT", "/settings", b"{}"), 409, "partners/cog.toml");
}
