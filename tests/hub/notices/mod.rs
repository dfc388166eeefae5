//! E-mail and the webhook.

mod failing;
pub mod mail_server;

use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use self::mail_server::{Mail, MailServer, Security, acceptor};
use crate::harness::{Endpoint, Hub, Reply, eventually, free_port};

pub const NOTIFY: &str = "notify = [\"edi@example.com\"]\nnotify_interval = \"50ms\"";

/// The group `bad` fails at the target `raw`, since a posted document has no headers stage. The
/// group `good` is delivered, and no route takes any other.
fn config(settings: &str, smtp: &str, target: &str) -> String {
    format!(
        "[settings]\n{settings}\n{smtp}\n\
         [targets.raw]\ntype = \"file-writer\"\ndirectory = \"raw\"\nstage = \"headers\"\n{target}\n\
         [targets.inbox]\ntype = \"file-writer\"\ndirectory = \"inbox\"\n\
         [[routes]]\ngroup = \"bad\"\ntargets = [\"raw\"]\n\
         [[routes]]\ngroup = \"good\"\ntargets = [\"inbox\"]\n"
    )
}

pub fn smtp(port: u16) -> String {
    format!("[smtp]\nurl = \"smtp://127.0.0.1:{port}\"\nfrom = \"Hub, Inc. <hub@example.com>\"\n")
}

fn fail(hub: &Hub) -> String {
    let id = hub.send("&group=bad&file_name=order.edi", b"order");
    hub.wait_for(&id, "error");
    id
}

fn alerts_in(mail: &Mail) -> usize {
    let subject = mail.head.lines().find_map(|line| line.strip_prefix("Subject: Consign: "));
    subject.unwrap().strip_suffix(" alerts").map_or(1, |count| count.parse().unwrap())
}

#[test]
fn one_error_is_one_mail_to_the_targets_addresses_and_else_to_the_systems() {
    let port = free_port();
    let server = MailServer::start(port, Security::Plain);
    let hub = Hub::start(&config(NOTIFY, &smtp(port), "notify = [\"erp@example.com\"]"));
    let failed = fail(&hub);
    let mail = server.wait_for(1).remove(0);
    assert_eq!(mail.recipients, ["erp@example.com"]);
    assert!(mail.head.contains("Subject: Consign: a message failed"), "{mail:?}");
    let cause = hub.message(&failed)["deliveries"][0]["last_error"].clone();
    for expected in [&failed, "order.edi", "acme", "raw", cause.as_str().unwrap()] {
        assert!(mail.body.contains(expected), "no {expected} in {mail:?}");
    }

    hub.wait_for(&hub.send("&group=good", b"order"), "delivered");
    let unrouted = hub.send("&file_name=x%20Bcc:%20other@example.com", b"order");
    let mails = server.wait_for(2);
    assert_eq!((mails.len(), alerts_in(&mails[1])), (2, 1));
    assert_eq!(mails[1].recipients, ["edi@example.com"]);
    assert!(mails[1].body.contains(&unrouted) && mails[1].body.contains("x Bcc: other@"));
    assert!(!mails[1].head.contains("other@"), "{mails:?}");
}

#[test]
fn five_thousand_errors_are_a_handful_of_mails_that_count_them_all() {
    let port = free_port();
    let server = MailServer::start(port, Security::Plain);
    let settings = |interval| NOTIFY.replace("50ms", interval);
    let hub = Hub::start(&config(&settings("1h"), &smtp(port), ""));
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| (0..250).for_each(|_| _ = hub.send("&group=bad", b"order")));
        }
    });
    hub.wait_for_count("error", 5000);
    assert_eq!(server.wait_for(1).len(), 1);

    hub.reconfigure(&config(&settings("2s"), &smtp(port), ""));
    let total = || server.mails().iter().map(alerts_in).sum::<usize>();
    eventually("every error to be counted", || (total() >= 5000).then_some(()));
    let mails = server.mails();
    assert_eq!(total(), 5000);
    assert!(mails.len() <= 5 && mails.iter().all(|mail| mail.body.len() < 20_000));
}

#[test]
fn a_notice_outlasts_a_dead_server_and_a_crash_and_is_not_repeated_by_a_restart() {
    let port = free_port();
    let mut hub = Hub::start(&config(NOTIFY, &smtp(port), ""));
    let before_stop = fail(&hub);
    hub.wait_for_log("cannot mail a notice to edi@example.com");
    assert!(hub.stop().success());
    hub.run();
    let before_crash = fail(&hub);
    hub.crash_and_restart();

    let server = MailServer::start(port, Security::Plain);
    let all = || server.mails().into_iter().map(|mail| mail.body).collect::<String>();
    eventually("both", || {
        (all().contains(&before_stop) && all().contains(&before_crash)).then_some(())
    });
    let sent = server.mails().len();
    eventually("the hub to know", || {
        (hub.log().matches("a notice was sent").count() == sent).then_some(())
    });
    hub.crash_and_restart();
    let later = fail(&hub);
    eventually("the later one", || all().contains(&later).then_some(()));
    assert_eq!(server.mails().iter().map(alerts_in).sum::<usize>(), 3);
}

