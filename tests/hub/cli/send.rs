//! `consign send`, and the options that all clients share.

use std::fs;

use super::{Running, command, finish, run};
use crate::harness::{Endpoint, Hub, Reply, free_port};
use crate::statuses::{INBOX, poster};

const SEND: &str = "send --from hub --to acme";

fn with_files(config: &str) -> Hub {
    let hub = Hub::start(config);
    for (name, content) in [("a.edi", "first\r\n\r"), ("b.edi", "second\n"), ("empty", "")] {
        fs::write(hub.path(name), content).unwrap();
    }
    hub
}

#[test]
fn files_and_standard_input_arrive_unchanged_with_what_was_said_of_them() {
    let hub = with_files(INBOX);
    let mut large = vec![0; 5 << 20];
    fastrand::Rng::with_seed(1).fill(&mut large);
    fs::write(hub.path("größe&more.bin"), &large).unwrap();
    let table = run(&hub, &format!("{SEND} a.edi größe&more.bin empty --wait")).expect(0);
    assert_eq!(table.matches("delivered").count(), 3, "{table}");

    let line = format!(
        "{SEND} --file-name piped --group g --reference r --content-type a/b --wait --json"
    );
    let message = finish(&mut command(&hub, &line), &large).json();
    let fields = ["status", "group", "reference", "content_type"].map(|name| &message[name]);
    assert_eq!(fields, ["delivered", "g", "r", "a/b"]);
    let files = hub.files("inbox");
    assert!(files["piped"] == large && files["größe&more.bin"] == large);
    assert!(files["a.edi"] == b"first\r\n\r" && files["empty"].is_empty());
}

#[test]
fn attachments_make_one_message() {
    let hub = with_files(INBOX);
    fs::write(hub.path("größe.txt"), "third").unwrap();
    let message = run(&hub, &format!("{SEND} --attach a.edi empty größe.txt --wait --json")).json();
    assert_eq!(message["parts"].as_array().unwrap().len(), 3);
    let files = hub.files("inbox");
    assert_eq!(
        [&files["a.edi"][..], &files["empty"], &files["größe.txt"]],
        [&b"first\r\n\r"[..], b"", b"third"]
    );
}

#[test]
fn an_idempotency_key_makes_a_repeat_harmless() {
    let hub = with_files(INBOX);
    let send = |files| run(&hub, &format!("{SEND} --idempotency-key k --json {files}")).json();
    let (first, again) = (send("a.edi b.edi"), send("empty a.edi b.edi"));
    assert_eq!(first["items"][1]["id"], again["items"][2]["id"]);
    assert_eq!(hub.items("/messages").len(), 3);
}

#[test]
fn the_exit_status_of_a_wait_tells_the_outcome() {
    let refusing = Endpoint::start(|_| Reply::Status(400));
    let hub = with_files(&poster(&refusing.url, ""));
    let table = run(&hub, &format!("{SEND} a.edi --wait")).fails(3, "400");
    let failed = table.lines().nth(1).unwrap().split(' ').next().unwrap();
    let behind = format!("{SEND} b.edi --after {failed} --wait --timeout 100ms");
    run(&hub, &behind).fails(4, "is still in_progress");
    hub.reconfigure("");
    run(&hub, &format!("{SEND} a.edi --wait")).fails(3, "no route matches");
}

#[test]
fn a_mistake_is_one_sentence_and_nothing_is_stored() {
    let hub = with_files(INBOX);
    fs::write(hub.path("large"), vec![0; 20 << 20]).unwrap();
    let nobody = format!("{SEND} a.edi --url http://127.0.0.1:{}", free_port());
    for (line, expected) in [
        (format!("{SEND} a.edi missing"), "cannot read missing"),
        (format!("{SEND} a.edi ."), "is a directory"),
        (format!("{SEND} a.edi b.edi --file-name c"), "for a single file"),
        (format!("{SEND} a.edi --after 12"), "`after` names no message"),
        (format!("{SEND} large --token wrong"), "does not accept the token"),
        ("send --from hub --to acne large".into(), "the choices are hub, acme"),
        (nobody, "nothing listens at"),
    ] {
        assert_eq!(run(&hub, &line).fails(1, expected), "");
    }
    assert_eq!(hub.items("/messages").len(), 0);
}

#[test]
fn the_admin_token_stands_in_for_a_missing_one() {
    let hub = with_files(INBOX);
    let mut send = command(&hub, &format!("{SEND} a.edi"));
    finish(send.env_remove("CONSIGN_TOKEN"), b"").expect(0);
    finish(send.env_remove("CONSIGN_ADMIN_TOKEN"), b"").fails(1, "set CONSIGN_TOKEN");
}

#[test]
fn https_takes_a_private_authority_and_a_client_certificate() {
    let hub = Hub::prepare("");
    crate::tls_files::write(&hub);
    let config = fs::read_to_string(hub.path("consign.toml")).unwrap();
    let tls = "[api]\ntls = { certificate = \"tls.crt\", private_key = \"tls.key\", client_ca = \"acme.crt\" }";
    hub.write_whole_config(&config.replace("[api]", tls));
    let both = ["acme.key", "acme.crt"].map(|name| fs::read(hub.path(name)).unwrap());
    fs::write(hub.path("client.pem"), both.concat()).unwrap();
    let mut process = Running::start(command(&hub, "serve --shards 1"), &hub.path("log.txt"));
    process.wait_for("is ready at");

    let send = format!("{SEND} hub.crt --url https://127.0.0.1:{}", hub.api_port);
    run(&hub, &format!("{send} --client-cert client.pem")).fails(1, "check --ca");
    run(&hub, &format!("{send} --ca tls.crt")).expect(1);
    run(&hub, &format!("{send} --ca tls.crt --client-cert client.pem")).expect(0);
    // The certificate does not name this host, but it is pinned.
    let send = send.replace("127.0.0.1", "localhost");
    run(&hub, &format!("{send} --ca acme.crt --client-cert client.pem")).fails(1, "not trusted");
    run(&hub, &format!("{send} --ca tls.crt --client-cert client.pem")).expect(0);
}
