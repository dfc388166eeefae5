//! A URL can hold a key anywhere after its host, so only admins see that part.

use consign_as2::{Outbound, ReceiptWanted};
use serde_json::json;

use crate::fixtures::text_reply;
use crate::harness::{Endpoint, Hub, Partner, eventually, history, request};

/// Each URL's secret parts start with `hush`.
fn config(server: &str) -> String {
    format!(
        r#"
url = "{server}as2/hush-partner"
[settings]
webhook = "{server}hush-webhook"
[targets.erp]
type = "http-poster"
url = "{server}in/hush-path?jwt=hush-query"
retry = {{ attempts = 1 }}
[targets.crm]
type = "http-poster"
url = {{ env = "CRM_URL" }}
[targets.partners]
type = "as2-sender"
[targets.unused]
type = "http-poster"
url = "{server}"
proxy = "http://hush-user:hush-password@127.0.0.1:9/hush-proxy"
[[routes]]
direction = "inbound"
targets = ["erp", "crm"]
[[routes]]
direction = "outbound"
targets = ["partners"]
"#
    )
}

#[test]
fn only_an_admin_sees_more_than_scheme_and_host_and_nobody_what_is_in_a_secret_form() {
    // The servers quote the URLs back, as error pages and redirects do.
    let server = Endpoint::start(|seen| match seen.headers.get("AS2-To") {
        Some(_) => text_reply(301, "Location: https://new.example/as2/hush-partner", ""),
        None => text_reply(404, "", "Cannot POST /in/hush-path?jwt=hush-query"),
    });
    let busy = Endpoint::start(|_| text_reply(503, "", "/hush-environment is busy"));
    let mut hub = Hub::prepare(&config(&server.url));
    hub.environment.push(("CRM_URL", format!("{}hush-environment", busy.url)));
    hub.run();

    let receipt_url = format!("{}mdn/hush-receipt?k=hush-key", server.url);
    let receipt = Some(ReceiptWanted { signed: true, url: Some(receipt_url.clone()) });
    let packed = Partner::pack(&Outbound { receipt, ..Partner::outbound("1") }, "a", b"order");
    Partner::post(&hub.as2_url(), &packed).unwrap();
    let inbound = hub.items("/messages")[0]["id"].as_str().unwrap().to_owned();
    let outbound = hub.send("", b"invoice");
    hub.wait_for(&outbound, "error");
    eventually("all three answers", || {
        let history = history(&hub.message(&inbound));
        ["HTTP 404", "HTTP 503", "HTTP 301"].iter().all(|it| history.contains(it)).then_some(())
    });

    let body = json!({ "name": "desk", "role": "operator" }).to_string();
    let token = hub.api("POST", "/tokens", body.as_bytes()).expect(201);
    let bearer = format!("Bearer {}", token["token"].as_str().unwrap());
    let read = |path: &str| {
        let url = hub.url(&format!("/api/v1/{path}"));
        let answer = request("GET", &url, &[("Authorization", &bearer)], b"");
        assert_eq!(answer.status, 200, "{path}");
        answer.text()
    };
    let paths = format!(
        "partners partners/acme targets targets/erp settings services queues alerts reprocessing \
         reconciliation partner-health messages messages.csv messages/{inbound} \
         messages/{outbound} messages/{inbound}/evidence messages/{outbound}/evidence \
         messages/{inbound}/payload?stage=headers"
    );
    let leaks: Vec<_> = paths.split(' ').filter(|path| read(path).contains("hush")).collect();
    assert_eq!(leaks, [""; 0]);
    assert!(read("targets/erp").contains(&format!("{}********", server.url)));
    let checked = hub.command(&["check"]).output().unwrap();
    let said = [checked.stdout, checked.stderr, hub.log().into()].concat();
    assert!(!String::from_utf8_lossy(&said).contains("hush"));

    assert_eq!(hub.message(&inbound)["details"]["receipt_url"], receipt_url);
    assert_eq!(
        hub.get("/targets/erp")["url"],
        format!("{}in/hush-path?jwt=hush-query", server.url)
    );
    for path in ["/config", "/targets", "/audit", &format!("/messages/{inbound}")] {
        assert!(!hub.get(path).to_string().contains("hush-environment"), "{path}");
    }

    let before = std::fs::read(hub.path("consign.toml")).unwrap();
    for path in ["/targets/erp", "/targets/crm", "/targets/unused", "/settings"] {
        hub.api("PUT", path, hub.get(path).to_string().as_bytes()).expect(200);
    }
    // What an operator has read is never saved in the URL's place.
    hub.api("PUT", "/targets/erp", read("targets/erp").as_bytes()).expect(422);
    assert!(std::fs::read(hub.path("consign.toml")).unwrap() == before);
}
