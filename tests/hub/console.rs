//! The console's page, and the routes that were made for it.

use serde_json::{Value, json};

use crate::harness::{Endpoint, Hub, Reply, eventually, free_port, identity, request};

/// The hub is its own partner `mirror`, so a test message makes the whole round.
const MIRROR: &str = r#"
[partners.mirror]
as2_id = "MIRROR"
certificates = ["acme.crt"]
url = "http://127.0.0.1:AS2_PORT/as2"

[stations.reflection]
as2_id = "MIRROR"
keys = [{ certificate = "acme.crt", private_key = "acme.key" }]

[partners.us]
as2_id = "HUB"
certificates = ["hub.crt"]

[targets.partners]
type = "as2-sender"

[[routes]]
direction = "outbound"
targets = ["partners"]
"#;

#[test]
fn the_page_is_served_to_browsers_under_a_strict_policy() {
    let hub = Hub::start("");
    let get = |path, accept| request("GET", &hub.url(path), &[("Accept", accept)], b"");
    for page in [get("/", "*/*"), get("/system/logs", "text/html")] {
        assert!(page.status == 200 && page.text().contains("/assets/console.js"));
        assert!(
            page.headers
                .get("Content-Security-Policy")
                .unwrap()
                .starts_with("default-src 'none'; script-src 'self';")
        );
    }
    assert_eq!(get("/assets/console.js", "*/*").status, 200);
    get("/messages", "*/*").expect(404);
    get("/api/v1/nothing", "text/html").expect(404);
}

