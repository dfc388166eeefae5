//! The AS2 receiver: stages, refusals and repeats.

use consign_as2::{Compression, Outbound, Packed, Part};

use crate::fixtures::{Connection, NO_LAYERS, names, newest, noise, plain, stage, with_header};
use crate::harness::{Hub, Partner, history, identity, request};
use crate::statuses::{INBOX, assert_history};

fn post(hub: &Hub, packed: &Packed) -> crate::harness::Answer {
    Partner::post(&hub.as2_url(), packed).unwrap()
}

fn disposition(hub: &Hub, packed: &Packed) -> String {
    Partner::read_receipt(&post(hub, packed)).disposition.to_string()
}

#[test]
fn every_stage_is_kept_as_it_came_but_for_credentials() {
    let hub = Hub::start(&format!("{NO_LAYERS}{INBOX}"));
    let lines = |secret| {
        format!(
            "as2-to: HUB\r\nAS2-FROM: \"ACME\"\r\nAuthorization: Basic {secret}\r\nMessage-Id: 42\r\n\
             Content-Type: text/plain;\r\n\tname=a.txt\r\nDisposition-Notification-To: me\r\n\
             Content-Length: 4\r\n"
        )
    };
    let request = format!("POST /as2 HTTP/1.1\r\n{}\r\na\nb\r", lines("c2VjcmV0"));
    let answer = Connection::to(hub.as2_port).send(request).read();
    assert!(answer.headers.iter().any(|header| header == ("AS2-From", "HUB")));
    assert_eq!(Partner::read_receipt(&answer).original_message_id.unwrap(), "42");

    let message = newest(&hub, "delivered");
    assert_eq!((&message["from"], &message["to"]), (&"acme".into(), &"hub".into()));
    assert_eq!(hub.files("inbox")["a.txt"], b"a\nb\r");
    assert_eq!(stage(&hub, &message, "received").body, b"a\nb\r");
    assert_eq!(stage(&hub, &message, "headers").text(), lines("********"));
    assert_eq!(stage(&hub, &message, "message").text(), lines("********") + "\r\na\nb\r");
    assert!(stage(&hub, &message, "receipt").body.ends_with(&answer.body));
}

#[test]
fn each_layer_mix_small_or_large_gives_its_payload_and_its_mic() {
    let hub = Hub::start(&format!("{NO_LAYERS}{INBOX}"));
    let compressions = [Compression::None, Compression::BeforeSigning, Compression::AfterSigning];
    for mix in 0..24 {
        let mut outbound = Partner::outbound(&mix.to_string());
        outbound.sign.take_if(|_| mix & 1 == 0);
        outbound.encrypt.take_if(|_| mix & 2 == 0);
        outbound.compress = compressions[mix / 8];
        let part =
            Part::new("application/edi-x12", &mix.to_string(), noise(300 + (mix & 4) * 100_000));
        let (packed, expected) = consign_as2::pack(&outbound, std::slice::from_ref(&part)).unwrap();
        let verdict = Partner::read_receipt(&post(&hub, &packed)).judge(&expected, true);
        assert!(
            matches!(&verdict, consign_as2::Verdict::Confirmed(it) if it.ends_with("the MIC matches")),
            "{verdict:?}"
        );
        hub.wait_for_count("delivered", mix + 1);
        assert!(hub.files("inbox")[&mix.to_string()] == part.content, "mix {mix}");
        assert!(
            stage(&hub, &newest(&hub, "delivered"), "received").body == packed.body,
            "mix {mix}"
        );
    }
}

#[test]
fn a_chunked_body_after_continue_gives_the_same_payload_and_mic() {
    let hub = Hub::start(INBOX);
    let content = noise(200_000);
    let packed = Partner::pack(&Partner::outbound("length"), "a", &content);
    let with_length = Partner::read_receipt(&post(&hub, &packed));

    let packed = with_header(&packed, "Message-ID", Some("<chunked@acme>"));
    let mut connection = Connection::to(hub.as2_port);
    connection.send_head(&packed, "Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n");
    assert_eq!(connection.read().status, 100);
    let chunked = Partner::read_receipt(&connection.send_chunked(&packed.body, 777).read());
    assert_eq!(chunked.mic.unwrap(), with_length.mic.unwrap());
    hub.wait_for_count("delivered", 2);
    assert!(hub.files("inbox").into_values().eq([content.clone(), content]));
}

