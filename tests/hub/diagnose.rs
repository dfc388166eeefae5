//! `consign partners diagnose`, and pinning what it shows.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use openssl::ssl::SslVersion;
use serde_json::{Value, json};

use crate::fixtures::{sender, text_reply};
use crate::harness::{
    AsksForCertificate, Endpoint, Hub, Partner, Reply, Seen, TlsCertificate, TlsServer, Usage,
    free_port, issue,
};

const LOGIN: &str = "auth = { username = \"hub\", password = \"s3cret\" }\n\
                     headers = { X-Api-Key = \"s3cret-key\" }\n";

/// Wants both parts of `LOGIN`, and quotes what it got if that is wrong.
fn guarded(seen: &Seen) -> Reply {
    let given = ["Authorization", "X-Api-Key"].map(|name| seen.headers.get(name));
    match given {
        [Some("Basic aHViOnMzY3JldA=="), Some("s3cret-key")] if seen.body.is_empty() => {
            Reply::Status(405)
        }
        [Some("Basic aHViOnMzY3JldA=="), Some("s3cret-key")] => {
            Reply::Full(200, Partner::open(seen).1)
        }
        _ => text_reply(401, "", &format!("{given:?} is wrong")),
    }
}

/// The exit status, and all that `consign partners diagnose acme` prints with these options.
fn command(hub: &Hub, options: &[&str]) -> (i32, String) {
    let output = hub.command(&["partners", "diagnose", "acme"]).args(options).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[track_caller]
fn diagnose(hub: &Hub, profile: &str) -> Value {
    hub.reconfigure(profile);
    hub.api("POST", "/partners/acme/diagnose", b"").expect(200)
}

#[track_caller]
fn assert_check(diagnosis: &Value, step: &str, result: &str, text: &str) {
    let mut checks = diagnosis["checks"].as_array().unwrap().iter();
    let found = checks.any(|it| {
        it["step"] == step
            && it["result"] == result
            && it["detail"].as_str().unwrap().contains(text)
    });
    assert!(found, "no {step} that is {result} with {text:?} in {diagnosis:#}");
    assert!(result != "failed" || diagnosis["has_failed"] == true);
}

/// Serves each connection with `talk`, and returns the port.
fn raw_server(talk: impl Fn(TcpStream) + Send + Sync + Copy + 'static) -> u16 {
    let port = free_port();
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || talk(stream));
        }
    });
    port
}

fn drain(mut stream: TcpStream) {
    let _ = io::copy(&mut stream, &mut io::sink());
}

#[test]
fn an_untrusted_server_gets_no_login_until_its_certificate_is_pinned_by_fingerprint() {
    let shown = TlsCertificate::self_signed("local\u{1b}[2Jhost");
    let server = TlsServer::start(&[&shown], guarded);
    let mut hub = Hub::start(&sender(&format!("{}as2?key=s3cret", server.url), LOGIN));
    let waiting = hub.send("", b"order");

    let (code, text) = command(&hub, &["--save-certificate", "saved.crt"]);
    assert!(code == 1 && text.contains("not trusted") && !text.contains('\u{1b}'), "{text}");
    assert_eq!(fs::read(hub.path("saved.crt")).unwrap(), shown.x509.to_pem().unwrap());
    let offered = text.split_once("--pin ").unwrap().1.trim();
    assert_eq!(offered.replace(':', "").to_lowercase(), shown.fingerprint());
    let other = TlsCertificate::self_signed("other").fingerprint();
    for (options, code, cause) in [
        (["--pin", &other], 1, "nothing is pinned"),
        (["--pin", &offered[..11]], 2, "all 64 digits"),
        (["--save-certificate", "acme.crt"], 1, "holds something else"),
    ] {
        let (seen, text) = command(&hub, &options);
        assert!(seen == code && text.contains(cause), "{text}");
    }
    assert!(server.requests().is_empty());

    for fingerprint in [offered, &shown.fingerprint()] {
        let (code, text) = command(&hub, &["--pin", fingerprint]);
        assert!(code == 0 && text.contains("is pinned") && !text.contains("s3cret"), "{text}");
    }
    assert_eq!(hub.get("/partners/acme")["tls"]["ca"].as_array().unwrap().len(), 1);
    hub.wait_for(&waiting, "delivered");

    hub.crash_and_restart();
    let (code, text) = command(&hub, &["--json"]);
    let diagnosis: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((code, &diagnosis["is_pinned"]), (0, &json!(true)), "{text}");
    assert_check(&diagnosis, "login", "passed", "401");
    assert!(!format!("{text}{}", hub.log()).contains("s3cret"));
    let with_body = server.requests().into_iter().filter(|it| !it.seen.body.is_empty());
    assert_eq!(with_body.map(|it| it.method).collect::<Vec<_>>(), ["POST"]);
    assert_eq!(hub.items("/messages").len(), 1);
}

