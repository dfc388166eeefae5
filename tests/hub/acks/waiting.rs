//! When the wait begins, and what each kind of answer does to it.

use std::sync::Mutex;
use std::sync::mpsc;

use serde_json::json;

use super::*;
use crate::harness::{free_port, history};
use crate::notices::mail_server::{MailServer, Security};
use crate::notices::{NOTIFY, smtp};

const NO_ALERTS: [&str; 0] = [];

#[test]
fn a_rejection_is_put_into_words_everywhere_and_a_late_answer_closes_the_alert() {
    let port = free_port();
    let server = MailServer::start(port, Security::Plain);
    let (hub, _) = start(&format!("{}\n[settings]\n{NOTIFY}\n{}", expecting("1ms"), smtp(port)));
    let [late, bad] = [1, 2].map(|number| deliver(&hub, &invoice(number)));
    for id in [&late, &bad] {
        assert_eq!(wait_for_ack(&hub, id, "overdue")["status"], "delivered");
        assert_eq!(hub.alerts_of(id), ["ack_overdue"]);
    }

    let answer = answer(&hub, &answers(&[acceptance(1), rejection(2)].join("SE*4*1~")));
    assert_eq!(codes(&hub.message(&late)), ["ack_awaited", "ack_overdue", "ack_accepted"]);
    assert_eq!(hub.alerts_of(&late), NO_ALERTS);
    let message = hub.message(&bad);
    assert_eq!(
        json!([
            message["status"],
            message["needs_attention"],
            message["ack"],
            message["ack_faults"]
        ]),
        json!(["delivered", false, "rejected", [fault(2)]])
    );
    assert_eq!(message["ack_answered_at"], hub.message(&answer)["created_at"]);
    assert_eq!(hub.alerts_of(&bad), ["ack_rejected"]);
    let lines = history(&message);
    assert!(lines.contains(&format!("a 997 rejects group 2, in message {answer}")), "{lines}");
    assert!(lines.contains(&fault(2)), "{lines}");
    assert!(history(&hub.message(&answer)).contains(&format!("answers message {late}, {bad}")));
    for words in [fault(2), "acme has not acknowledged it within 1ms".into()] {
        eventually(&words, || server.mails().into_iter().find(|mail| mail.body.contains(&words)));
    }

    let consign = |arguments: &[&str]| {
        String::from_utf8(hub.command(arguments).output().unwrap().stdout).unwrap()
    };
    let list = consign(&["messages", "list", "--ack", "rejected"]);
    assert!(list.contains(&bad) && list.contains("rejected") && !list.contains(&late), "{list}");
    assert!(consign(&["messages", "show", &bad]).contains(&fault(2)));
    assert_eq!(hub.api("GET", "/messages?ack=late", b"").status, 400);
}

#[test]
fn an_answer_counts_that_comes_before_the_delivery_has_ended() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let partner = Endpoint::start(move |_| {
        let _ = released.lock().unwrap().recv();
        Reply::Status(200)
    });
    let hub = Hub::start(&config(&partner, &expecting("1ms")));
    let id = hub.send("", invoice(1).as_bytes());
    partner.wait_for(1);
    assert_eq!(hub.message(&id)["ack"], Value::Null);
    answer(&hub, &answers(&acceptance(1)));
    drop(release);
    let message = hub.wait_for(&id, "delivered");
    assert_eq!(message["ack"], "accepted");
    assert_eq!(codes(&message), ["ack_accepted"]);
}

#[test]
fn only_a_verdict_on_each_expected_group_ends_the_wait() {
    let (hub, _) = start(&expecting("1h"));
    let notice = |number| x12("SELLER", "BUYER", "SH", number, "ST*856*0001~BSN*00*S1~");
    let mixed = deliver(&hub, &[invoice(1), notice(2), invoice(3)].concat());
    let ta1 = |number: u32, verdict| {
        answers("").replace("GS*", &format!("TA1*{number}*260101*1200*{verdict}~GS*"))
    };
    answer(&hub, &ta1(1, "A*000"));
    answer(&hub, &answers(&acceptance(3)));
    assert_eq!(hub.message(&mixed)["ack"], "pending");
    answer(&hub, &answers(&rejection(1).replace("AK5*R*5~AK9*R*1*1*0", "AK5*E~AK9*E*1*1*1")));
    let message = hub.message(&mixed);
    assert_eq!(json!([message["ack"], message["ack_faults"]]), json!(["accepted", [fault(1)]]));

    let refused = deliver(&hub, &invoice(4));
    answer(&hub, &ta1(4, "R*025"));
    let why = "interchange 000000004 with invoice INV-4 (810, ST02 0001): the control number in \
               ISA13 has been used before";
    assert_eq!(hub.message(&refused)["ack_faults"], json!([why]));

    // Nothing waits for these, and an answer is shown without an alert.
    let [unasked, plain] = [notice(5), "no EDI".into()].map(|content| deliver(&hub, &content));
    assert_eq!([&unasked, &plain].map(|id| hub.message(id)["ack"].is_null()), [true; 2]);
    answer(&hub, &answers("ST*997*1~AK1*SH*5~AK9*R*1*1*0~"));
    assert_eq!(hub.message(&unasked)["ack"], "rejected");
    assert_eq!(listed(&hub, "/alerts?state=all", "message_id"), [refused].into());
}

