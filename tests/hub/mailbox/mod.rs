//! The mailbox target: claims, leases, and `consign mailbox fetch`.

mod competing;
mod fetch;
mod leases;
mod waiting;

use serde_json::{Value, json};

use crate::harness::{Answer, Hub, TOKEN, request};

/// The mailbox `erp` with these keys, which gets everything.
pub fn mailbox(keys: &str) -> String {
    format!(
        "[targets.erp]\ntype = 'mailbox'\n{keys}\n[[routes]]\nname = 'all'\ntargets = ['erp']\n"
    )
}

/// `query` is empty or like `limit=1`.
#[track_caller]
fn claim(hub: &Hub, query: &str) -> Vec<Value> {
    let answer = hub.api("POST", &format!("/mailboxes/erp/claim?{query}"), b"").expect(200);
    answer["items"].as_array().unwrap().clone()
}

#[track_caller]
pub fn claim_one(hub: &Hub, lease: &str) -> Value {
    let [item] = claim(hub, &format!("limit=1&wait=50s&lease={lease}")).try_into().unwrap();
    item
}

fn leases(items: &[&Value]) -> Vec<u8> {
    let leases = Vec::from_iter(items.iter().map(|item| &item["lease"]));
    json!({ "leases": leases }).to_string().into()
}

pub fn settle(hub: &Hub, verb: &str, items: &[&Value]) -> Answer {
    hub.api("POST", &format!("/mailboxes/erp/{verb}"), &leases(items))
}

#[track_caller]
fn download(hub: &Hub, link: &Value) -> Vec<u8> {
    let bearer = format!("Bearer {TOKEN}");
    let answer =
        request("GET", &hub.url(link.as_str().unwrap()), &[("Authorization", &bearer)], b"");
    assert_eq!(answer.status, 200, "{}", answer.text());
    answer.body
}

fn metrics(hub: &Hub) -> String {
    String::from_utf8(download(hub, &json!("/metrics"))).unwrap()
}
