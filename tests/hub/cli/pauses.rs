//! `consign partners pause`, `resume` and `list`.

use super::*;

#[test]
fn a_partner_is_paused_for_a_duration_listed_and_resumed() {
    let hub = Hub::start("[partners.bolt]\nas2_id = \"BOLT\"\ncertificates = [\"acme.crt\"]");
    let paused = run(&hub, "partners pause acme --until 2h --json").json();
    let until = paused["pause"]["until"].as_str().unwrap();
    let left = until.parse::<jiff::Timestamp>().unwrap().duration_since(jiff::Timestamp::now());
    assert_eq!(left.as_hours(), 1, "{until}");
    let all = run(&hub, "partners list").expect(0);
    assert!(all.contains(&format!("by admin until {until}")) && all.contains("bolt"), "{all}");
    let only_paused = run(&hub, "partners list --paused").expect(0);
    assert!(only_paused.contains("acme") && !only_paused.contains("bolt"), "{only_paused}");
    run(&hub, "partners pause acme --until 2020-01-01").fails(1, "has passed");
    run(&hub, "partners resume acme").expect(0);
    assert!(!run(&hub, "partners list --paused").expect(0).contains("acme"));
}
