//! EDI as partners really write it: with binary data, unpadded numbers, or no clean start.

use std::fs;

use serde_json::{Value, json};

use crate::edi::{receive, x12};
use crate::fixtures::outbox;
use crate::harness::{Hub, eventually};
use crate::held_files::held;
use crate::statuses::INBOX;

const ROUTES: &str = r#"
[targets.orders]
type = "file-writer"
directory = "orders"
[targets.invoices]
type = "file-writer"
directory = "invoices"
[[routes]]
document_type = ["850", "ORDERS"]
edi_sender = "BUYER"
targets = ["orders"]
[[routes]]
document_type = ["810", "INVOIC"]
targets = ["invoices"]
"#;

const ORDERS: &str = "UNH+1+ORDERS:D:96A:UN'BGM+220+P1'UNT+3+1'";

fn order(number: u32, more: &str) -> String {
    x12("BUYER", "SELLER", "PO", number, &format!("ST*850*0001~BEG*00*SA*P1~{more}"))
}

fn edifact(reference: &str, content: &str) -> String {
    format!("UNA:+.? 'UNB+UNOC:3+BUYER+SELLER+260101:1200+{reference}'{content}UNZ+1+{reference}'")
}

fn contrl(reference: &str, verdicts: &str) -> String {
    format!(
        "UNB+UNOC:3+SELLER+BUYER+260101:1300+C1'UNH+1+CONTRL:D:3:UN'\
         UCI+{reference}+BUYER+SELLER+7'{verdicts}UNT+3+1'UNZ+1+C1'"
    )
}

fn ta1(number: &str) -> String {
    let isa = &x12("SELLER", "BUYER", "FA", 900, "")[..106];
    format!("{isa}TA1*{number}*260101*1200*A*000~IEA*0*000000900~")
}

/// Takes each document in over AS2, the API and a folder. Each must be indexed as an order, and
/// reach the orders' target alone, unchanged.
fn assert_routed_as_orders(documents: &[String]) -> Hub {
    let hub = Hub::start(&format!("{}{INBOX}{ROUTES}", outbox("")));
    for (number, text) in documents.iter().enumerate() {
        fs::write(hub.path(format!("outbox/{number}-folder")), text).unwrap();
        hub.send(&format!("&file_name={number}-api"), text.as_bytes());
        receive(&hub, &format!("{number}-as2"), text);
    }
    hub.wait_for_count("delivered", 3 * documents.len());
    let orders = hub.files("orders");
    for (number, text) in documents.iter().enumerate() {
        for way in ["folder", "api", "as2"] {
            let delivered = orders.get(&format!("{number}-{way}"));
            assert_eq!(delivered, Some(&text.clone().into_bytes()), "{way}: {text:?}");
        }
    }
    assert_eq!(hub.items("/messages?q=P1").len(), orders.len());
    assert_eq!(hub.files("invoices").len(), 0);
    hub
}

/// Sends each original and receives its answer. Returns the results, which both messages must show.
fn results(exchanges: &[(String, String)]) -> Vec<Value> {
    let hub = Hub::start(INBOX);
    let sent: Vec<_> = exchanges.iter().map(|it| hub.send("", it.0.as_bytes())).collect();
    hub.wait_for_count("delivered", sent.len());
    let result = |(original, (_, text)): (&String, &(String, String))| {
        let answer = receive(&hub, original, text);
        let forward = hub.message(original)["acknowledgements"][0].clone();
        let back = hub.message(&answer)["acknowledges"][0].clone();
        if !back["message_id"].is_null() {
            assert_eq!(back["message_id"], json!(original), "{text}");
            assert_eq!(forward["message_id"], json!(answer), "{text}");
            assert_eq!(forward["result"], back["result"], "{text}");
        }
        forward["result"].clone()
    };
    sent.iter().zip(exchanges).map(result).collect()
}

