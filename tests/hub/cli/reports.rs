//! `consign reports`.

use super::run;
use crate::harness::Hub;

#[test]
fn the_report_on_partners_is_a_table_json_or_csv() {
    let hub = Hub::start("");
    hub.send("", b"order");
    let table = run(&hub, "reports partners").fails(0, "Retention may have removed");
    let lines = table.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    assert_eq!(
        Vec::from_iter(lines.skip(1)),
        ["acme outbound 1 5 B 0 1 0 - -", "(total) outbound 1 5 B 0 1 0 - -"]
    );
    let json = run(&hub, "reports partners --since 1h --partner acme --json").json();
    assert_eq!(json["items"], hub.get("/reports/partners")["items"]);
    let csv = hub.api("GET", "/reports/partners.csv?until=2020-01-01T00:00:00Z", b"").text();
    assert_eq!(run(&hub, "reports partners --until 2020-01-01 --csv").expect(0), csv);
    run(&hub, "reports partners --partner amce --csv").fails(1, "the choices are acme");
    run(&hub, "reports partners --csv --json").fails(1, "either");
}
