//! `trusted_proxies`, the PROXY protocol and `allow_from`. Every request here comes from 127.0.0.1.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::harness::{Answer, Hub, PATIENCE, Partner, history, request};
use crate::mailbox::mailbox;
use crate::users::{PASSWORD, add_user};

/// `receiver` and `partner` are further lines for those tables.
fn configure(hub: &Hub, proxies: &str, receiver: &str, partner: &str) {
    hub.write_config(&format!("{partner}\n{}", mailbox("")));
    let text = std::fs::read_to_string(hub.path("consign.toml")).unwrap();
    let text = text.replace("[api]\n", &format!("[api]\ntrusted_proxies = [{proxies}]\n"));
    hub.write(
        "consign.toml",
        text.replace("[sources.as2]\n", &format!("[sources.as2]\n{receiver}\n")),
    );
}

fn start(proxies: &str, receiver: &str, partner: &str) -> Hub {
    let mut hub = Hub::prepare("");
    configure(&hub, proxies, receiver, partner);
    hub.run();
    hub
}

/// Posts a message after `preamble`. Returns the answer's status, if there is one.
fn post(hub: &Hub, preamble: &str, forwarded_for: &str) -> Option<u16> {
    let packed = Partner::pack(&Partner::outbound(&fastrand::u64(..).to_string()), "a.edi", b"x");
    let head = format!(
        "{preamble}POST /as2 HTTP/1.1\r\nHost: hub\r\nConnection: close\r\nContent-Length: {}\r\n\
         X-Forwarded-For: {forwarded_for}\r\n",
        packed.body.len()
    );
    let mut stream = TcpStream::connect(("127.0.0.1", hub.as2_port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let _ = stream
        .write_all(&[head.as_bytes(), &packed.headers.to_bytes(), b"\r\n", &packed.body].concat());
    let mut answer = Vec::new();
    let _ = stream.read_to_end(&mut answer);
    str::from_utf8(answer.get(9..12)?).unwrap().parse().ok()
}

fn latest_history(hub: &Hub) -> String {
    history(&hub.message(hub.items("/messages")[0]["id"].as_str().unwrap()))
}

const THEIRS: &str = "allow_from = ['192.0.2.0/24', '2001:db8::7']";

#[test]
fn a_partner_sends_only_from_its_addresses_whatever_a_stranger_forwards() {
    let hub = start("'10.0.0.0/8'", "", THEIRS);
    assert_eq!(post(&hub, "", "192.0.2.7"), Some(403));
    let refusal = latest_history(&hub);
    assert!(
        refusal.contains("from 127.0.0.1, which is not in `allow_from` of partner acme"),
        "{refusal}"
    );

    configure(&hub, "'127.0.0.1', '10.0.0.0/8'", "", THEIRS);
    hub.act("/config/reload");
    assert_eq!(post(&hub, "", "192.0.2.7, 198.51.100.1"), Some(403));
    assert_eq!(post(&hub, "", "2001:db8::7"), Some(200));
    assert_eq!(post(&hub, "", "198.51.100.1, 192.0.2.7, 10.1.2.3"), Some(200));
    assert!(
        latest_history(&hub).starts_with("received over AS2 from 192.0.2.7 through 127.0.0.1:")
    );
    assert_eq!(hub.get("/summary")["statuses"]["refused"], 2);
}

#[test]
fn behind_a_tcp_proxy_only_its_proxy_header_counts() {
    let hub = start("'127.0.0.1'", "proxy_protocol = true", THEIRS);
    let header = |client: &str| format!("PROXY TCP4 {client} 127.0.0.1 5120 4080\r\n");
    assert_eq!(post(&hub, &header("192.0.2.7"), "198.51.100.1"), Some(200));
    assert!(latest_history(&hub).contains("from 192.0.2.7 through 127.0.0.1:"));
    assert_eq!(post(&hub, &header("198.51.100.1"), "192.0.2.7"), Some(403));
    assert_eq!(post(&hub, "PROXY UNKNOWN\r\n", "192.0.2.7"), Some(403));
    assert_eq!(post(&hub, "", "192.0.2.7"), None);
    hub.wait_for_log("does not begin with a PROXY header");

    configure(&hub, "'10.0.0.1'", "proxy_protocol = true", THEIRS);
    hub.act("/config/reload");
    assert_eq!(post(&hub, &header("192.0.2.7"), "192.0.2.7"), Some(400));
    assert_eq!(post(&hub, "", "192.0.2.7"), Some(403));
}

fn log_in_from(hub: &Hub, client: &str, password: &str) -> Answer {
    let headers = [
        ("X-Forwarded-For", client),
        ("X-Forwarded-Proto", "https"),
        ("X-Requested-With", "test"),
        ("Content-Type", "application/json"),
    ];
    let body = json!({ "name": "desk", "password": password }).to_string();
    request("POST", &hub.url("/api/v1/session"), &headers, body.as_bytes())
}

#[test]
fn the_throttle_and_the_audit_list_see_the_client_only_behind_a_trusted_proxy() {
    let hub = start("", "", "");
    hub.keep_to_first_node();
    add_user(&hub, "desk", "viewer");
    let cookie =
        |client| log_in_from(&hub, client, PASSWORD).headers.get("Set-Cookie").unwrap().to_owned();
    let latest_address = || hub.items("/audit?kind=login")[0]["address"].clone();
    assert!(!cookie("192.0.2.7").contains("Secure"));
    assert_eq!(latest_address(), "127.0.0.1");
    let is_throttled = |client: &str| log_in_from(&hub, client, "a wrong password").status == 429;
    assert!((1..=12).any(|number| is_throttled(&format!("198.51.100.{number}"))));

    configure(&hub, "'127.0.0.0/8'", "", "");
    hub.act("/config/reload");
    assert!((1..=12).any(|_| is_throttled("198.51.100.1")));
    assert_eq!(throttled_addresses(&hub), ["198.51.100.1", "127.0.0.1"]);
    assert!(cookie("192.0.2.7").ends_with("; Secure"));
    assert_eq!(latest_address(), "192.0.2.7");
}

fn throttled_addresses(hub: &Hub) -> Vec<serde_json::Value> {
    hub.items("/audit?action=login_throttled").iter().map(|it| it["address"].clone()).collect()
}

#[test]
fn a_list_that_could_let_in_more_than_was_meant_is_an_error() {
    let hub = Hub::prepare("");
    for (proxies, receiver, partner, cause) in [
        ("", "", "allow_from = []", "is empty"),
        ("", "", "allow_from = '192.0.2.7/24'", "write \"192.0.2.7\" or \"192.0.2.0/24\""),
        ("", "", "allow_from = 'as2.example.com'", "is not an IP address"),
        ("'0.0.0.0/0'", "", "", "any client"),
        ("", "proxy_protocol = true", "", "add it to `trusted_proxies`"),
    ] {
        configure(&hub, proxies, receiver, partner);
        let output = hub.command(&["check"]).output().unwrap();
        let text = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && text.contains(cause), "{cause}: {text}");
    }
}
