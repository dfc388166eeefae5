//! No kind of alert lacks its mail, its metric, its Prometheus rule or its row in the manual.

use std::fs;
use std::path::Path;

use consign_control::{Collection, ONLY};
use consign_hub::SystemAlertKind;
use consign_model::AlertKind;
use serde_json::json;

use super::metric;
use crate::harness::{Hub, eventually, free_port};
use crate::notices::mail_server::{MailServer, Security};
use crate::notices::{NOTIFY, smtp};

fn all_kinds() -> impl Iterator<Item = &'static str> {
    let of_hub = SystemAlertKind::ALL.iter().map(|kind| kind.name());
    AlertKind::ALL.iter().map(|kind| kind.name()).chain(of_hub)
}

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

#[test]
fn every_kind_has_a_tested_prometheus_rule_a_badge_and_a_row_in_the_manual() {
    let rules = read("packaging/prometheus/alerts.yml");
    let tests = read("packaging/prometheus/alerts.test.yml");
    let (manual, badges) = (read("docs/monitoring.md"), read("api/ui/src/components/Badge.tsx"));
    let filters = read("api/ui/src/pages/work/Alerts.tsx");
    for kind in all_kinds() {
        // These two have a metric that also names the party.
        let series = match kind {
            "partner_down" => "consign_queue_down".to_owned(),
            "certificate_expiring" => "consign_certificate_expiry_timestamp_seconds".to_owned(),
            _ => format!("consign_alerts_open{{kind=\"{kind}\"}}"),
        };
        let rule = rules.split("- alert: ").find(|rule| rule.contains(&series));
        let name = rule.unwrap_or_else(|| panic!("{kind} has no rule")).lines().next().unwrap();
        assert!(tests.contains(&format!("- alertname: {name}\n")), "{name} never fires in a test");
        assert!(manual.contains(&format!("| `{kind}` |")), "{kind} is not in the manual");
        assert!(badges.contains(&format!("\"{kind}\"")), "{kind} has no colour in the console");
        assert!(filters.contains(&format!("\"{kind}\"")), "{kind} is no filter in the console");
    }
}

#[test]
fn every_kind_has_its_metric_before_it_is_first_raised() {
    let hub = Hub::start("");
    for kind in all_kinds() {
        assert_eq!(metric(&hub, &format!("alerts_open{{kind=\"{kind}\"}}")), Some(0.0), "{kind}");
    }
}

/// The mail for a message's alerts is made by a `match` over their kinds, which the compiler checks.
#[test]
fn every_kind_about_the_hub_is_mailed() {
    let port = free_port();
    let server = MailServer::start(port, Security::Plain);
    let mut hub = Hub::prepare(&format!("[settings]\n{NOTIFY}\n{}", smtp(port)));
    // Dated after the start, for what is older than the list of addresses is not mailed.
    let raised_at = consign_model::Time::now().0 + 3_600_000;
    let alert = |(number, kind): (u64, &SystemAlertKind)| json!({ "number": number, "kind": kind.name(), "subject": "x", "text": "its cause", "raised_at": raised_at });
    let alerts: Vec<_> = (1..).zip(SystemAlertKind::ALL).map(alert).collect();
    let stored = json!({ "last_number": alerts.len(), "alerts": alerts });
    hub.control().put(Collection::SystemAlerts, ONLY, &stored).unwrap();
    hub.run();
    for kind in SystemAlertKind::ALL {
        let line = format!("{}: its cause", kind.name());
        eventually(&line, || server.mails().into_iter().find(|mail| mail.body.contains(&line)));
    }
}