#[test]
fn the_csv_follows_the_filter_and_holds_no_formula() {
    let hub = Hub::start("");
    let id = hub.send("&file_name=%3D1%2B1%2C%22x%22&group=a", b"one");
    hub.send("&group=b", b"two");
    let text = hub.api("GET", "/messages.csv?group=a", b"").text();
    let [head, row] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
    assert!(head.starts_with("\u{feff}id,created_at,status,"));
    assert!(row.starts_with(&format!("\"{id}\",")) && row.contains(r#","'=1+1,""x""","#), "{row}");
}

#[test]
fn a_test_message_reports_the_step_that_failed() {
    let hub = Hub::start(MIRROR);
    let steps = || {
        let report = hub.act("/partners/mirror/test?from=hub").json();
        let results =
            report["checks"].as_array().unwrap().iter().map(|it| it["result"].as_str().unwrap());
        results.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(steps(), "passed passed not_used passed passed passed");

    let (own, dead) =
        ("http://127.0.0.1:AS2_PORT/as2", format!("http://127.0.0.1:{}/", free_port()));
    let web_page = Endpoint::start(|_| Reply::Status(200));
    for (from, to, expected) in [
        (
            own,
            "https://127.0.0.1:AS2_PORT/as2",
            "passed passed failed not_reached not_reached not_reached",
        ),
        (
            own,
            "http://127.0.0.1:AS2_PORT/elsewhere",
            "passed passed not_used failed not_reached not_reached",
        ),
        (own, &web_page.url, "passed passed not_used passed not_reached failed"),
        (r#"["hub.crt"]"#, r#"["acme.crt"]"#, "passed passed not_used passed passed failed"),
        ("[\"acme.crt\"]\n", "[\"hub.crt\"]\n", "passed passed not_used passed failed failed"),
        (
            "[partners.us]\nas2_id = \"HUB",
            "[partners.us]\nas2_id = \"hub",
            "passed passed not_used passed not_used failed",
        ),
        (own, &dead, "passed failed not_used not_reached not_reached not_reached"),
    ] {
        hub.reconfigure(&MIRROR.replace(from, to));
        assert_eq!(steps(), expected, "with {to}");
    }
    assert_eq!(hub.items("/reprocessing"), Vec::<Value>::new());
    assert_eq!(hub.get("/summary")["needs_attention_by_status"]["error"], 0);
    hub.reconfigure("");
    let refusal = hub.api("POST", "/partners/acme/test", b"").expect(422);
    assert!(refusal["detail"].as_str().unwrap().starts_with("no route"));
}

#[test]
fn the_dashboard_counts_real_traffic() {
    let hub = Hub::start(MIRROR);
    hub.act("/partners/mirror/test?from=hub");
    hub.act("/services/partners/stop");
    let waiting = hub.send("", b"waits");
    let health = hub.items("/partner-health");
    assert_eq!(
        [&health[0]["name"], &health[0]["backlog"], &health[0]["last_outbound"]["id"]],
        [&json!("acme"), &json!(1), &json!(waiting)]
    );
    assert_eq!(health[1]["last_outbound"]["status"], "delivered");
    assert_eq!(
        hub.items("/partner-health?limit=1&cursor=mirror")[0]["last_inbound"]["status"],
        "not_routed"
    );
    eventually("the series to show the traffic", || {
        // A node has the latencies of its own work alone.
        let of_nodes = Vec::from_iter((0..hub.nodes()).map(|_| hub.get("/activity")));
        let points = of_nodes.iter().flat_map(|series| series["points"].as_array().unwrap());
        let has = |key: &&str| points.clone().any(|it| it[*key].as_f64() > Some(0.0));
        ["inbound", "outbound", "delivered", "receipt_p50", "delivery_p99"]
            .iter()
            .all(has)
            .then_some(())
    });
}

#[test]
fn a_certificate_is_in_use_until_the_partner_encrypts_for_another() {
    let hub = Hub::start(MIRROR);
    let users = |role: &str, name: &str| -> Vec<Vec<Value>> {
        let of = |certificate: &Value| {
            let at = format!("/certificates/{}/use", certificate["fingerprint"].as_str().unwrap());
            hub.items(&at).iter().map(|it| it["partner"].clone()).collect()
        };
        let all = hub.items("/certificates");
        all.iter().filter(|it| it["role"] == role && it["name"] == name).map(of).collect()
    };
    assert_eq!(users("station", "reflection"), [[] as [Value; 0]]);
    hub.act("/partners/mirror/test?from=hub");
    assert_eq!(users("station", "reflection"), [["mirror", "us"]]);
    assert_eq!(users("partner", "us"), [["mirror", "us"]]);

    let new = hub.act("/keys?name=new").json()["path"].as_str().unwrap().to_owned();
    let rolled = MIRROR
        .replace(r#"["acme.crt"]"#, &format!(r#"["acme.crt", "{new}"]"#))
        .replace(r#""acme.key" }"#, &format!(r#""acme.key" }}, {{ certificate = "{new}" }}"#));
    hub.reconfigure(&rolled);
    assert_eq!(users("station", "reflection"), [vec!["mirror", "us"], vec![]]);
    hub.reconfigure(&rolled.replace(r#"["acme.crt", "#, "["));
    hub.act("/partners/mirror/test?from=hub");
    assert_eq!(users("station", "reflection"), [vec![], vec!["mirror", "us"]]);
    hub.api("GET", "/certificates/00/use", b"").expect(404);
}

#[test]
fn a_profile_has_what_a_partner_needs_and_no_key() {
    let hub = Hub::start("");
    hub.keep_to_first_node();
    let profile = hub.api("GET", "/stations/hub/profile", b"").text();
    assert!(profile.starts_with(&format!("AS2 ID: HUB\nURL: {}\n", hub.as2_url())), "{profile}");
    let certificate = openssl::x509::X509::from_pem(profile.as_bytes()).unwrap();
    assert_eq!(certificate.to_der().unwrap(), identity("hub").certificate().der());
    assert!(!profile.contains("PRIVATE"));
    hub.api("GET", "/stations/acme/profile", b"").expect(404);
}

#[test]
fn usage_adds_up_by_partner_and_spares_what_is_not_delivered() {
    let hub = Hub::start(
        "[targets.out]\ntype = \"file-writer\"\ndirectory = \"out\"\nrate = \"1/h\"\n\
         [[routes]]\ndirection = \"outbound\"\ntargets = [\"out\"]\n",
    );
    hub.wait_for(&hub.send("", &[b'a'; 1000]), "delivered");
    (0..101).for_each(|_| drop(hub.send("", &[b'b'; 10])));
    let sums = |item: &Value| {
        ["messages", "bytes", "expiring_messages", "expiring_bytes"].map(|key| item[key].clone())
    };
    let all = hub.items("/usage?before=2999-01-01T00:00:00Z");
    assert_eq!((all.len(), &all[0]["partner"]), (1, &json!("acme")));
    assert_eq!(sums(&all[0]), [102, 2010, 1, 1000]);
    assert_eq!(sums(&hub.items("/usage?before=2020-01-01T00:00:00Z")[0]), [102, 2010, 0, 0]);
    let first = hub.get("/usage?limit=1");
    let rest = hub.get(&format!("/usage?cursor={}", first["next_cursor"].as_str().unwrap()));
    assert_eq!(sums(&first["items"][0]), [100, 1000, 0, 0]);
    assert_eq!(sums(&rest["items"][0]), [2, 1010, 0, 0]);

    let queue = hub.items("/queues").into_iter().find(|it| it["target"] == "out").unwrap();
    let finish: jiff::Timestamp = queue["estimated_finish_at"].as_str().unwrap().parse().unwrap();
    let hours = finish.duration_since(jiff::Timestamp::now()).as_secs_f64() / 3600.0;
    assert_eq!(hours.round(), 101.0, "one an hour");
}

#[test]
fn a_new_key_serves_a_station_and_only_its_certificate_is_handed_out() {
    let hub = Hub::start("");
    let key = hub.act("/keys?name=east").json();
    let station = json!({ "as2_id": "EAST", "keys": [{ "certificate": key["path"] }] });
    hub.api("PUT", "/stations/east", station.to_string().as_bytes()).expect(200);
    let download = |fingerprint: &str| hub.api("GET", &format!("/certificates/{fingerprint}"), b"");
    let made = download(hub.items("/certificates")[0]["fingerprint"].as_str().unwrap());
    assert!(made.headers.get("Content-Disposition").unwrap().contains("east.crt"));
    assert!(made.text().contains("CERTIFICATE") && !made.text().contains("PRIVATE"));
    let ours = identity("hub");
    assert_eq!(
        download(&ours.certificate().fingerprint_hex()).body,
        ours.certificate().x509().to_pem().unwrap()
    );
}
