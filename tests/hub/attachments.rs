//! Messages of several documents, through each kind of target.

use consign_as2::{Part, Policy, Request};

use crate::fixtures::{names, newest, noise};
use crate::harness::{Endpoint, Hub, Partner, Reply, identity};
use crate::statuses::{INBOX, poster};

fn parts() -> Vec<Part> {
    let sizes = [10, 200_000, 0, 30, 40, 50];
    let part = |(number, size)| Part::new("application/pdf", &format!("{number}.pdf"), noise(size));
    sizes.into_iter().enumerate().map(part).collect()
}

fn receive(hub: &Hub, parts: &[Part]) {
    let (packed, expected) = consign_as2::pack(&Partner::outbound("1"), parts).unwrap();
    let receipt = Partner::read_receipt(&Partner::post(&hub.as2_url(), &packed).unwrap());
    assert_eq!(expected.check(receipt.mic.as_deref()), consign_as2::MicCheck::Exact);
}

#[test]
fn each_is_written_under_its_own_name_even_if_two_share_one() {
    let (hub, mut parts) = (Hub::start(INBOX), parts());
    parts.push(Part::new("text/plain", "0.pdf", "again"));
    receive(&hub, &parts);
    let id = newest(&hub, "delivered")["id"].as_str().unwrap().to_owned();
    parts[6].info.file_name = Some(format!("0-{id}.pdf"));
    assert!(
        hub.files("inbox")
            == parts.into_iter().map(|it| (it.info.file_name.unwrap(), it.content)).collect()
    );
    assert_eq!(names(&hub, "inbox").len(), 7);
}

#[test]
fn none_is_written_unless_all_can_be() {
    let template = "file_name = \"{file_name}/document\"\nretry = { attempts = 1 }\n[[routes]]";
    let hub = Hub::start(&INBOX.replace("[[routes]]", template));
    std::fs::create_dir_all(hub.path("inbox")).unwrap();
    std::fs::write(hub.path("inbox/3.pdf"), "in the way").unwrap();
    receive(&hub, &parts());
    newest(&hub, "error");
    assert!((0..6).all(|number| names(&hub, &format!("inbox/{number}.pdf")).is_empty()));
}

#[test]
fn each_is_posted_with_a_key_of_its_own() {
    let server = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&poster(&server.url, ""));
    receive(&hub, &parts());
    let delivery = newest(&hub, "delivered")["deliveries"][0]["id"].as_str().unwrap().to_owned();
    assert_eq!(server.count(), 6);
    for ((number, seen), part) in (1..).zip(server.seen()).zip(parts()) {
        assert!(seen.body == part.content && seen.headers.file_name() == part.info.file_name);
        assert_eq!(seen.headers.get("Idempotency-Key").unwrap(), format!("{delivery}.{number}"));
        assert_eq!(seen.headers.get("Consign-Part").unwrap(), format!("{number}/6"));
    }
}

#[test]
fn all_are_relayed_in_one_message() {
    let partner = Endpoint::start(|seen| Reply::Full(200, Partner::open(seen).1));
    let hub = Hub::start(&format!(
        "url = \"{}\"\nsign = \"none\"\n[targets.relay]\ntype = \"as2-sender\"\nstation = \"hub\"\n\
         partner = \"acme\"\n[[routes]]\ntargets = [\"relay\"]",
        partner.url
    ));
    receive(&hub, &parts());
    newest(&hub, "delivered");
    let seen = partner.seen().remove(0);
    let policy =
        Policy { identities: vec![identity("acme")], ..Policy::new(jiff::Timestamp::now()) };
    let (_, relayed) =
        consign_as2::unpack(&Request::new(seen.headers).unwrap(), &seen.body, policy).unwrap();
    assert!(relayed == parts());
}

#[test]
fn one_is_corrected_by_its_number_and_the_others_are_kept() {
    let (hub, mut parts) = (Hub::start(""), parts());
    receive(&hub, &parts);
    let id = newest(&hub, "not_routed")["id"].as_str().unwrap().to_owned();
    hub.reconfigure(INBOX);
    for (query, expected) in [("", "3 (3.pdf)"), ("?part=6", "no part 6")] {
        let refusal = hub.api("POST", &format!("/messages/{id}/replace{query}"), b"mended");
        assert!(refusal.expect(422)["detail"].to_string().contains(expected), "{}", refusal.text());
    }
    std::fs::write(hub.path("mended"), "mended").unwrap();
    let mut correct = hub.command(&["messages", "correct", &id, "mended", "--part", "3"]);
    assert!(correct.output().unwrap().status.success());
    newest(&hub, "delivered");
    parts[3].content = b"mended".into();
    let expected = parts.into_iter().map(|it| (it.info.file_name.unwrap(), it.content)).collect();
    assert!(hub.files("inbox") == expected);
}
