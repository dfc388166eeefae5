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
        // OAuth 2.0 lets a provider add parameters, and has its client ignore them.
        if path.ends_with("/session/oidc/callback") {
            continue;
        }
        let answer = request(&method, &hub.url(&format!("{path}?oddity=1")), &headers, b"");
        assert_eq!(answer.status, 400, "{method} {path} took a query parameter");
        assert_problem(answer, 400, "`oddity`");

        let content = &operation["requestBody"]["content"];
        if content["application/octet-stream"].is_null() {
            let answer = request(&method, &hub.url(&path), &headers, br#"{"oddity": 1}"#);
            // The keys of a configuration table are checked as those of the file are.
            let schema = content["application/json"]["schema"].to_string();
            let (status, part) = if schema.contains("ConfigTable") {
                (422, "consign.toml")
            } else {
                (400, "`oddity`")
            };
            assert_eq!(answer.status, status, "{method} {path} took a field");
            assert_problem(answer, status, part);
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

#[test]
fn every_change_of_the_configuration_honours_a_dry_run() {
    let spare = "[targets.spare]\ntype = \"file-writer\"\ndirectory = \"spare\"";
    let hub = Hub::start(&format!("[settings]\nreminders = 4\n{spare}{INBOX}"));
    let on_disk = || std::fs::read_to_string(hub.path("consign.toml")).unwrap();
    let state = || (on_disk(), hub.get("/config"), hub.get("/services"), hub.get("/audit"));
    let (before, edited) = (state(), on_disk().replace("reminders = 4", "reminders = 9"));
    for (method, path, body, changed) in [
        ("PUT", "/config?dry_run=true", edited.clone(), "settings.reminders"),
        (
            "PUT",
            "/config",
            json!({ "text": edited, "dry_run": true }).to_string(),
            "settings.reminders",
        ),
        ("PUT", "/settings?dry_run=true", r#"{"reminders": 9}"#.into(), "settings.reminders"),
        ("DELETE", "/settings?dry_run=true", String::new(), "settings"),
        ("DELETE", "/targets/spare", r#"{"dry_run": true}"#.into(), "targets.spare"),
        ("PUT", "/routes?dry_run=true", r#"{"items": []}"#.into(), "routes"),
        ("PUT", "/routes/all?dry_run=true", r#"{"targets": ["spare"]}"#.into(), "routes"),
    ] {
        let change = hub.api(method, path, body.as_bytes()).expect(200);
        assert_eq!(state(), before, "{method} {path} changed something");
        assert_eq!(change["dry_run"], true);
        assert!(change["changed_keys"].to_string().contains(changed), "{method} {path}: {change}");
    }
    assert_problem(
        hub.api("PUT", "/settings?dry_run=true", br#"{"reminder": 9}"#),
        422,
        "reminders",
    );
    let mut whole = hub.get("/config");
    whole["config"]["settings"]["reminders"] = 9.into();
    assert_problem(hub.api("PUT", "/config", whole.to_string().as_bytes()), 422, "edit `text`");

    std::fs::write(hub.path("consign.toml"), edited).unwrap();
    for path in ["/config/reload?dry_run=true", "/config/reload"] {
        assert_eq!(hub.act(path).json()["changed_keys"], json!(["settings.reminders"]));
    }
}