#[test]
fn a_pin_is_the_certificate_that_was_seen_and_needs_an_admin() {
    let (hub, authority) = (Hub::start(""), TlsCertificate::self_signed("Authority"));
    let issue = || TlsCertificate::new("as2.internal", Some(&authority), TlsCertificate::VALID);
    let (seen, successor) = (issue(), issue());
    let server = TlsServer::start(&[&seen, &authority], |_| Reply::Status(200));
    let diagnosis = diagnose(&hub, &format!("url = \"{}\"\n{}", server.url, authority.as_ca(&hub)));
    assert_check(&diagnosis, "tls", "failed", "for another host");
    assert_eq!(diagnosis["pin_may_help"], true);
    assert_eq!(diagnosis["server_certificates"][1]["subject"], "CN=Authority");

    let token = hub.api("POST", "/tokens", br#"{"name":"desk","role":"operator"}"#).expect(201);
    let options = ["--token", token["token"].as_str().unwrap(), "--pin", &seen.fingerprint()];
    let (code, text) = command(&hub, &options);
    assert!(code == 1 && text.contains("for another host") && text.contains("admin"), "{text}");

    *server.chain.lock().unwrap() = vec![successor.clone()];
    let path = format!("/partners/acme/pin?fingerprint={}", seen.fingerprint());
    let [seen_pem, successor_pem] = [&seen, &successor].map(|it| it.x509.to_pem().unwrap());
    hub.api("POST", &path, &successor_pem).expect(422);
    hub.api("POST", &path, b"no certificate").expect(422);
    hub.api("POST", &path, &[seen_pem, successor_pem].concat()).expect(200);
    assert_eq!(command(&hub, &[]).0, 1);
    assert_eq!(command(&hub, &["--pin", &successor.fingerprint()]).0, 0);
    assert_eq!(hub.get("/partners/acme")["tls"]["ca"].as_array().unwrap().len(), 3);
}

#[test]
fn each_way_of_not_getting_through_is_told_at_its_step() {
    let hub = Hub::start("");
    let (closed, silent) = (free_port(), raw_server(drain));
    let not_tls = raw_server(|mut stream| {
        let _ = stream.write_all(b"220 mail.example ESMTP\r\n");
        drain(stream);
    });
    for (scheme, port, step, text) in [
        ("https", closed, "connection", "cannot connect"),
        ("https", silent, "tls", "finished no TLS handshake"),
        ("https", not_tls, "tls", "does not speak TLS"),
        ("http", silent, "http", "no answer within"),
        ("http", not_tls, "http", "not HTTP"),
    ] {
        let wait = if port == silent { "500ms" } else { "10s" };
        let connect_wait = if scheme == "https" { wait } else { "10s" };
        let profile = format!(
            "url = \"{scheme}://localhost:{port}/\"\ntimeout = \"{wait}\"\n\
             connect_timeout = \"{connect_wait}\""
        );
        let diagnosis = diagnose(&hub, &profile);
        assert_check(&diagnosis, "name", "passed", "127.0.0.1");
        assert_check(&diagnosis, step, "failed", text);
        assert_check(&diagnosis, "login", "not_reached", "");
        assert_check(&diagnosis, "their_encryption", "passed", "valid until");
    }
    // No resolver asks a server for a label of this length.
    let diagnosis = diagnose(&hub, &format!("url = \"https://{}.invalid/\"", "a".repeat(70)));
    assert_check(&diagnosis, "name", "failed", "cannot look up");

    let diagnosis = diagnose(&hub, "");
    assert_check(&diagnosis, "name", "warning", "no `url`");
    assert_eq!(diagnosis["has_failed"], false);
    assert!(command(&hub, &["--save-certificate", "a.crt"]).1.contains("no TLS certificate"));
    hub.api("POST", "/partners/nobody/diagnose", b"").expect(404);
    hub.api("POST", "/partners/acme/diagnose?from=nobody", b"").expect(422);
}

#[test]
fn a_login_passes_only_if_the_server_refuses_without_it() {
    let (hub, guarded) = (Hub::start(""), Endpoint::start(guarded));
    let wrong = LOGIN.replace("-key", "-old");
    let [open, moved, down] = [200, 301, 503].map(|it| Endpoint::start(move |_| Reply::Status(it)));
    for (server, login, step, result, text) in [
        (&guarded, LOGIN, "login", "passed", "401"),
        (&guarded, &wrong, "login", "failed", "check `auth` and `headers`"),
        (&guarded, "", "login", "failed", "set `auth`"),
        (&open, LOGIN, "login", "unproven", "proves nothing"),
        (&open, "", "login", "not_used", "asked for none"),
        (&moved, "", "http", "failed", "redirects are not followed"),
        (&down, "", "http", "failed", "is down"),
    ] {
        let diagnosis = diagnose(&hub, &format!("url = \"{}\"\n{login}", server.url));
        assert_check(&diagnosis, step, result, text);
        assert_eq!(diagnosis["has_failed"], result == "failed");
        assert!(!diagnosis.to_string().contains("s3cret"));
    }
}

#[test]
fn it_goes_through_the_proxy_and_shows_our_client_certificate_as_a_delivery_does() {
    let (hub, shown) = (Hub::start(""), TlsCertificate::self_signed("localhost"));
    let asks = AsksForCertificate::AtRequest(0);
    let server = TlsServer::asking(&[&shown], SslVersion::TLS1_3, asks, |_| Reply::Status(200));
    let proxy = raw_server(|mut near| {
        let lines = BufReader::new(&near).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        if !head.contains(&"Proxy-Authorization: Basic bWU6czNjcmV0".to_owned()) {
            return near.write_all(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n").unwrap();
        }
        let far = TcpStream::connect(head[0].split(' ').nth(1).unwrap()).unwrap();
        near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let (mut from, mut to) = (near.try_clone().unwrap(), far.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from, &mut to));
        let _ = io::copy(&mut &far, &mut near);
    });
    let ours = "tls.certificate = \"hub.crt\"\ntls.private_key = \"hub.key\"";
    let (secure, plain) = (server.url.as_str(), &server.url.replace("https", "http"));
    for (url, password, more, step, result, text) in [
        (secure, "s3cret-old", "", "connection", "failed", "407"),
        (plain, "s3cret-old", "", "connection", "failed", "407"),
        (secure, "s3cret", "", "tls", "failed", "`tls.certificate`"),
        (secure, "s3cret", ours, "connection", "passed", "has opened a tunnel"),
    ] {
        let proxy = format!("proxy = \"http://me:{password}@127.0.0.1:{proxy}\"");
        let profile = format!("url = \"{url}\"\n{proxy}\n{}{more}", shown.as_ca(&hub));
        let diagnosis = diagnose(&hub, &profile);
        assert_check(&diagnosis, step, result, text);
        assert_eq!(diagnosis["has_failed"], result == "failed");
        assert!(!diagnosis.to_string().contains("s3cret"));
    }
}

#[test]
fn both_sides_certificates_are_judged_for_the_purpose_that_each_has() {
    let (hub, server) = (Hub::start(""), Endpoint::start(|_| Reply::Status(200)));
    issue(&hub, "signer", "signer", Usage::Signing, -100..10);
    issue(&hub, "recipient", "recipient", Usage::Encryption, -100..-1);
    let base = fs::read_to_string(hub.path("consign.toml")).unwrap();
    let diagnose = |our_keys: &str, theirs: &str, more: &str| {
        let key =
            |name| format!("{{ certificate = \"{name}.crt\", private_key = \"{name}.key\" }}");
        let keys: Vec<_> = our_keys.split(' ').map(key).collect();
        let files: Vec<_> = theirs.split(' ').map(|name| format!("{name}.crt")).collect();
        let text = base.replace(&key("hub"), &keys.join(", "));
        let text = text.replace("[\"acme.crt\"]", &format!("{files:?}"));
        hub.write_whole_config(&format!("{text}url = \"{}\"\n{more}", server.url));
        hub.act("/config/reload");
        hub.api("POST", "/partners/acme/diagnose", b"").expect(200)
    };

    let diagnosis = diagnose("hub signer", "signer recipient", "sign_with = \"signer.crt\"");
    assert_check(&diagnosis, "our_signing", "warning", "`sign_with` chooses signer.crt");
    assert_check(&diagnosis, "our_decryption", "passed", "CN=hub");
    assert_check(&diagnosis, "their_signing", "warning", "expires on");
    assert_check(&diagnosis, "their_encryption", "failed", "CN=recipient");

    let diagnosis = diagnose("hub", "signer recipient", "allow_expired_certificates = true");
    assert_check(&diagnosis, "their_encryption", "warning", "which the profile allows");
    assert_eq!(diagnosis["has_failed"], false);

    let diagnosis = diagnose("signer recipient", "signer", "");
    assert_check(&diagnosis, "our_decryption", "failed", "expired on");
    assert_check(&diagnosis, "their_encryption", "warning", "does not allow encryption");

    let diagnosis = diagnose("hub", "acme", "[stations.idle]\nas2_id = \"IDLE\"");
    assert_check(&diagnosis, "our_signing", "warning", "station idle: it has no key");
    assert_eq!(command(&hub, &["--from", "hub"]).0, 0);
    assert_eq!(command(&hub, &["--from", "idle"]).0, 1);
}
