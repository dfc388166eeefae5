//! No second copy leaves unless a person confirms it, and no copy goes to the wrong party.

use std::sync::Barrier;

use crate::edi::x12;
use crate::fixtures::{counting, sender};
use crate::harness::{Endpoint, Hub, Partner, Reply, Seen, history};
use crate::statuses::{INBOX, assert_history, poster};

const SPARE: &str = "[targets.spare]\ntype = \"file-writer\"\ndirectory = \"spare\"\n";

fn as2_partner() -> Endpoint {
    Endpoint::start(|seen| Reply::Full(200, Partner::open(seen).1))
}

fn keys(server: &Endpoint) -> Vec<String> {
    let key = |seen: &Seen| seen.headers.get("Idempotency-Key").unwrap().to_owned();
    server.seen().iter().map(key).collect()
}

#[test]
fn what_timed_out_is_corrected_or_moved_only_when_confirmed_even_after_a_crash() {
    let late = Endpoint::start(|_| Reply::Silence);
    let once = "retry = { attempts = 1 }";
    let as2 = sender(&late.url, "timeout = \"300ms\"").replace(crate::fixtures::QUICK_RETRY, once);
    for target in [as2, poster(&late.url, &format!("timeout = \"300ms\"\n{once}"))] {
        let (mut hub, before) = (Hub::start(&format!("{target}{SPARE}")), late.count());
        let [corrected, moved] = [(); 2].map(|()| hub.send("", b"order"));
        hub.wait_for_count("error", 2);
        hub.crash_and_restart();
        let correct = format!("/messages/{corrected}/replace?reason=typo");
        let move_away = format!("/messages/{moved}/move?to_target=spare");
        for (path, body) in [(&correct, &b"mended"[..]), (&move_away, b"")] {
            let refusal = hub.api("POST", path, body).expect(409);
            assert!(refusal["detail"].as_str().unwrap().contains("second copy"), "{refusal}");
        }
        assert_eq!((late.count() - before, hub.items("/messages").len()), (2, 2));
        hub.api("POST", &format!("{correct}&confirm=true"), b"mended").expect(201);
        hub.act(&format!("{move_away}&confirm=true"));
        late.wait_for(before + 3);
    }
}

#[test]
fn a_replaced_original_is_redelivered_only_when_confirmed() {
    let server = counting(|number, _| Reply::Status(if number == 0 { 400 } else { 200 }));
    let hub = Hub::start(&poster(&server.url, ""));
    let original = hub.send("", b"wrong");
    hub.wait_for(&original, "error");
    hub.api("POST", &format!("/messages/{original}/replace"), b"right").expect(201);
    hub.wait_for_count("delivered", 1);
    let redeliver = format!("/deliveries/{original}-0/redeliver");
    hub.api("POST", &redeliver, b"").expect(409);
    assert_eq!(server.count(), 2);
    hub.act(&format!("{redeliver}?confirm=true"));
    assert_eq!(server.wait_for(3)[2].body, b"wrong");
}

#[test]
fn a_corrected_copy_goes_to_a_target_that_has_its_original_only_when_confirmed() {
    let server = Endpoint::start(|_| Reply::Status(400));
    let mut hub =
        Hub::start(&format!("{}{}", poster(&server.url, ""), INBOX.replace("all", "too")));
    let original = hub.send("", b"wrong");
    crate::harness::eventually("both ends", || {
        let message = hub.message(&original);
        (message["status"] == "error" && message["deliveries"][1]["state"] == "delivered")
            .then_some(())
    });
    let copy = hub.api("POST", &format!("/messages/{original}/replace"), b"right").expect(201);
    let copy = copy["id"].as_str().unwrap();
    hub.wait_for(copy, "error");
    hub.crash_and_restart();

    hub.api("POST", &format!("/messages/{copy}/redispatch"), b"");
    assert_eq!(hub.message(copy)["deliveries"].as_array().unwrap().len(), 1);
    let path = format!("/messages/{copy}/move?to_target=inbox");
    let refusal = hub.api("POST", &path, b"").expect(409);
    assert!(refusal["detail"].as_str().unwrap().contains("this one corrects"), "{refusal}");
    assert_eq!(hub.files("inbox").len(), 1);
    hub.act(&format!("{path}&confirm=true"));
    crate::harness::eventually("the second file", || (hub.files("inbox").len() == 2).then_some(()));
}

#[test]
fn of_two_corrections_at_once_only_one_is_taken() {
    const MESSAGES: usize = 30;
    let hub = Hub::start("");
    let unrouted: Vec<_> = (0..MESSAGES).map(|_| hub.send("", b"wrong")).collect();
    hub.reconfigure(INBOX);
    for id in unrouted {
        let barrier = Barrier::new(2);
        let correct = || {
            barrier.wait();
            hub.api("POST", &format!("/messages/{id}/replace"), b"right").status
        };
        let mut statuses = std::thread::scope(|scope| {
            [scope.spawn(correct), scope.spawn(correct)].map(|it| it.join().unwrap())
        });
        statuses.sort();
        assert_eq!(statuses, [201, 409]);
    }
    hub.wait_for_count("delivered", MESSAGES);
    assert_eq!(
        (hub.files("inbox").len(), hub.items("/messages?limit=99").len()),
        (MESSAGES, 2 * MESSAGES)
    );
}

