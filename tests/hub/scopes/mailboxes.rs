//! Claims within a scope.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Caller, post, two_partners};
use crate::harness::{Hub, eventually};

fn claim(caller: &Caller, query: &str) -> Vec<Value> {
    let answer = caller.ask("POST", &format!("/mailboxes/erp/claim?{query}"), b"").expect(200);
    answer["items"].as_array().unwrap().clone()
}

fn ids(items: &[Value]) -> Vec<&str> {
    items.iter().map(|item| item["message"]["id"].as_str().unwrap()).collect()
}

fn acknowledge(caller: &Caller, items: &[Value]) -> u16 {
    let leases = json!({ "leases": Vec::from_iter(items.iter().map(|item| &item["lease"])) });
    caller.ask("POST", "/mailboxes/erp/acknowledge", leases.to_string().as_bytes()).status
}

#[test]
fn partners_that_share_a_mailbox_each_get_their_own_once() {
    let hub = Hub::start(&two_partners(""));
    let callers =
        ["acme", "acme", "zebra"].map(|it| (it, Caller::new(&hub, json!({ "partners": [it] }))));
    let claimed = std::sync::Mutex::new(Vec::new());
    let mut posted = BTreeSet::new();
    std::thread::scope(|threads| {
        for (partner, caller) in &callers {
            threads.spawn(|| {
                eventually("all to be claimed", || {
                    let items = claim(caller, "limit=4&wait=300ms");
                    assert_eq!(acknowledge(caller, &items), 200);
                    let mut claimed = claimed.lock().unwrap();
                    claimed.extend(ids(&items).into_iter().map(|id| (*partner, id.to_owned())));
                    (claimed.len() >= 60).then_some(())
                })
            });
        }
        let senders = ["acme", "zebra"].into_iter().cycle().take(60);
        posted.extend(senders.map(|from| (from, post(&hub, from, "hub", "order"))));
    });
    let claimed = claimed.into_inner().unwrap();
    assert_eq!((claimed.len(), BTreeSet::from_iter(claimed)), (60, posted));
}

#[test]
fn a_scope_overtakes_nothing_in_a_sequential_mailbox_and_gets_no_bytes_of_anothers_claim() {
    let hub = Hub::start(&two_partners("queue = 'sequential'"));
    hub.keep_to_first_node();
    let [acme, zebra] = ["acme", "zebra"].map(|it| Caller::new(&hub, json!({ "partners": [it] })));
    let (first, second) =
        (post(&hub, "zebra", "hub", "first"), post(&hub, "acme", "hub", "second"));
    assert_eq!(claim(&acme, ""), [Value::Null; 0]);
    let theirs = claim(&zebra, "");
    assert_eq!(ids(&theirs), [&first]);
    acme.ask("GET", &format!("/messages/{first}/payload"), b"").expect(404);
    assert_eq!(acknowledge(&acme, &theirs), 409);
    std::thread::scope(|threads| {
        let waiting = threads.spawn(|| claim(&acme, "wait=50s"));
        assert_eq!(acknowledge(&zebra, &theirs), 200);
        assert_eq!(ids(&waiting.join().unwrap()), [&second]);
    });
}

#[test]
fn a_token_for_a_mailbox_has_all_of_that_and_nothing_else() {
    let other = "[targets.other]\ntype = 'mailbox'\n[[routes]]\nto = 'acme'\ntargets = 'other'";
    let hub = Hub::start(&(two_partners("").replace("name = 'all'", "to = 'hub'") + other));
    let erp = Caller::new(&hub, json!({ "mailboxes": ["erp"] }));
    let own = ["acme", "zebra"].map(|from| post(&hub, from, "hub", from));
    let elsewhere = post(&hub, "hub", "acme", "elsewhere");
    assert_eq!(erp.get("/summary")["total"], 2);
    assert_eq!(erp.column("/queues", "target"), ["erp"]);
    erp.ask("GET", &format!("/messages/{elsewhere}/payload"), b"").expect(404);
    erp.ask("POST", "/mailboxes/other/claim", b"").expect(404);

    let mut fetch = hub.command(&["mailbox", "fetch", "erp", "fetched"]);
    let output = fetch.env("CONSIGN_TOKEN", &erp.token).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(Vec::from_iter(hub.files("fetched").into_keys()), ["acme", "zebra"]);
    own.iter()
        .for_each(|id| assert_eq!(erp.get(&format!("/messages/{id}"))["status"], "delivered"));
}