#[test]
fn a_silent_mail_server_holds_up_neither_deliveries_nor_the_webhook_which_is_retried() {
    let (port, posts) = (free_port(), AtomicUsize::new(0));
    let _never_answers = TcpListener::bind(("127.0.0.1", port)).unwrap();
    let webhook = Endpoint::start(move |_| {
        Reply::Status(if posts.fetch_add(1, Ordering::SeqCst) == 0 { 500 } else { 204 })
    });
    let url = webhook.url.replace("://", "://hook:word@") + "secret-path";
    let mut hub = Hub::start(&config(&format!("{NOTIFY}\nwebhook = \"{url}\""), &smtp(port), ""));
    let id = fail(&hub);
    let post = webhook.wait_for(2).remove(1);
    hub.wait_for(&hub.send("&group=good", b"order"), "delivered");

    assert_eq!(post.headers.get("Authorization"), Some("Basic aG9vazp3b3Jk"));
    let notice: Value = serde_json::from_slice(&post.body).unwrap();
    assert_eq!((&notice["count"], &notice["causes"][0]["target"]), (&1.into(), &"raw".into()));
    let entry = &notice["sample"][0];
    assert_eq!(
        [&entry["kind"], &entry["message_id"], &entry["to"]],
        ["message_failed", &id, "acme"]
    );
    assert!(hub.stop().success());
    assert!(hub.log().contains("it answered 500") && !hub.log().contains("secret-path"));
}

#[test]
fn what_failed_while_nobody_was_to_be_told_is_not_mailed_later() {
    let port = free_port();
    let server = MailServer::start(port, Security::Plain);
    let hub = Hub::start(&config("", "", ""));
    fail(&hub);
    // In a cluster, the node that would send them has stored its claim.
    assert!(hub.nodes() > 1 || hub.records(consign_control::Collection::Notices) == 0);
    hub.reconfigure(&config(NOTIFY, &smtp(port), ""));
    let id = fail(&hub);
    let mail = server.wait_for(1).remove(0);
    assert!(mail.body.contains(&id) && alerts_in(&mail) == 1, "{mail:?}");
}

#[test]
fn a_closed_mailbox_spares_the_others_and_a_corrected_address_gets_what_waited() {
    let port = free_port();
    let server = MailServer::start(port, Security::Plain);
    let hub = Hub::start(&config(&NOTIFY.replace("edi@", "closed@"), &smtp(port), ""));
    let id = fail(&hub);
    hub.wait_for_log("no such mailbox");
    hub.reconfigure(&config(&NOTIFY.replace("[", "[\"closed@example.com\", "), &smtp(port), ""));
    let mail = server.wait_for(1).remove(0);
    assert!(mail.body.contains(&id) && mail.recipients == ["edi@example.com"], "{mail:?}");
    hub.wait_for_log("a notice did not reach closed@example.com");
    let alert = crate::alerts::wait_for_alert(&hub, "notice_failed");
    assert!(alert["text"].as_str().unwrap().contains("closed@example.com"), "{alert}");
    hub.reconfigure(&config(NOTIFY, &smtp(port), ""));
    crate::alerts::wait_for_no_alert(&hub, "notice_failed");
}

#[test]
fn mail_goes_encrypted_and_logged_in_once_the_authority_is_trusted() {
    for (scheme, security) in [("smtp", Security::StartTls as fn(_) -> _), ("smtps", Security::Tls)]
    {
        let (hub, port) = (Hub::start(""), free_port());
        let server = MailServer::start(port, security(acceptor(&hub)));
        let smtp = smtp(port).replace("smtp:", &format!("{scheme}:"))
            + "username = \"hub\"\npassword = \"open sesame\"\n";
        hub.reconfigure(&config(NOTIFY, &(smtp.clone() + "ca = \"acme.crt\""), ""));
        fail(&hub);
        hub.wait_for_log("certificate verify failed");
        assert!(server.mails().is_empty());
        hub.reconfigure(&config(NOTIFY, &(smtp + "ca = \"tls.crt\""), ""));
        let mail = server.wait_for(1).remove(0);
        assert!(mail.is_encrypted && mail.login == "\0hub\0open sesame", "{mail:?}");
        assert!(!hub.log().contains("open sesame"));
    }
}

#[test]
fn a_mail_server_with_a_pinned_certificate_may_have_any_name() {
    let (hub, port) = (Hub::start(""), free_port());
    let server = MailServer::start(port, Security::StartTls(acceptor(&hub)));
    // The certificate names only 127.0.0.1.
    let smtp = smtp(port).replace("127.0.0.1", "localhost");
    hub.reconfigure(&config(NOTIFY, &(smtp + "ca = \"tls.crt\""), ""));
    fail(&hub);
    assert!(server.wait_for(1)[0].is_encrypted);
}

#[test]
fn required_starttls_never_falls_back_to_plain_text() {
    let port = free_port();
    let server = MailServer::start(port, Security::Plain);
    let hub = Hub::start(&config(NOTIFY, &(smtp(port) + "starttls = \"required\""), ""));
    fail(&hub);
    hub.wait_for_log("STARTTLS is not supported");
    assert!(server.mails().is_empty());
}

#[test]
fn an_alert_about_the_hub_itself_is_mailed() {
    let port = free_port();
    let server = MailServer::start(port, Security::Plain);
    let settings = format!("{NOTIFY}\nmin_free_space = \"1000TiB\"");
    let hub = Hub::start(&config(NOTIFY, &smtp(port), ""));
    hub.reconfigure(&config(&settings, &smtp(port), ""));
    let mail = server.wait_for(1).remove(0);
    // Each node has its own alert, and two can share a mail.
    let titles = ["the disk is nearly full", "2 alerts"];
    assert!(titles[..hub.nodes()].iter().any(|title| mail.head.contains(title)), "{mail:?}");
    assert!(mail.body.contains("503"), "{mail:?}");
}
