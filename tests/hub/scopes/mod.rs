//! Users and tokens that are limited to partners or mailboxes.

mod every_route;
mod granting;
mod mailboxes;
mod messages;

use serde_json::{Value, json};

use crate::harness::{Answer, Hub};

/// `acme` has the tag `retail`, and shares the mailbox `erp` with `zebra`.
fn two_partners(mailbox_keys: &str) -> String {
    format!(
        "tags = 'retail'\nedi_ids = 'ACME'\n[partners.zebra]\nas2_id = 'ZEBRA'\nedi_ids = 'ZEBRA'\n{}",
        crate::mailbox::mailbox(mailbox_keys)
    )
}

/// An operator's token.
struct Caller<'a> {
    hub: &'a Hub,
    token: String,
}

impl<'a> Caller<'a> {
    fn new(hub: &'a Hub, mut scope: Value) -> Caller<'a> {
        scope["name"] = json!(format!("caller-{}", fastrand::u32(..)));
        scope["role"] = json!("operator");
        Caller { hub, token: hub.add_token(scope) }
    }

    #[track_caller]
    fn ask(&self, method: &str, path: &str, body: &[u8]) -> Answer {
        self.hub.api_as(&self.token, method, path, body)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.ask("GET", path, b"").expect(200)
    }

    /// One field of each item of a list.
    #[track_caller]
    fn column(&self, path: &str, key: &str) -> Vec<Value> {
        self.get(path)["items"].as_array().unwrap().iter().map(|item| item[key].clone()).collect()
    }
}

/// As the admin. Returns the ID.
#[track_caller]
fn post(hub: &Hub, from: &str, to: &str, file_name: &str) -> String {
    let path = format!("/messages?from={from}&to={to}&file_name={file_name}");
    hub.api("POST", &path, file_name.as_bytes()).expect(201)["id"].as_str().unwrap().into()
}
