//! Who is let in to each route of the OpenAPI document.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::harness::{Hub, PATIENCE};
use crate::users::{add_user, log_in};

const ROLES: [&str; 5] = ["anyone", "metrics", "viewer", "operator", "admin"];

/// The least role, the methods, and the paths that have them. Paths without `/` are in `/api/v1/`.
const TABLE: &str = "
    anyone   GET        /healthz /readyz
    anyone   GET,POST   session
    anyone   POST       session/oidc
    anyone   GET        session/oidc/callback
    metrics  GET        /metrics
    viewer   DELETE     session
    viewer   PUT        session/password
    viewer   GET        openapi.json events logs about summary activity partner-health
    viewer   GET        messages messages.csv messages/{id} messages/{id}/payload deliveries/{id}
    viewer   GET        messages/{id}/evidence
    viewer   GET        alerts queues queues/{target} reprocessing reconciliation services
    viewer   GET        partners partners/{name} stations stations/{name} routes routes/{name}
    viewer   GET        sources sources/{name} targets targets/{name} settings smtp route-test
    viewer   GET        partner-defaults
    viewer   GET        certificates certificates/{fingerprint} certificates/{fingerprint}/use
    viewer   GET        usage stations/{name}/profile jobs jobs/{id} holds held-files
    viewer   GET        alerts/groups reconciliation/{id}/members cluster
    viewer   GET        partner-pauses
    viewer   GET        reports/partners reports/partners.csv
    operator POST       partners/{name}/pause partners/{name}/resume
    operator DELETE     cluster/nodes/{name}
    operator POST       messages messages/{id}/replace
    operator POST       mailboxes/{target}/claim mailboxes/{target}/acknowledge
    operator POST       mailboxes/{target}/release mailboxes/{target}/fail
    operator POST       messages/redeliver messages/redispatch messages/move messages/discard
    operator POST       messages/{id}/redeliver messages/{id}/redispatch
    operator POST       messages/{id}/move messages/{id}/discard
    operator POST       messages/close-ack messages/{id}/close-ack
    operator POST       deliveries/{id}/redeliver deliveries/{id}/move deliveries/{id}/discard
    operator POST       jobs/{id}/cancel partners/{name}/diagnose
    operator PATCH      deliveries/{id}
    operator POST       alerts/{id}/acknowledge reconciliation/repair partners/{name}/test
    operator POST       services/{name}/start services/{name}/stop services/{name}/forget-mount
    operator POST       services/{name}/test
    admin    POST       services/{name}/accept sources/{name}/test targets/{name}/test
    operator POST       holds/{id}/release held-files/{id}/release alerts/acknowledge
    admin    GET,PUT    config
    admin    POST       config/diff config/apply
    admin    POST       config/reload certificates keys stations/{name}/keys
    admin    POST       partners/{name}/pin partner-import
    admin    POST       stations/{name}/keys/{fingerprint}/switch
    admin    POST       stations/{name}/keys/{fingerprint}/standby
    admin    DELETE     stations/{name}/keys/{fingerprint}
    admin    PUT,DELETE partners/{name} stations/{name} sources/{name} targets/{name}
    admin    PUT,DELETE routes/{name} settings smtp partner-defaults
    admin    PUT        routes
    admin    GET,POST   users tokens
    admin    PATCH      users/{name}
    admin    DELETE     users/{name} tokens/{name}
    admin    GET        audit audit.csv backups/{id}/files/{name}
    admin    POST       backups backups/{id}/renew backups/{id}/end
";

/// One word for each method and path.
pub type RouteTable = BTreeMap<(String, String), String>;

/// Each line has the word, the methods, and the paths that have them.
fn parse(text: &str) -> RouteTable {
    let mut table = RouteTable::new();
    for line in text.trim().lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        for (method, path) in
            words[1].split(',').flat_map(|it| words[2..].iter().map(move |path| (it, path)))
        {
            let base = if path.starts_with('/') { "" } else { "/api/v1/" };
            table.insert((method.into(), format!("{base}{path}")), words[0].into());
        }
    }
    table
}

/// Fails unless the OpenAPI document has exactly these routes, each with its word under `key`.
pub fn checked_table(hub: &Hub, text: &str, key: &str) -> RouteTable {
    let (table, mut documented) = (parse(text), RouteTable::new());
    for (path, operations) in hub.get("/openapi.json")["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let word = operation[key].as_str().unwrap_or("anyone");
            documented.insert((method.to_uppercase(), path.clone()), word.into());
        }
    }
    let all = table.iter().chain(&documented);
    let differing = Vec::from_iter(all.filter(|(it, _)| table.get(it) != documented.get(it)));
    assert!(differing.is_empty(), "the table and the document differ in {key} on {differing:?}");
    table
}

/// Reads only the status line, since some answers never end.
fn status(hub: &Hub, method: &str, path: &str, credentials: &str) -> u16 {
    let mut stream = TcpStream::connect(("127.0.0.1", hub.api_port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let path = path.replace(['{', '}'], "");
    let head = format!(
        "{method} {path} HTTP/1.1\r\nHost: hub\r\nX-Requested-With: test\r\n{credentials}\r\n"
    );
    stream.write_all(head.as_bytes()).unwrap();
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).unwrap();
    line.split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn each_route_lets_in_its_role_and_those_above() {
    let hub = Hub::start("");
    let table = checked_table(&hub, TABLE, "x-role");

    let mut callers = vec![(0, String::new()), (0, "Authorization: Bearer wrong\r\n".into())];
    for (rank, role) in ROLES.into_iter().enumerate().skip(1) {
        let name = format!("a-{role}");
        let token = hub.add_token(json!({ "name": name, "role": role }));
        callers.push((rank, format!("Authorization: Bearer {token}\r\n")));
        callers.push((
            rank,
            format!("Cookie: {}\r\n", log_in(&hub, &name, add_user(&hub, &name, role))),
        ));
    }
    let mut routes: Vec<_> = table.iter().collect();
    routes.sort_by_key(|((method, path), _)| method == "DELETE" && path == "/api/v1/session");
    for ((method, path), least) in routes {
        let least = ROLES.iter().position(|role| role == least).unwrap();
        for (rank, credentials) in &callers {
            let refusal = (*rank < least).then_some(if *rank == 0 { 401 } else { 403 });
            let status = status(&hub, method, path, credentials);
            let refused = Some(status).filter(|status| matches!(status, 401 | 403));
            assert_eq!(refused, refusal, "{method} {path} as {}, {credentials}", ROLES[*rank]);
            assert_ne!(status, 405, "{method} {path}");
        }
    }
}
