//! The file writer.

use std::fs;

use crate::fixtures::{NO_LAYERS, QUICK_RETRY, names, newest, noise, plain, with_header};
use crate::harness::{Hub, Partner, eventually};
use crate::statuses::{INBOX, assert_history};

fn writer(settings: &str) -> String {
    INBOX.replace("[[routes]]", &format!("{settings}\n[[routes]]"))
}

#[test]
fn a_clash_adds_the_id_and_replaces_nothing() {
    let hub = Hub::start(INBOX);
    let ids: Vec<_> = (0..40_u8).map(|number| hub.send("&file_name=a.edi", &[number])).collect();
    hub.wait_for_count("delivered", 40);
    let files = hub.files("inbox");
    assert_eq!(names(&hub, "inbox").len(), 40);
    for (number, id) in (0..).zip(ids) {
        let name =
            if files["a.edi"] == [number] { "a.edi".to_owned() } else { format!("a-{id}.edi") };
        assert_eq!(files[&name], [number]);
        assert_history(&hub.message(&id), &["wrote", &name]);
    }
}

#[test]
fn names_are_decoded_generated_and_kept_inside_the_inbox() {
    let hub = Hub::start(&format!("{NO_LAYERS}{INBOX}"));
    let cases = [
        (None, "ID"),
        (Some("\"=?UTF-8?B?w6Q=?= =?UTF-8?Q?=C3=B6.edi?=\""), "äö.edi"),
        (Some("\"../../up.edi\""), "up.edi"),
        (Some("\"=?UTF-8?Q?..=2Fencoded.edi?=\""), "encoded.edi"),
        (Some("\".hidden\""), "hidden"),
        (Some("\"..\""), "ID"),
    ];
    for (count, (file_name, expected)) in (1..).zip(cases) {
        let packed = Partner::pack(&plain(&format!("<../{count}@acme>")), "a", &[count]);
        let disposition = file_name.map(|name| format!("attachment; filename={name}"));
        Partner::post(
            &hub.as2_url(),
            &with_header(&packed, "Content-Disposition", disposition.as_deref()),
        )
        .unwrap();
        hub.wait_for_count("delivered", count.into());
        let expected = expected.replace("ID", newest(&hub, "delivered")["id"].as_str().unwrap());
        assert_eq!(
            hub.files("inbox").get(&expected),
            Some(&vec![count]),
            "{:?}",
            names(&hub, "inbox")
        );
    }
}

#[test]
fn only_the_templates_own_text_makes_directories() {
    let hub = Hub::start(&writer(
        "file_name = \"{date}/{from}/{as2_message_id}.as2\"\nstage = \"message\"",
    ));
    let packed = Partner::pack(&Partner::outbound("../../up"), "a", &noise(200_000));
    Partner::post(&hub.as2_url(), &packed).unwrap();
    let message = newest(&hub, "delivered");
    let directory = format!("inbox/{}/acme", &message["created_at"].as_str().unwrap()[..10]);
    assert_eq!(names(&hub, &directory), ["_.._up@acme.as2"]);
    let file = &hub.files(&directory)["_.._up@acme.as2"];
    assert!(
        file.starts_with(b"Host: ") && file.ends_with(&[b"\r\n\r\n", &packed.body[..]].concat())
    );
}

#[test]
fn a_stage_that_the_message_lacks_fails_the_delivery() {
    let hub = Hub::start(&writer("stage = \"headers\""));
    assert_history(
        &hub.wait_for(&hub.send("", b"order"), "error"),
        &["no `headers` stage", "`stage`"],
    );
    assert_eq!(names(&hub, "inbox"), [""; 0]);
}

#[test]
fn a_directory_that_cannot_be_written_is_retried_until_it_is_mended() {
    let hub = Hub::start(&writer(QUICK_RETRY));
    let _ = fs::remove_dir_all(hub.path("inbox"));
    fs::write(hub.path("inbox"), "in the way").unwrap();
    let id = hub.send("&file_name=a", b"order");
    eventually("a failure", || hub.message(&id)["deliveries"][0]["last_error"].as_str().map(drop));
    fs::remove_file(hub.path("inbox")).unwrap();
    assert_history(&hub.wait_for(&id, "delivered"), &["a file is in the way", "wrote"]);
    assert_eq!(names(&hub, "inbox"), ["a"]);
}

#[test]
fn a_crash_while_writing_leaves_one_whole_file_and_no_temporary_one() {
    let mut hub = Hub::start(INBOX);
    hub.act("/services/inbox/stop");
    let content = noise(30 << 20);
    let id = hub.send("&file_name=a", &content);
    hub.act("/services/inbox/start");
    eventually("the writing to start", || names(&hub, "inbox").pop());
    hub.crash_and_restart();
    hub.wait_for(&id, "delivered");
    assert_eq!(names(&hub, "inbox"), ["a"]);
    assert!(hub.files("inbox")["a"] == content);
}

#[test]
fn a_partners_name_becomes_one_that_windows_can_open() {
    let hub = Hub::start(INBOX);
    hub.receive("one", "a<b>c?d*e|f.edi", b"order");
    hub.wait_for_count("delivered", 1);
    assert_eq!(names(&hub, "inbox"), ["a_b_c_d_e_f.edi"]);
}

#[test]
fn a_consumer_may_remove_or_replace_the_inbox_between_deliveries() {
    let mut hub = Hub::start(INBOX);
    for round in 0..4 {
        hub.wait_for(&hub.send("&file_name=a", b"order"), "delivered");
        assert_eq!(names(&hub, "inbox"), ["a"]);
        fs::remove_dir_all(hub.path("inbox")).unwrap();
        if round % 2 == 1 {
            fs::create_dir(hub.path("inbox")).unwrap();
            hub.crash_and_restart();
        }
    }
}
