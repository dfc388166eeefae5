//! No route ignores a parameter.

use serde_json::{Value, json};

use super::assert_problem;
use crate::harness::{Hub, TOKEN, request};
use crate::statuses::INBOX;

/// Each documented operation: its method, its path with placeholders filled in, and its description.
fn operations(hub: &Hub) -> Vec<(String, String, Value)> {
    let mut all = Vec::new();
    for (path, methods) in hub.get("/openapi.json")["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            all.push((method.to_uppercase(), path.replace(['{', '}'], ""), operation.clone()));
        }
    }
    assert!(all.len() > 80, "only {} operations are documented", all.len());
    all
}

#[test]
fn every_route_refuses_a_parameter_or_field_that_it_does_not_know() {
    let hub = Hub::start("");
    let authorization = format!("Bearer {TOKEN}");
    let headers = [("Authorization", authorization.as_str()), ("Content-Type", "application/json")];
    for (method, path, operation) in operations(&hub) {
        let answer = request(&method, &hub.url(&format!("{path}?oddity=1")), &headers, b"");
        assert_eq!(answer.status, 400, "{method} {path} took a query parameter");
        assert_problem(answer, 400, "`oddity`");

        let content = &operation["requestBody"]["content"];
        if content["application/octet-stream"].is_null() {
            let answer = request(&method, &hub.url(&path), &headers, br#"{"oddity": 1}"#);
            // The keys of a configuration table are checked as those of the file are.
            let schema = content["application/json"]["schema"].to_string();
            let status = if schema.contains("ConfigTable") { 422 } else { 400 };
            assert_eq!(answer.status, status, "{method} {path} took a field");
            assert_problem(answer, status, "oddity");
        }
    }
}

#[test]
fn a_request_with_an_unknown_parameter_has_no_effect() {
    let hub = Hub::start(INBOX);
    let ann = json!({ "name": "ann", "role": "viewer", "password": "a long enough password" });
    hub.api("POST", "/users", ann.to_string().as_bytes()).expect(201);
    let before = [hub.get("/users"), hub.get("/services")];
    for (method, path, body) in [
        ("DELETE", "/users/ann?dry_run=true", ""),
        ("DELETE", "/users/ann", r#"{"dry_run": true}"#),
        ("DELETE", "/users/ann", "dry_run=true"),
        ("PATCH", "/users/ann", r#"{"role": "admin", "dry_run": true}"#),
        ("POST", "/services/inbox/stop?partner=p3", ""),
        ("POST", "/messages/discard?all=true", r#"{"all": false}"#),
    ] {
        assert_problem(hub.api(method, path, body.as_bytes()), 400, "");
    }
    assert_eq!([hub.get("/users"), hub.get("/services")], before);
}