#[test]
fn two_senders_that_are_routed_to_one_partner_make_one_delivery() {
    let partner = as2_partner();
    let own = "[targets.for-acme]\ntype = \"as2-sender\"\n\
               [[routes]]\nto = \"acme\"\ntargets = [\"for-acme\"]\n";
    let hub = Hub::start(&format!("{}{own}", sender(&partner.url, "")));
    let id = hub.send("", b"invoice");
    let message = hub.wait_for(&id, "delivered");
    assert_eq!(partner.count(), 1);
    assert!(history(&message).contains("for-acme is passed over"), "{}", history(&message));
    hub.api("POST", &format!("/messages/{id}/redispatch"), b"");
    assert_eq!(hub.message(&id)["deliveries"].as_array().unwrap().len(), 1);
}

#[test]
fn a_file_with_interchanges_for_two_partners_goes_to_neither() {
    let [acme, zenith] = [(); 2].map(|()| as2_partner());
    let mut config = format!(
        "url = \"{}\"\n[partners.zenith]\nas2_id = \"ZENITH\"\ncertificates = [\"acme.crt\"]\nurl = \"{}\"\n",
        acme.url, zenith.url
    );
    for name in ["acme", "zenith"] {
        config += &format!(
            "[targets.{name}]\ntype = \"as2-sender\"\npartner = \"{name}\"\n\
             [[routes]]\nedi_receiver = \"{name}\"\ntargets = [\"{name}\"]\n"
        );
    }
    let hub = Hub::start(&config);
    let invoice = |receiver| x12("SELLER", receiver, "IN", 1, "ST*810*0001~BIG*20260101*I1~");
    let mixed = hub.send("", (invoice("ACME") + &invoice("ZENITH")).as_bytes());
    let message = hub.wait_for(&mixed, "error");
    assert_history(&message, &["ZENITH"]);
    assert_eq!(message["needs_attention"], true);
    hub.api("POST", &format!("/messages/{mixed}/redeliver?confirm=true"), b"").expect(409);

    hub.wait_for(&hub.send("", invoice("ACME").repeat(2).as_bytes()), "delivered");
    assert_eq!((acme.count(), zenith.count()), (1, 0));
}

#[test]
fn a_post_keeps_its_key_while_unanswered_and_gets_a_new_one_after_a_final_answer() {
    let server = counting(|number, _| match number {
        0 => Reply::Status(400),
        1 => Reply::Silence,
        _ => Reply::Status(200),
    });
    let hub = Hub::start(&poster(&server.url, "timeout = \"300ms\"\nretry = { attempts = 1 }"));
    let id = hub.send("", b"order");
    for status in ["error", "error", "delivered"] {
        hub.wait_for(&id, status);
        hub.act(&format!("/deliveries/{id}-0/redeliver"));
    }
    server.wait_for(4);
    let [refused, unanswered, accepted, again] = &keys(&server)[..] else { panic!() };
    assert!(refused != unanswered && again != accepted && again != refused);
    assert_eq!(unanswered, accepted);
}

#[test]
fn a_move_to_a_target_that_has_had_the_message_asks_and_then_sends() {
    let server = Endpoint::start(|_| Reply::Status(400));
    let hub = Hub::start(&format!("{}{}", poster(&server.url, ""), INBOX.replace("all", "too")));
    let id = hub.send("&file_name=order", b"order");
    crate::harness::eventually("both ends", || {
        let message = hub.message(&id);
        (message["status"] == "error" && message["deliveries"][1]["state"] == "delivered")
            .then_some(())
    });
    let path = format!("/messages/{id}/move?to_target=inbox");
    assert!(
        hub.api("POST", &path, b"").expect(409)["detail"].to_string().contains("inbox has had")
    );
    hub.act(&format!("{path}&confirm=true"));
    crate::harness::eventually("the second file", || (hub.files("inbox").len() == 2).then_some(()));
}

#[test]
fn a_delivery_that_is_under_way_at_every_crash_fails_in_the_end() {
    let server = counting(|number, _| if number < 5 { Reply::Silence } else { Reply::Status(200) });
    let mut hub = Hub::start(&poster(&server.url, ""));
    let id = hub.send("", b"order");
    for attempts in 1..=5 {
        server.wait_for(attempts);
        hub.crash_and_restart();
    }
    let message = hub.message(&id);
    assert_eq!(message["status"], "error");
    assert_history(&message, &["attempt interrupted: lease expired", "5 attempts in a row"]);
    hub.act(&format!("/messages/{id}/redeliver"));
    hub.wait_for(&id, "delivered");
    assert!(keys(&server).windows(2).all(|pair| pair[0] == pair[1]));
}
