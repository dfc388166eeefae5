//! What a scope of partners counts, shows and may submit.

use serde_json::{Value, json};

use super::{Caller, post, two_partners};
use crate::edi::x12;
use crate::harness::{Endpoint, Events, Hub, Reply};

#[test]
fn a_long_list_has_each_message_once_however_unevenly_they_came() {
    let hub = Hub::start(&format!("{}[partners.third]\nas2_id = 'THIRD'", two_partners("")));
    let mut own = Vec::new();
    // Bursts with others' messages between them, so that a store cannot guess where the next ones are.
    for (burst, others) in [(3, 150), (70, 200), (100, 0), (130, 5)] {
        for number in 0..burst {
            let (from, to) = [("acme", "hub"), ("hub", "third"), ("third", "acme")][number % 3];
            own.insert(0, (Value::from(post(&hub, from, to, &format!("own-{number}"))), number));
        }
        (0..others).for_each(|_| _ = post(&hub, "zebra", "hub", "own-2"));
    }
    let caller = Caller::new(&hub, json!({ "partners": ["acme", "third"] }));
    let ids = |is_wanted: fn(usize) -> bool| {
        Vec::from_iter(own.iter().filter(|it| is_wanted(it.1)).map(|it| it.0.clone()))
    };
    let listed = |query: &str| caller.column(&format!("/messages?limit=1000&{query}"), "id");
    assert_eq!(listed(""), ids(|_| true));
    assert_eq!(listed("source=api"), ids(|_| true));
    assert_eq!(listed("from=hub"), ids(|number| number % 3 == 1));
    assert_eq!(listed("contains=own-2"), ids(|number| number.to_string().starts_with('2')));
}

#[test]
fn counts_pages_and_queues_have_exactly_the_scopes_messages() {
    let mut hub = Hub::start(&format!("{}[partners.third]\nas2_id = 'THIRD'", two_partners("")));
    // More than one page of a queue's snapshot, with none of acme's on the first.
    for number in 0..300 {
        post(&hub, "zebra", "hub", &format!("z{number}"));
    }
    let mut own = Vec::new();
    for number in 0..7 {
        own.push(Value::from(post(&hub, "acme", "hub", &format!("a{number}"))));
        post(&hub, "hub", "third", "t");
    }
    // It is counted once for a scope that has both its parties.
    own.push(post(&hub, "third", "acme", "shared").into());
    let tokens = [json!(["acme"]), json!(["acme", "third"])]
        .map(|partners| Caller::new(&hub, json!({ "partners": partners })).token);
    hub.kill();
    hub.remove_catalog();
    hub.run();
    let [acme, both] = tokens.map(|token| Caller { hub: &hub, token });
    assert_eq!(
        (acme.get("/summary")["total"].clone(), both.get("/summary")["total"].clone()),
        (json!(8), json!(15))
    );

    let paged = |path: &str, key: &str| {
        let (mut values, mut cursor) = (Vec::new(), json!(""));
        while let Some(text) = cursor.as_str() {
            let page = acme.get(&format!("{path}limit=3&cursor={text}"));
            values.extend(page["items"].as_array().unwrap().iter().map(|it| it[key].clone()));
            cursor = page["next_cursor"].clone();
        }
        values
    };
    assert_eq!(paged("/queues/erp?", "message_id"), own);
    let newest_first = Vec::from_iter(own.iter().rev().cloned());
    for query in ["", "status=in_progress&", "contains=a&", "target=erp&"] {
        assert_eq!(paged(&format!("/messages?{query}"), "id"), newest_first, "{query}");
    }
    assert_eq!(both.column("/messages", "id").len(), 15);

    let claimed = acme.ask("POST", "/mailboxes/erp/claim?limit=3", b"").expect(200);
    let lease = json!({ "leases": [claimed["items"][0]["lease"]] }).to_string();
    acme.ask("POST", "/mailboxes/erp/fail", lease.as_bytes()).expect(200);
    let queue = acme.get("/queues")["items"][0].clone();
    assert_eq!([&queue["depth"], &queue["delivering"], &queue["failed"]], [7, 2, 1]);
    assert_eq!(queue["oldest_at"], hub.message(own[1].as_str().unwrap())["created_at"]);
    assert_eq!(acme.get("/summary")["needs_attention"], 1);
    assert_eq!(acme.column("/reprocessing", "message_id"), own[..1]);
    assert_eq!(acme.get("/reports/partners")["total"]["inbound"]["messages"], 7);
}