#[test]
fn without_types_all_but_acknowledgements_wait_and_a_contrl_answers() {
    let (hub, _) = start("expect_ack = { within = \"1h\" }");
    let ours = deliver(&hub, &x12("SELLER", "BUYER", "FA", 1, "ST*997*1~AK1*PO*9~AK9*A*1*1*1~"));
    assert_eq!(hub.message(&ours)["ack"], Value::Null);
    let id = deliver(
        &hub,
        "UNB+UNOA:3+S+B+260101:1200+R1'UNH+1+INVOIC:D:96A:UN'BGM+380+F1'UNT+3+1'\
         UNH+2+INVOIC:D:96A:UN'BGM+380+F2'DTM+137:X:102'UNT+4+2'UNZ+2+R1'",
    );
    let contrl =
        |body| format!("UNB+UNOA:3+B+S+260101:1201+C1'UNH+1+CONTRL:D:3:UN'{body}UNT+3+1'UNZ+1+C1'");
    answer(&hub, &contrl("UCI+R1+S+B+8'"));
    assert_eq!(hub.message(&id)["ack"], "pending");
    answer(&hub, &contrl("UCI+R1+S+B+7'UCM+2+INVOIC+4'UCS+3'UCD+12+2:2'"));
    let why = "invoice F2 (INVOIC, UNH 2), segment 3 (DTM), element 2 counting the tag, component \
               2: the value is not valid";
    let message = hub.message(&id);
    assert_eq!(json!([message["ack"], message["ack_faults"]]), json!(["rejected", [why]]));
}

#[test]
fn the_latest_verdict_counts_and_a_repeated_one_changes_nothing() {
    let (hub, _) = start(&expecting("1h"));
    let id = deliver(&hub, &invoice(1));
    let no = answers(&rejection(1));
    hub.receive("no", "no", no.as_bytes());
    wait_for_ack(&hub, &id, "rejected");
    let revision = hub.act(&format!("/messages/{id}/close-ack")).json()["revision"].clone();
    hub.receive("no", "no", no.as_bytes());
    answer(&hub, &answers(&rejection(1)));
    assert_eq!(hub.message(&id)["revision"], revision);

    answer(&hub, &answers(&acceptance(1)));
    answer(&hub, &no);
    let message = hub.message(&id);
    assert_eq!(json!([message["ack"], message["ack_faults"]]), json!(["accepted", []]));
    answer(&hub, &answers(&rejection(1)));
    assert_eq!(hub.alerts_of(&id), ["ack_rejected"]);
}

#[test]
fn a_relayed_invoice_waits_for_the_partner_that_it_went_to() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let more = "[partners.supplier]\nas2_id = \"SUPPLIER\"\ncertificates = [\"acme.crt\"]\n\
                [targets.relay]\ntype = \"as2-sender\"\nstation = \"hub\"\npartner = \"acme\"\n\
                [[routes]]\nfrom = \"supplier\"\ntargets = [\"relay\"]\n";
    let hub = Hub::start(&config(&partner, &format!("{}\n{more}", expecting("1h"))));
    let post = |content: String| {
        text(
            &hub.api("POST", "/messages?from=supplier&to=hub", content.as_bytes()).expect(201)["id"],
        )
    };
    let id = post(invoice(1));
    assert_eq!(wait_for_ack(&hub, &id, "pending")["ack_partner"], "acme");
    let from_another = post(answers(&acceptance(1)));
    eventually("the answer to be applied", || codes(&hub.message(&from_another)).pop());
    assert_eq!(hub.message(&id)["ack"], "pending");
    let answer = answer(&hub, &answers(&acceptance(1)));
    let message = hub.message(&id);
    assert_eq!(message["ack"], "accepted");
    assert_eq!(message["acknowledgements"][0]["message_id"], answer);
}

#[test]
fn a_mistake_in_expect_ack_is_a_configuration_error() {
    let hub = Hub::prepare("");
    for (table, said) in [
        ("{ document_type = [\"810\"] }", "within"),
        ("{ within = 4 }", "with its unit"),
        ("{ within = \"4h\", document_type = \"997\" }", "itself an acknowledgement"),
        ("{ within = \"4h\", document_type = \"810, 856\" }", "document_type"),
    ] {
        hub.write_config(&format!("expect_ack = {table}"));
        let output = hub.command(&["check"]).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && errors.contains(said), "{table}: {errors}");
    }
}