#[test]
fn a_large_message_whose_micalg_is_wrong_is_verified_in_a_second_pass() {
    let hub = Hub::start(&format!("{NO_LAYERS}{INBOX}"));
    let (outbound, content) =
        (Outbound { encrypt: None, ..Partner::outbound("1") }, noise(900_000));
    let packed = Partner::pack(&outbound, "a", &content);
    let lie = packed.headers.get("Content-Type").unwrap().replace("256", "384");
    let boundary = packed.headers.content_type().get("boundary").unwrap().to_owned();
    let lie = lie.replace(&boundary.replace("256", "384"), &boundary);
    let packed = with_header(&packed, "Content-Type", Some(&lie));
    let packed = with_header(&packed, "Disposition-Notification-Options", None);
    assert_eq!(disposition(&hub, &packed), "processed");
    hub.wait_for_count("delivered", 1);
    assert!(hub.files("inbox")["a"] == content);
}

#[test]
fn unknown_names_get_a_whole_answer_and_their_body_is_not_kept() {
    let hub = Hub::start(INBOX);
    let packed = Partner::pack(&Partner::outbound("1"), "a", &noise(3_000_000));
    for (header, name, remedy) in [
        ("AS2-To", "OTHER", "add a station"),
        ("AS2-From", "NOBODY", "add a partner"),
        ("AS2-From", "acme", "case-sensitive"),
    ] {
        let packed = with_header(&packed, header, Some(name));
        let receipt = Partner::read_receipt(&post(&hub, &packed));
        assert_eq!(receipt.disposition.to_string(), "processed/error: unknown-trading-partner");
        assert!(matches!(receipt.signature, consign_as2::ReceiptSignature::Unsigned));
        let message = newest(&hub, "refused");
        assert_history(&message, &["refused", header, name, remedy]);
        assert_eq!(stage(&hub, &message, "received").status, 404);
        assert_eq!(
            post(&hub, &with_header(&packed, "Disposition-Notification-To", None)).status,
            403
        );
    }
    assert_eq!(newest(&hub, "refused")["from"], "acme");
}

#[test]
fn what_is_not_as2_is_told_so() {
    let hub = Hub::start(INBOX);
    let packed = Partner::pack(&Partner::outbound("1"), "a", b"order");
    for header in ["AS2-From", "AS2-To", "Message-ID"] {
        let answer = post(&hub, &with_header(&packed, header, None));
        assert!(answer.status == 400 && answer.text().contains(header), "{}", answer.text());
        assert_history(&newest(&hub, "refused"), &["refused", header]);
    }
    assert_eq!(request("GET", &hub.as2_url(), &[], b"").status, 200);
    assert_eq!(request("DELETE", &hub.as2_url(), &[], b"").status, 405);
    assert_eq!(Partner::post(&format!("{}/other", hub.as2_url()), &packed).unwrap().status, 404);
    hub.wait_for_count("refused", 3);
    assert_eq!(disposition(&hub, &packed), "processed");
}

