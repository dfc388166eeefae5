//! Errors that a person has dealt with keep their status, and `needs_attention` tells them apart.

use serde_json::json;

use super::{broken_endpoint, paged};
use crate::harness::{Hub, TOKEN, request};
use crate::statuses::poster;

#[test]
fn resolved_errors_differ_from_open_ones_in_lists_counts_and_metrics() {
    let (endpoint, _) = broken_endpoint();
    let mut hub = Hub::start(&format!("{}group = \"routed\"", poster(&endpoint.url, "")));
    let groups = ["routed", "routed", "routed", "stray", "stray"];
    let ids = groups.map(|group| hub.send(&format!("&group={group}"), b"order"));
    hub.wait_for_count("error", 3);
    hub.act(&format!("/messages/discard?ids={},{},{}", ids[0], ids[1], ids[3]));

    for is_rebuilt in [false, true] {
        if is_rebuilt {
            hub.stop();
            hub.remove_catalog();
            hub.run();
        }
        let shown = ids.each_ref().map(|id| hub.message(id)["needs_attention"].clone());
        assert_eq!(shown, [false, false, true, false, true]);
        assert_eq!(paged(&hub, "/messages?needs_attention=true", "id"), [&*ids[4], &ids[2]]);
        assert_eq!(
            paged(&hub, "/messages?needs_attention=false&status=error", "id"),
            [&*ids[1], &ids[0]]
        );
        let summary = hub.get("/summary");
        assert_eq!([&summary["statuses"]["error"], &summary["needs_attention"]], [3, 2]);
        assert_eq!(summary["needs_attention_by_status"]["error"], 1);
    }
    assert_eq!(hub.items("/partner-health")[0]["outbound_errors"], 2);
    let csv = hub.api("GET", "/messages.csv?status=error", b"").text();
    let cells: Vec<_> = csv.lines().filter_map(|row| row.split(',').nth(16)).collect();
    assert_eq!(cells, ["needs_attention", "\"true\"", "\"false\"", "\"false\""]);
    let metrics =
        request("GET", &hub.url("/metrics"), &[("Authorization", &format!("Bearer {TOKEN}"))], b"")
            .text();
    let gauge = "consign_messages_needing_attention{direction=\"outbound\",status=\"error\"} 1";
    assert!(metrics.contains(gauge), "{metrics}");

    let tally = hub.act("/messages/discard?needs_attention=true").json();
    assert_eq!(
        json!([tally["matched"], tally["count"], hub.get("/summary")["needs_attention"]]),
        json!([2, 2, 0])
    );
}