#[test]
fn a_relayed_message_belongs_to_its_sender_and_to_its_recipient() {
    let server = Endpoint::start(|_| Reply::Status(400));
    let hub = Hub::start(&format!(
        "[partners.zebra]\nas2_id = 'ZEBRA'\nurl = '{}'\nsign = 'none'\nencrypt = 'none'\nreceipt = 'none'
        [partners.third]\nas2_id = 'THIRD'
        [targets.relay]\ntype = 'as2-sender'\nstation = 'hub'\npartner = 'zebra'
        [[routes]]\ntargets = 'relay'",
        server.url
    ));
    let [acme, zebra, third] =
        ["acme", "zebra", "third"].map(|it| Caller::new(&hub, json!({ "partners": [it] })));
    let id = post(&hub, "acme", "hub", "order");
    hub.wait_for(&id, "error");
    let seen = |path, key| [&acme, &zebra, &third].map(|it| it.column(path, key).len());
    assert_eq!(seen("/messages", "id"), [1, 1, 0]);
    assert_eq!(seen("/queues", "partner"), [0, 1, 0]);
    assert_eq!(seen("/alerts", "id"), [0, 1, 0]);
    assert_eq!(zebra.column("/usage", "partner"), [Value::Null]);
    zebra.ask("POST", &format!("/messages/{id}/replace"), b"in acme's name").expect(422);
    zebra.ask("POST", &format!("/messages/{id}/discard"), b"").expect(200);
}

#[test]
fn a_scope_submits_only_for_its_partners() {
    let hub = Hub::start(&two_partners(""));
    let acme = Caller::new(&hub, json!({ "partners": ["acme"] }));
    let submit = |parties: &str, body: &str| {
        acme.ask("POST", &format!("/messages?{parties}"), body.as_bytes())
    };
    for parties in
        ["from=hub&to=zebra", "from=zebra&to=acme", "from=acme&to=zebra", "from=hub&to=hub"]
    {
        submit(parties, "x").expect(422);
    }
    let invoice = |receiver| x12("HUB", receiver, "IN", 1, "ST*810*0001~BIG*1*1~TDS*1~");
    let split = |file: &str| submit("from=hub&to=%7Bedi_receiver%7D", file);
    for second in [invoice("ZEBRA"), invoice("NOBODY"), "ISA*broken".into()] {
        let refusal = split(&(invoice("ACME") + &second)).expect(422);
        assert!(refusal["detail"].as_str().unwrap().contains("part 2 of the file"), "{refusal}");
    }
    assert_eq!(hub.get("/summary")["total"], 0);
    assert_eq!(split(&invoice("ACME")).expect(201)["items"][0]["to"], "acme");
    submit("from=hub&to=acme", "x").expect(201);
    submit("from=acme&to=hub", "x").expect(201);
}

#[test]
fn a_stream_finds_the_parties_of_messages_that_are_older_than_it() {
    let hub = Hub::start(&two_partners(""));
    let acme = Caller::new(&hub, json!({ "partners": ["acme"] }));
    let ids = ["zebra", "acme", "acme"].map(|from| post(&hub, from, "hub", from));
    let mut events = Events::open(&hub, &acme.token, "");
    hub.act(&format!("/messages/{}/discard", ids[0]));
    hub.act(&format!("/messages/{}/discard", ids[1]));
    let mut seen = events.read_until(&ids[1]);
    // The shards are read in turn, so only a later event shows that all before it have been.
    hub.act(&format!("/messages/{}/discard", ids[2]));
    seen += &events.read_until(&ids[2]);
    assert!(!seen.contains(&ids[0]), "{seen}");
}
