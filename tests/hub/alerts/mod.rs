//! Whatever needs a person raises an alert, is mailed, and has a metric and a Prometheus rule.

mod coverage;
mod groups;
mod partner_down;
mod readiness;

use serde_json::Value;

use crate::harness::{Hub, TOKEN, eventually, request};

#[track_caller]
pub fn open_alerts(hub: &Hub, kind: &str) -> Vec<Value> {
    hub.items(&format!("/alerts?limit=1000&kind={kind}"))
}

#[track_caller]
pub fn wait_for_alert(hub: &Hub, kind: &str) -> Value {
    eventually(&format!("the alert {kind}"), || open_alerts(hub, kind).pop())
}

#[track_caller]
pub fn wait_for_no_alert(hub: &Hub, kind: &str) {
    eventually(&format!("{kind} to close"), || open_alerts(hub, kind).is_empty().then_some(()));
}

/// `series` is the name without `consign_`, with its labels.
#[track_caller]
pub fn metric(hub: &Hub, series: &str) -> Option<f64> {
    let authorization = format!("Bearer {TOKEN}");
    let text =
        request("GET", &hub.url("/metrics"), &[("Authorization", &authorization)], b"").text();
    let start = format!("consign_{series} ");
    text.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok())
}

/// Returns once the hub has looked twice for the causes that it polls, so that an alert which is
/// still open, or still missing, is so on purpose.
#[track_caller]
pub fn outwait_polling(hub: &Hub) {
    let mut settings = hub.get("/settings");
    let before = settings.to_string();
    settings["min_free_space"] = "1000TiB".into();
    hub.api("PUT", "/settings", settings.to_string().as_bytes()).expect(200);
    wait_for_alert(hub, "disk_low");
    hub.api("PUT", "/settings", before.as_bytes()).expect(200);
    wait_for_no_alert(hub, "disk_low");
}
