//! Invoices that wait for their EDI acknowledgement.

mod closing;
mod thousand;
mod waiting;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::edi::x12;
use crate::harness::{Endpoint, Hub, Reply, eventually};

/// `acme` takes plain AS2 requests at `partner`, and what it sends goes into a folder. `more` goes
/// into its table.
fn config(partner: &Endpoint, more: &str) -> String {
    format!(
        "url = \"{}\"\nsign = \"none\"\nencrypt = \"none\"\nreceipt = \"none\"\n{more}\n\
         [targets.out]\ntype = \"as2-sender\"\n\
         [targets.inbox]\ntype = \"file-writer\"\ndirectory = \"inbox\"\n\
         [[routes]]\ndirection = \"outbound\"\ntargets = [\"out\"]\n\
         [[routes]]\ndirection = \"inbound\"\ntargets = [\"inbox\"]\n",
        partner.url
    )
}

pub fn expecting(within: &str) -> String {
    format!("expect_ack = {{ document_type = [\"810\"], within = \"{within}\" }}")
}

fn start(more: &str) -> (Hub, Endpoint) {
    let partner = Endpoint::start(|_| Reply::Status(200));
    (Hub::start(&config(&partner, more)), partner)
}

pub fn invoice(number: u32) -> String {
    let set = format!("ST*810*0001~BIG*20261301*INV-{number}**PO-{number}~TDS*100~");
    x12("SELLER", "BUYER", "IN", number, &set)
}

pub fn acceptance(number: u32) -> String {
    format!("ST*997*{number:04}~AK1*IN*{number}~AK9*A*1*1*1~")
}

fn rejection(number: u32) -> String {
    format!(
        "ST*997*{number:04}~AK1*IN*{number}~AK2*810*0001~AK3*BIG*2**8~AK4*1*373*8*20261301~\
         AK5*R*5~AK9*R*1*1*0~"
    )
}

/// What `rejection` says.
fn fault(number: u32) -> String {
    format!(
        "invoice INV-{number} (810, ST02 0001), segment 2 (BIG), element BIG01: the date is not \
         valid (it is \"20261301\")"
    )
}

/// An interchange from `acme` with these sets.
pub fn answers(sets: &str) -> String {
    x12("BUYER", "SELLER", "FA", fastrand::u32(100_000..999_999), sets)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

pub fn post_answer(hub: &Hub, content: &str) -> String {
    text(&hub.api("POST", "/messages?from=acme&to=hub", content.as_bytes()).expect(201)["id"])
}

pub fn codes(message: &Value) -> Vec<String> {
    let all = message["history"].as_array().unwrap().iter().map(|line| text(&line["code"]));
    all.filter(|code| code.starts_with("ack_")).collect()
}

/// Returns once the hub has applied it.
#[track_caller]
fn answer(hub: &Hub, content: &str) -> String {
    let id = post_answer(hub, content);
    eventually("the answer to be applied", || codes(&hub.message(&id)).pop());
    id
}

#[track_caller]
pub fn deliver(hub: &Hub, content: &str) -> String {
    let id = hub.send("", content.as_bytes());
    hub.wait_for(&id, "delivered");
    id
}

#[track_caller]
pub fn wait_for_ack(hub: &Hub, id: &str, ack: &str) -> Value {
    eventually(&format!("{id} to be {ack}"), || Some(hub.message(id)).filter(|it| it["ack"] == ack))
}

/// One field of each item of a list that fits on a page.
#[track_caller]
fn listed(hub: &Hub, path_and_query: &str, field: &str) -> BTreeSet<String> {
    let page = hub.get(&format!("{path_and_query}&limit=1000"));
    assert_eq!(page["next_cursor"], Value::Null);
    let items = page["items"].as_array().unwrap();
    let values: BTreeSet<_> = items.iter().map(|item| text(&item[field])).collect();
    assert_eq!(values.len(), items.len(), "{path_and_query} has one twice");
    values
}
