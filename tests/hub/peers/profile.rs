//! What a profile adds to our requests: headers, logins and older spellings.

use consign_as2::{Headers, Outbound, ReceiptWanted};

use super::{check, post_asking_at};
use crate::fixtures::{counting, newest, sender, stage, with_header};
use crate::harness::{Endpoint, Hub, Partner, Reply, eventually, history};
use crate::statuses::INBOX;

const LOGIN: &str = "auth = { username = \"hub\", password = \"pw\" }";
const BASIC: Option<&str> = Some("Basic aHViOnB3");

fn host_of(endpoint: &Endpoint) -> &str {
    endpoint.url.trim_start_matches("http://").trim_end_matches('/')
}

#[test]
fn headers_go_with_messages_and_receipts_and_their_values_stay_secret() {
    let partner = counting(|number, seen| match number {
        0 => Reply::Status(403),
        1 => Reply::Full(200, Partner::open(seen).1),
        _ => Reply::Status(200),
    });
    let config = |office: &str| {
        let headers =
            format!("headers = {{ X-Routing-Office = \"{office}\", User-Agent = \"Old/1\" }}");
        sender(&partner.url, &headers)
    };
    let hub = Hub::start(&config("south"));
    let id = hub.send("", b"invoice");
    hub.wait_for(&id, "error");
    hub.reconfigure(&config("north"));
    hub.act(&format!("/messages/{id}/redeliver"));
    let message = hub.wait_for(&id, "delivered");
    post_asking_at(&hub, "1", &partner.url);

    let seen = partner.wait_for(3);
    let all = |name: &str| -> Vec<_> {
        let fields = seen.iter().flat_map(|it| it.headers.iter());
        fields.filter(|field| field.0 == name).map(|field| field.1).collect()
    };
    assert_eq!(all("X-Routing-Office"), ["south", "north", "north"]);
    assert_eq!(all("User-Agent"), ["Old/1"; 3]);
    assert!(seen[0].body == seen[1].body);
    let shown = [
        message.to_string(),
        stage(&hub, &message, "headers").text(),
        hub.get("/partners/acme").to_string(),
        hub.api("GET", "/config", b"").text(),
        hub.log(),
    ];
    assert!(!shown.iter().any(|text| text.contains("north")), "{shown:?}");
}

#[test]
fn the_login_goes_to_a_listed_host_and_port_but_never_down_to_http() {
    let [listed, unlisted] = [(); 2].map(|()| {
        Endpoint::start(|seen| match seen.headers.get("Authorization") {
            BASIC => Reply::Status(200),
            _ => Reply::Status(401),
        })
    });
    let config = |scheme: &str| {
        format!(
            "url = \"{scheme}://127.0.0.1:1/as2\"\n{LOGIN}\nheaders = {{ X-Key = \"k\" }}\n\
             receipt_hosts = [\"{}\", \"127.0.0.1\"]\n{INBOX}",
            host_of(&listed)
        )
    };
    let hub = Hub::start(&config("http"));
    for (number, scheme, endpoint, has_login, said) in [
        (1, "http", &listed, true, "answered HTTP 200"),
        (2, "http", &unlisted, false, "is in `receipt_hosts`"),
        (3, "https", &listed, false, "without TLS"),
    ] {
        hub.reconfigure(&config(scheme));
        let before = endpoint.count();
        post_asking_at(&hub, &number.to_string(), &endpoint.url);
        let headers = endpoint.wait_for(before + 1).remove(before).headers;
        assert_eq!(headers.get("Authorization"), BASIC.filter(|_| has_login), "{number}");
        assert_eq!(headers.get("X-Key").is_some(), has_login, "{number}");
        hub.wait_for_count("delivered", number);
        eventually(said, || history(&newest(&hub, "delivered")).contains(said).then_some(()));
    }
}

fn micalg(headers: &Headers) -> String {
    headers.content_type().get("micalg").unwrap().to_owned()
}

#[test]
fn older_digest_names_are_written_in_messages_and_receipts() {
    let partner = Endpoint::start(|seen| Reply::Full(200, Partner::open(seen).1));
    let config = |names: &str| {
        let profile = format!("encrypt = \"none\"\nsign = \"sha512\"\n{names}");
        sender(&partner.url, &profile)
    };
    let hub = Hub::start(&config(""));
    for (number, names, sha512, sha256) in
        [(0, "", "sha-512", "sha-256"), (1, "digest_names = \"rfc3851\"", "sha512", "sha256")]
    {
        hub.reconfigure(&config(names));
        hub.wait_for(&hub.send("", b"invoice"), "delivered");
        let headers = partner.seen().remove(number).headers;
        assert_eq!(micalg(&headers), sha512);
        assert!(headers.get("Disposition-Notification-Options").unwrap().ends_with(sha512));

        // This request names no digest, so the receipt has no spelling to echo.
        let packed = Partner::pack(&Partner::outbound(&number.to_string()), "a", b"order");
        let options = Some("signed-receipt-protocol=optional, pkcs7-signature");
        let packed = with_header(&packed, "Disposition-Notification-Options", options);
        let answer = Partner::post(&hub.as2_url(), &packed).unwrap();
        assert_eq!(micalg(&answer.headers), sha256);
        assert!(Partner::read_receipt(&answer).mic.unwrap().ends_with(&format!(", {sha256}")));
    }
}

#[test]
fn messages_and_receipts_name_the_product_and_its_features() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&sender(&partner.url, "receipt = \"none\""));
    hub.wait_for(&hub.send("", b"invoice"), "delivered");
    let unsigned = Some(ReceiptWanted { signed: false, url: None });
    let packed =
        Partner::pack(&Outbound { receipt: unsigned, ..Partner::outbound("1") }, "a", b"a");
    let receipt = Partner::post(&hub.as2_url(), &packed).unwrap();
    for headers in [&partner.seen()[0].headers, &receipt.headers] {
        assert_eq!(
            headers.get("AS2-Product"),
            Some(concat!("consign:", env!("CARGO_PKG_VERSION")))
        );
        assert_eq!(headers.get("EDIINT-Features"), Some("multiple-attachments, AS2-Reliability"));
    }
}

#[test]
fn a_setting_that_cannot_work_is_a_configuration_error() {
    let hub = Hub::prepare("");
    for (setting, error) in [
        ("sign_with = \"acme.crt\"", "sign_with: names no key of a station"),
        ("headers = { as2-to = \"X\" }", "as2-to: is set by Consign"),
        ("headers = { Content-Length = \"1\" }", "is set by Consign"),
        ("headers = { \"X Office\" = \"1\" }", "is not a header name"),
        ("headers = { X-Office = \"a\\r\\nB: c\" }", "line break"),
        ("headers = { X-Office = \"a\", x-office = \"b\" }", "is there twice"),
        (&format!("{LOGIN}\nheaders = {{ Authorization = \"Bearer 1\" }}"), "from `auth`"),
        ("digest_names = \"rfc822\"", "rfc3851"),
        ("mic_digest = \"sha1\"", "requested"),
        ("resend = { after = \"2h\" }", "only for asynchronous receipts"),
        ("receipt = \"async\"\nresend = { after = \"24h\" }", "not shorter than `receipt_timeout`"),
        ("receipt = \"async\"\nresend = { after = \"1h\", times = 0 }", "resend.times"),
        ("receipt = \"async\"\nresend = { after = \"0s\" }", "resend.after"),
        ("receipt = \"async\"\nresend = { times = 2 }", "after"),
    ] {
        hub.write_config(setting);
        let (code, said) = check(&hub);
        assert!(code == 2 && said.contains(error), "{setting}: {said}");
    }
}
