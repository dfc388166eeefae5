//! EDI envelopes in search, in routes, and as links between a document and its acknowledgement.

use serde_json::{Value, json};

use crate::harness::Hub;
use crate::statuses::INBOX;

pub fn x12(sender: &str, receiver: &str, function: &str, number: u32, set: &str) -> String {
    format!(
        "ISA*00*          *00*          *ZZ*{sender:15}*ZZ*{receiver:15}*260101*1200*U*00401*\
         {number:09}*0*P*>~GS*{function}*{sender}*{receiver}*20260101*1200*{number}*X*004010~\
         {set}SE*4*0001~GE*1*{number}~IEA*1*{number:09}~"
    )
}

fn order(number: u32, purchase_order: &str) -> String {
    let set = format!("ST*850*0001~BEG*00*SA*{purchase_order}**20260101~PO1*1*2*EA~");
    x12("BUYER", "SELLER", "PO", number, &set)
}

fn answer(number: u32, verdict: &str) -> String {
    x12("SELLER", "BUYER", "FA", 900, &format!("ST*997*0001~AK1*PO*{number}~AK9*{verdict}~"))
}

fn ids(hub: &Hub, query: &str) -> Vec<String> {
    let found = hub.items(&format!("/messages?{query}"));
    found.iter().map(|message| message["id"].as_str().unwrap().to_owned()).collect()
}

/// Has `acme` send it, and returns its ID.
pub fn receive(hub: &Hub, message_id: &str, content: &str) -> String {
    assert!(hub.receive(message_id, message_id, content.as_bytes()).disposition.is_positive());
    ids(hub, "limit=1").remove(0)
}

fn link(other: Option<&str>, number: &str, result: &str) -> Value {
    json!({"message_id": other, "document_type": "997", "level": "group",
           "control_number": number, "result": result})
}

#[test]
fn an_order_is_found_by_each_of_its_identifiers() {
    let hub = Hub::start(INBOX);
    let id = receive(&hub, "order", &order(42, "PO-4711"));
    hub.send("", b"not EDI, though it mentions PO-4711");
    for q in ["po-4711", "000000042", "42", "0001", "BUYER", "SELLER", "850"] {
        assert_eq!(ids(&hub, &format!("q={q}")), [id.as_str()], "{q}");
    }
    assert_eq!(ids(&hub, "document_type=850"), [id.as_str()]);
    let expected = json!({
        "business_number": ["PO-4711"], "control_number": ["000000042"], "document_type": ["850"],
        "edi_receiver": ["SELLER"], "edi_sender": ["BUYER"], "group_control_number": ["42"],
        "message_control_number": ["0001"],
    });
    assert_eq!(hub.message(&id)["identifiers"], expected);
}

#[test]
fn routes_and_groups_use_the_envelope_and_broken_edi_is_delivered_untouched() {
    let hub = Hub::start(&format!(
        "{INBOX}[targets.orders]\ntype = \"file-writer\"\ndirectory = \"orders\"\n\
         [[routes]]\nname = \"orders\"\ndocument_type = \"850\"\nedi_sender = \"BUYER\"\n\
         set_group = \"{{business_number}}\"\ntargets = [\"orders\"]\n"
    ));
    let whole = order(1, "PO-1");
    let broken = whole.replacen('*', "", 3);
    let id = receive(&hub, "whole", &whole);
    receive(&hub, "broken", &broken);
    receive(&hub, "other", &whole.replace("BUYER", "OTHER"));
    hub.wait_for_count("delivered", 3);
    assert_eq!(hub.message(&id)["group"], "PO-1");
    assert_eq!(hub.files("orders").into_keys().collect::<Vec<_>>(), ["whole"]);
    assert_eq!(hub.files("inbox")["broken"], broken.as_bytes());
}

#[test]
fn a_997_is_linked_on_both_messages_also_after_a_crash_and_a_rebuild() {
    let mut hub = Hub::start(INBOX);
    let [taken, refused] = [7, 8].map(|number| hub.send("", order(number, "P").as_bytes()));
    hub.wait_for_count("delivered", 2);
    assert_eq!(hub.message(&taken)["acknowledgements"], json!([]));
    let yes = receive(&hub, "yes", &answer(7, "A*1*1*1"));
    let no = receive(&hub, "no", &answer(8, "R*1*1*0"));
    let stray = receive(&hub, "stray", &answer(9, "A*1*1*1"));
    let check = |hub: &Hub| {
        hub.wait_for_count("delivered", 5);
        for (id, field, expected) in [
            (&taken, "acknowledgements", link(Some(&yes), "7", "accepted")),
            (&yes, "acknowledges", link(Some(&taken), "7", "accepted")),
            (&refused, "acknowledgements", link(Some(&no), "8", "rejected")),
            (&no, "acknowledges", link(Some(&refused), "8", "rejected")),
            (&stray, "acknowledges", link(None, "9", "accepted")),
        ] {
            assert_eq!(hub.message(id)[field], json!([expected]));
        }
    };
    check(&hub);
    hub.kill();
    hub.remove_catalog();
    hub.run();
    check(&hub);
}

