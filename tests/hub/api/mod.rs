//! The REST API's routes, with good input and bad.

mod actions;
mod allowed;
mod attention;
mod catalog;
mod codes;
mod config;
mod includes;
mod jobs;
mod key_roll;
mod lists;
mod live;
mod orphans;
mod parameters;
mod problems;
mod reconciliation;
mod selections;
mod submitting;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::Value;

use crate::harness::{Answer, Endpoint, Hub, Reply, TOKEN, request};

#[track_caller]
fn with_headers(
    hub: &Hub,
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> Answer {
    let authorization = format!("Bearer {TOKEN}");
    let headers = [&[("Authorization", authorization.as_str())], headers].concat();
    request(method, &hub.url(&format!("/api/v1{path}")), &headers, body)
}

#[track_caller]
fn assert_problem(answer: Answer, status: u16, part: &str) -> Value {
    let problem = answer.expect(status);
    assert_eq!(answer.headers.get("Content-Type"), Some("application/problem+json"));
    assert_eq!(problem["status"], status);
    assert!(problem["detail"].as_str().unwrap().contains(part), "no {part:?} in {problem}");
    problem
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

/// One field of every item, following the cursors in pages of two.
#[track_caller]
fn paged(hub: &Hub, path_and_query: &str, field: &str) -> Vec<String> {
    let (mut values, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = hub.get(&format!("{path_and_query}&limit=2&cursor={cursor}"));
        let items = page["items"].as_array().unwrap();
        values.extend(items.iter().map(|item| text(&item[field])));
        let Some(next) = page["next_cursor"].as_str() else { return values };
        assert_eq!(items.len(), 2);
        cursor = next.to_owned();
    }
}

/// A server that rejects everything until the flag is set.
fn broken_endpoint() -> (Endpoint, Arc<AtomicBool>) {
    let is_mended = Arc::new(AtomicBool::new(false));
    let flag = is_mended.clone();
    (Endpoint::start(move |_| Reply::Status(if flag.load(SeqCst) { 200 } else { 400 })), is_mended)
}
