//! Every refusal is a problem that says what would work.

use super::assert_problem;
use crate::harness::{Hub, request};
use crate::statuses::INBOX;

const NO_SUCH_ID: &str = "00000000000000000000000000000001";

#[test]
fn bad_input_names_the_allowed_values() {
    let hub = Hub::start(INBOX);
    let id = hub.send("", b"order");
    hub.wait_for(&id, "delivered");
    for (method, path, status, part) in [
        ("GET", "/messages?status=done", 400, "in_progress, retrying"),
        ("GET", "/messages?direction=up", 400, "inbound, outbound"),
        ("GET", "/messages?state=error", 400, "the choices are status, direction"),
        ("GET", "/messages?to=a&to=b", 400, "given twice"),
        ("GET", "/messages?limit=1001", 400, "from 1 to 1000"),
        ("GET", "/messages?limit=0", 400, "from 1 to 1000"),
        ("GET", "/messages?limit=many", 400, "limit"),
        ("GET", "/messages?cursor=abc", 400, "next_cursor"),
        ("GET", "/messages?since=yesterday", 400, "RFC 3339"),
        ("GET", "/messages/42", 400, "32 hexadecimal digits"),
        ("GET", "/messages/NONE", 404, "there is no message"),
        ("GET", "/messages/ID/payload?stage=raw", 400, "unpacked, received"),
        ("GET", "/messages/ID/payload?stage=headers", 404, "it has unpacked"),
        ("GET", "/messages/ID/payload?part=1", 404, "from 0 to 0"),
        ("POST", "/messages?from=hub", 400, "`to`"),
        ("POST", "/messages?from=hub&to=nobody", 422, "hub, acme"),
        ("POST", "/messages?from=hub&to=acme&after=NONE", 422, "names no message"),
        ("POST", "/messages?from=hub&to=acme&after=42", 422, "names no message"),
        ("POST", "/messages?from=hub&to=acme&file_name=a%0Ab", 422, "one line"),
        ("POST", "/messages/ID/redeliver", 409, "is delivered"),
        ("POST", "/messages/NONE/redispatch", 404, "no message"),
        ("POST", "/deliveries/ID-0/discard", 409, "ended already"),
        ("POST", "/deliveries/ID-7/redeliver", 404, "no delivery 7"),
        ("PATCH", "/deliveries/ID-0", 400, "next_attempt_at"),
        ("POST", "/messages/discard", 400, "all=true"),
        ("POST", "/messages/discard?from=", 400, "is empty"),
        ("POST", "/reconciliation/repair", 400, "all=true"),
        ("POST", "/reconciliation/repair?kind=odd", 400, "failed_operation"),
        ("GET", "/alerts?kind=odd", 400, "message_not_routed"),
        ("POST", "/alerts/odd/acknowledge", 404, "no alert"),
        ("GET", "/queues/odd", 404, "inbox"),
        ("POST", "/services/odd/stop", 404, "inbox"),
        ("GET", "/partners/odd", 404, "odd"),
        ("PUT", "/partners/odd", 415, "application/json"),
        ("DELETE", "/summary", 405, "it takes GET"),
        ("GET", "/odd", 404, "openapi.json"),
    ] {
        let path = path.replace("NONE", NO_SUCH_ID).replace("ID", &id);
        assert_problem(hub.api(method, &path, b""), status, part);
    }
    assert_eq!(hub.get("/summary")["total"], 1);
}

#[test]
fn every_documented_route_with_a_role_refuses_a_missing_or_wrong_token() {
    let hub = Hub::start("");
    let document = hub.get("/openapi.json");
    let mut guarded = 0;
    for (path, operations) in document["paths"].as_object().unwrap() {
        let operations = operations.as_object().unwrap().iter();
        for (method, _) in operations.filter(|(_, operation)| operation["x-role"].is_string()) {
            let (method, url) = (method.to_uppercase(), hub.url(&path.replace(['{', '}'], "")));
            for headers in [&[][..], &[("Authorization", "Bearer wrong")]] {
                assert_problem(request(&method, &url, headers, b""), 401, "token");
            }
            guarded += 1;
        }
    }
    assert!(guarded > 50, "only {guarded} routes have a role");
    assert_eq!(request("GET", &hub.url("/metrics"), &[], b"").status, 401);
    assert_eq!(request("GET", &hub.url("/healthz"), &[], b"").status, 200);
}
