//! Notices that do not get through are seen, and a local server needs no authority.

use super::*;
use crate::alerts::{metric, wait_for_alert, wait_for_no_alert};

#[test]
fn a_loopback_server_may_have_a_self_signed_certificate() {
    for (scheme, security) in [("smtp", Security::StartTls as fn(_) -> _), ("smtps", Security::Tls)]
    {
        let (hub, port) = (Hub::start(""), free_port());
        let server = MailServer::start(port, security(acceptor(&hub)));
        hub.reconfigure(&config(NOTIFY, &smtp(port).replace("smtp:", &format!("{scheme}:")), ""));
        fail(&hub);
        assert!(server.wait_for(1)[0].is_encrypted);
    }
}

#[test]
fn a_dead_mail_server_shows_in_alerts_and_metrics_and_at_the_webhook_until_it_is_back() {
    let (port, webhook) = (free_port(), Endpoint::start(|_| Reply::Status(204)));
    let settings = format!("{NOTIFY}\nwebhook = \"{}\"", webhook.url);
    let mut hub = Hub::start(&config(&settings, &smtp(port), ""));
    let id = fail(&hub);
    let alert = wait_for_alert(&hub, "notice_failed");
    assert_eq!(alert["subject"], "mail/edi@example.com");
    assert!(webhook.wait_for(2)[1].text().contains("notices are not getting through"));
    let sum = |series| (0..hub.nodes()).filter_map(|_| metric(&hub, series)).sum::<f64>();
    assert!(sum("notices_total{channel=\"mail\",outcome=\"failed\"}") >= 3.0);
    assert_eq!(sum("alerts_unsent{channel=\"mail\"}"), 1.0);
    assert!(hub.stop().success());
    hub.run();
    assert_eq!(wait_for_alert(&hub, "notice_failed")["id"], alert["id"]);

    let server = MailServer::start(port, Security::Plain);
    let mail = server.wait_for(1).remove(0);
    assert!(mail.body.contains(&id) && alerts_in(&mail) == 1, "{mail:?}");
    wait_for_no_alert(&hub, "notice_failed");
}