#[test]
fn failures_inside_encryption_get_one_answer_and_the_history_tells_them_apart() {
    let hub = Hub::start(INBOX);
    let pack = |edit: &dyn Fn(&mut Outbound)| {
        let mut outbound = Partner::outbound("same");
        edit(&mut outbound);
        Partner::pack(&outbound, "a", &noise(2000))
    };
    let stranger = identity("stranger");
    let mut altered = pack(&|_| ());
    let middle = altered.body.len() / 3;
    altered.body[middle] ^= 1;
    let cases = [
        (
            pack(&|it| it.encrypt.as_mut().unwrap().recipient = stranger.certificate().clone()),
            "stranger",
        ),
        (pack(&|it| it.sign.as_mut().unwrap().identity = stranger.clone()), "stranger"),
        (pack(&|it| it.sign = None), "require_signature"),
        (altered, "refused"),
    ];
    let (mut answers, mut causes) = (Vec::new(), std::collections::BTreeSet::new());
    for (packed, cause) in &cases {
        let receipt = Partner::read_receipt(&post(&hub, packed));
        let message = newest(&hub, "refused");
        assert_history(&message, &[cause]);
        assert_eq!(stage(&hub, &message, "unpacked").status, 404);
        assert!(stage(&hub, &message, "received").body == packed.body);
        causes.insert(history(&message).lines().last().unwrap().to_owned());
        let bare = post(&hub, &with_header(packed, "Disposition-Notification-To", None));
        answers.push((
            receipt.disposition.to_string(),
            receipt.text,
            receipt.mic,
            bare.status,
            bare.text(),
        ));
    }
    assert_eq!((answers[0].0.as_str(), answers[0].3), ("processed/error: decryption-failed", 400));
    assert!(answers.iter().all(|answer| *answer == answers[0]), "{answers:#?}");
    assert_eq!(causes.len(), cases.len());
    assert_eq!(names(&hub, "inbox"), [""; 0]);
}

#[test]
fn a_resend_after_a_refusal_is_no_repeat() {
    let hub = Hub::start(INBOX);
    let unsigned = Outbound { sign: None, ..Partner::outbound("1") };
    assert!(disposition(&hub, &Partner::pack(&unsigned, "a", b"order")).contains("error"));
    assert_eq!(hub.receive("1", "a", b"order").disposition.to_string(), "processed");
    hub.wait_for_count("delivered", 1);
}

#[test]
fn a_repeat_gets_the_stored_receipt_even_after_a_crash_and_is_delivered_once() {
    let mut hub = Hub::start(INBOX);
    for (number, size) in [(1, 100), (2, 300_000)] {
        let pack = || {
            Partner::pack(&Partner::outbound(&size.to_string()), &size.to_string(), &noise(size))
        };
        let first = post(&hub, &pack());
        hub.wait_for_count("delivered", number);
        let original = newest(&hub, "delivered");
        hub.crash_and_restart();
        let second = post(&hub, &pack());
        assert_eq!((second.status, second.text()), (200, first.text()));
        assert_eq!(second.headers.get("Content-Type"), first.headers.get("Content-Type"));
        assert_history(&newest(&hub, "refused"), &["repeat", original["id"].as_str().unwrap()]);
    }
    assert_eq!(names(&hub, "inbox"), ["100", "300000"]);
}

#[test]
fn a_known_id_with_other_content_gets_an_error() {
    let hub = Hub::start(INBOX);
    hub.receive("1", "a", b"order");
    assert!(!hub.receive("1", "a", b"another order").disposition.is_positive());
    assert_history(&newest(&hub, "refused"), &["other content"]);
    hub.wait_for_count("delivered", 1);
    assert_eq!(names(&hub, "inbox"), ["a"]);
}

#[test]
fn of_racing_copies_exactly_one_is_accepted() {
    let hub = Hub::start(&format!("{NO_LAYERS}{INBOX}"));
    let packed = Partner::pack(&plain("<1@acme>"), "a", b"order");
    let mut connections: Vec<_> = (0..16).map(|_| Connection::to(hub.as2_port)).collect();
    for connection in &mut connections {
        connection.send_head(&packed, "Content-Length: 5\r\n");
    }
    connections.iter_mut().for_each(|connection| _ = connection.send(&packed.body));
    let receipts: Vec<_> =
        connections.iter_mut().map(|connection| connection.read().text()).collect();
    assert!(
        receipts.iter().all(|receipt| *receipt == receipts[0] && receipt.contains("processed"))
    );
    hub.wait_for_count("delivered", 1);
    hub.wait_for_count("refused", 15);
    assert_eq!(names(&hub, "inbox"), ["a"]);
}