#[test]
fn binary_data_is_skipped_by_its_length() {
    let data = "\0~ST*810*9~IEA*1*000000001~";
    let object = "'UNH+9+INVOIC'UNZ+1+R1'?";
    let package = format!("UNO+P+1:7+13:PDF+{0}'{object}UNP+{0}+P'", object.len());
    let with_data = order(1, &format!("BIN*{}*{data}~", data.len()));
    let hub = assert_routed_as_orders(&[
        with_data.clone(),
        order(2, &format!("BDS*NOF*{}*{data}~", data.len())),
        order(3, "BIN*2*too short a length~"),
        edifact("R1", &format!("{package}{ORDERS}")),
    ]);

    let cut = &with_data[..with_data.find(data).unwrap() + data.len()];
    fs::write(hub.path("outbox/cut"), cut).unwrap();
    assert_eq!(held(&hub, "incomplete")["size"], cut.len());
}

#[test]
fn edi_without_a_clean_start_is_routed_as_a_clean_file_is() {
    let hub = assert_routed_as_orders(&[
        format!("Exported by Vendor 4.2\r\n{}", edifact("R1", ORDERS)),
        format!("VND+1'{}", edifact("R2", ORDERS)),
        format!("\u{feff}\r\n$$ADD MAILBOX\r\n\r\n{}", order(1, "")),
        order(2, "").to_lowercase(),
        format!("vendor\n{}", edifact("R3", ORDERS).to_lowercase()),
    ]);

    for text in [
        format!("Our header is\n{}\nRegards\n", &order(3, "")[..106]),
        format!("<edi>\n{}\n</edi>", order(3, "")),
        format!("id,content\n1,{}\n", edifact("R4", ORDERS)),
    ] {
        let id = hub.send("", text.as_bytes());
        assert_eq!(hub.message(&id)["identifiers"], json!({}), "{text}");
    }

    let whole = format!("Vendor\n{}", order(4, ""));
    fs::write(hub.path("outbox/slow"), &whole[..200]).unwrap();
    held(&hub, "incomplete");
    fs::write(hub.path("outbox/slow"), &whole).unwrap();
    assert_eq!(eventually("the file", || hub.files("orders").remove("slow")), whole.as_bytes());
}

#[test]
fn an_answer_need_not_pad_a_number_as_the_envelope_did() {
    let functional = x12("SELLER", "BUYER", "FA", 901, "ST*997*1~AK1*PO*0045~AK9*A*1*1*1~");
    let results = results(&[
        (order(42, ""), ta1("42")),
        (order(43, "").replace("000000043", "43"), ta1("000000043")),
        (order(44, ""), ta1("0044")),
        (order(45, ""), functional),
        (edifact("00046", ORDERS), contrl("46", "")),
        // These are two interchanges, and each has its own answer.
        (edifact("047", ORDERS), contrl("047", "")),
        (edifact("47", ORDERS), contrl("47", "")),
        (edifact("0A8", ORDERS), contrl("A8", "")),
        (order(490, ""), ta1("49")),
    ]);
    assert_eq!(results[..7], ["accepted"; 7]);
    assert_eq!(results[7..], [Value::Null, Value::Null]);
}

#[test]
fn an_answer_that_accepts_the_envelope_and_nothing_in_it_is_a_rejection() {
    let group = |name| format!("UNG+ORDERS+BUYER+SELLER+260101:1200+{name}'{ORDERS}{ORDERS}UNE+2'");
    let (one, two) = (group("G1"), group("G1") + &group("G2"));
    let rejection = |name| format!("UCF+{name}+BUYER+SELLER+4'");
    let set = "ST*999*1~AK1*PO*1~AK2*850*0001~IK5*R*5~AK9*E*1*1*0~";
    let results = results(&[
        (edifact("R1", &one), contrl("R1", &rejection("G1"))),
        (edifact("R2", &two), contrl("R2", &rejection("G1"))),
        (edifact("R3", &two), contrl("R3", &(rejection("G1") + &rejection("G2")))),
        (order(1, ""), x12("SELLER", "BUYER", "FA", 900, set)),
    ]);
    assert_eq!(results, ["rejected", "partly_accepted", "rejected", "rejected"]);
}
