//! Routes on a partner's tag and on the test indicator, fallbacks, and names by document type.

use serde_json::json;

use crate::edi::{receive, x12};
use crate::harness::Hub;

const ROUTES: &str = r#"
[partners.shop]
as2_id = "SHOP"
certificates = ["acme.crt"]
tags = ["Retail"]

[targets]
live = { type = "file-writer", directory = "live", file_name = "{document_type}-{file_name}" }
trial = { type = "file-writer", directory = "trial" }
shops = { type = "file-writer", directory = "shops" }
rest = { type = "file-writer", directory = "rest", file_name = "{document_type}-{file_name}" }

[[routes]]
name = "rest"
fallback = true
targets = ["rest"]

[[routes]]
name = "live"
document_type = "210"
usage = "production"
targets = ["live"]

[[routes]]
name = "trial"
usage = "test"
targets = ["trial"]

[[routes]]
name = "shops"
tag = "retail"
targets = ["shops"]
"#;

fn names(hub: &Hub, directory: &str) -> Vec<String> {
    hub.files(directory).into_keys().collect()
}

#[test]
fn each_document_goes_by_its_usage_or_its_partners_tag_and_the_rest_to_the_fallback() {
    let hub = Hub::start(ROUTES);
    let live = x12("CARRIER", "SHIPPER", "IM", 1, "ST*210*0001~B3**FI-77*LOAD-9*PP~");
    let test = live.replace("*P*>~", "*T*>~");
    let id = receive(&hub, "live", &live);
    let trial = receive(&hub, "test", &test);
    receive(&hub, "mixed", &format!("{live}{test}"));
    receive(&hub, "letter", "not EDI");
    hub.api("POST", "/messages?from=hub&to=shop&file_name=offer", b"prices").expect(201);
    hub.wait_for_count("delivered", 5);

    assert_eq!(names(&hub, "live"), ["210-live"]);
    assert_eq!(names(&hub, "trial"), ["test"]);
    assert_eq!(names(&hub, "shops"), ["offer"]);
    assert_eq!(names(&hub, "rest"), ["210-mixed", "other-letter"]);
    assert_eq!(hub.message(&id)["identifiers"]["business_number"], json!(["FI-77", "LOAD-9"]));
    assert_eq!(hub.message(&trial)["identifiers"]["edi_usage"], json!(["test"]));

    let tried = hub.get("/route-test?from=acme&to=hub&document_type=210&usage=test");
    assert_eq!(tried["targets"][0]["name"], "trial");
    assert_eq!(
        tried["routes"][0]["mismatches"],
        json!(["it is a fallback, and trial took the message"])
    );
    hub.api("GET", "/route-test?from=acme&to=hub&usage=T", b"").expect(422);
}