#[test]
fn an_answer_belongs_to_the_latest_message_between_the_same_parties() {
    let hub = Hub::start(&format!(
        "[partners.zenith]\nas2_id = \"ZENITH\"\ncertificates = [\"acme.crt\"]\n{INBOX}"
    ));
    let first = hub.send("", order(1, "P1").as_bytes());
    hub.wait_for(&first, "delivered");
    let first_answer = receive(&hub, "first", &answer(1, "R*1*1*0"));
    let second = hub.send("", order(1, "P2").as_bytes());
    hub.wait_for(&second, "delivered");
    let other =
        hub.api("POST", "/messages?from=hub&to=zenith", order(1, "P3").as_bytes()).expect(201);
    let second_answer = receive(&hub, "second", &answer(1, "A*1*1*1"));
    let repeat = receive(&hub, "second", &answer(1, "A*1*1*1"));
    let answers = |id: &str| hub.message(id)["acknowledgements"].clone();
    assert_eq!(answers(&first), json!([link(Some(&first_answer), "1", "rejected")]));
    assert_eq!(answers(&second), json!([link(Some(&second_answer), "1", "accepted")]));
    assert_eq!(answers(other["id"].as_str().unwrap()), json!([]));
    assert_eq!(hub.wait_for(&repeat, "refused")["acknowledges"], json!([]));
}

#[test]
fn an_answer_belongs_to_the_copy_that_was_sent() {
    let hub = Hub::start(INBOX);
    let sent = hub.send("", order(1, "P1").as_bytes());
    hub.wait_for(&sent, "delivered");
    hub.act("/services/inbox/stop");
    let [discarded, waiting] = [(); 2].map(|()| hub.send("", order(1, "P1").as_bytes()));
    hub.act(&format!("/messages/{discarded}/discard"));
    let answer = receive(&hub, "answer", &answer(1, "A*1*1*1"));
    // A copy that leaves after the answer has come is not what it answers either.
    hub.act("/services/inbox/start");
    hub.wait_for(&waiting, "delivered");
    let answers =
        [&sent, &discarded, &waiting].map(|id| hub.message(id)["acknowledgements"].clone());
    assert_eq!(answers, [json!([link(Some(&answer), "1", "accepted")]), json!([]), json!([])]);
}

#[test]
fn a_route_condition_that_could_never_match_is_a_configuration_error() {
    let hub = Hub::prepare("");
    for condition in [
        "document_type = \"*\"",
        "document_type = \"!850\"",
        "document_type = \"850, 810\"",
        "edi_receiver = \"ACME*\"",
        "group = \"!east\"",
        "file_name = \"!*.tmp\"",
        "content_type = \"text/xml; charset=utf-8\"",
    ] {
        hub.write_config(&format!("{INBOX}{condition}"));
        let output = hub.command(&["check"]).output().unwrap();
        let (key, said) =
            (condition.split(' ').next().unwrap(), String::from_utf8(output.stderr).unwrap());
        assert!(output.status.code() == Some(2) && said.contains(key), "{condition}: {said}");
    }
}

#[test]
fn we_may_be_the_one_to_acknowledge() {
    let hub = Hub::start(INBOX);
    let orders = "UNB+UNOA:3+A+B+260101:1200+R1'UNH+1+ORDERS:D:96A:UN'BGM+220+P1'UNT+3+1'UNZ+1+R1'";
    let theirs = receive(&hub, "orders", orders);
    let contrl = "UNB+UNOA:3+B+A+260101:1201+C1'UNH+1+CONTRL:D:3:UN'UCI+R1+A+B+7'UCM+1+ORDERS+4'";
    let ours = hub.send("", contrl.as_bytes());
    let expected = json!([{"message_id": ours, "document_type": "CONTRL", "level": "interchange",
                           "control_number": "R1", "result": "rejected"}]);
    assert_eq!(hub.message(&theirs)["acknowledgements"], expected);
}
