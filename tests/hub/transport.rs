//! HTTPS, client certificates, passwords and proxies.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::{fs, thread};

use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};

use crate::fixtures::{newest, round_trip, sender, stage, with_header};
use crate::harness::{Endpoint, Hub, Partner, Reply, eventually, free_port, history, identity};
use crate::statuses::{INBOX, assert_history};

const TRUSTING: &str = "tls = { ca = \"tls.crt\" }";
const AS_HUB: &str =
    "tls = { ca = \"tls.crt\", certificate = \"hub.crt\", private_key = \"hub.key\" }";
const AS_ACME: &str =
    "tls = { ca = \"tls.crt\", certificate = \"acme.crt\", private_key = \"acme.key\" }";

/// A hub that sends to an HTTPS receiver of its own.
struct Secure {
    hub: Hub,
    port: u16,
}

impl Secure {
    fn start() -> Self {
        let (hub, key) = (Hub::start(""), identity("tls"));
        let mut name = X509Name::builder().unwrap();
        name.append_entry_by_text("CN", "localhost").unwrap();
        let (name, mut builder) = (name.build(), X509::builder().unwrap());
        builder.set_version(2).unwrap();
        builder.set_subject_name(&name).unwrap();
        builder.set_issuer_name(&name).unwrap();
        builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::days_from_now(90).unwrap()).unwrap();
        builder.set_pubkey(key.private_key()).unwrap();
        let names = SubjectAlternativeName::new()
            .ip("127.0.0.1")
            .build(&builder.x509v3_context(None, None));
        builder.append_extension(names.unwrap()).unwrap();
        builder.sign(key.private_key(), MessageDigest::sha256()).unwrap();
        fs::write(hub.path("tls.crt"), builder.build().to_pem().unwrap()).unwrap();
        fs::write(hub.path("tls.key"), key.private_key().private_key_to_pem_pkcs8().unwrap())
            .unwrap();
        Self { hub, port: free_port() }
    }

    fn configure(&self, as_sender: &str, as_receiver: &str, more_tls: &str) {
        let address = format!("127.0.0.1:{}", self.port);
        self.hub.reconfigure(&format!(
            "{}[sources.secure]\ntype = \"as2-receiver\"\nlisten = \"{address}\"\n\
             tls = {{ certificate = \"tls.crt\", private_key = \"tls.key\"{more_tls} }}",
            round_trip(&format!("https://{address}/as2"), as_sender, as_receiver)
        ));
    }

    #[track_caller]
    fn wait_for_line(&self, id: &str, text: &str) {
        eventually(text, || history(&self.hub.message(id)).contains(text).then_some(()));
    }
}

#[test]
fn https_needs_the_private_authority_and_the_backlog_goes_once_it_is_set() {
    let secure = Secure::start();
    secure.configure("", "", "");
    let id = secure.hub.send("&file_name=a", b"order");
    secure.wait_for_line(&id, "certificate is not trusted");
    secure.configure(TRUSTING, "", "");
    secure.hub.wait_for_count("delivered", 2);
    assert_eq!(secure.hub.files("inbox")["a"], b"order");
}

#[test]
fn a_partner_must_show_its_own_client_certificate() {
    let (secure, pinned) = (Secure::start(), "client_certificates = [\"hub.crt\"]");
    let hub = &secure.hub;
    for (tls, cause) in [(TRUSTING, "no TLS client certificate"), (AS_ACME, "is not the partner's")]
    {
        secure.configure(tls, pinned, "");
        assert_history(&hub.wait_for(&hub.send("", b"order"), "error"), &["403"]);
        assert_history(&newest(hub, "refused"), &[cause, "client_certificates"]);
    }
    secure.configure(AS_HUB, pinned, "");
    hub.wait_for(&hub.send("", b"order"), "delivered");
}

#[test]
fn a_receiver_with_an_authority_admits_only_its_clients() {
    let (secure, authority) = (Secure::start(), ", client_ca = \"hub.crt\"");
    secure.configure(AS_ACME, "", authority);
    let id = secure.hub.send("", b"order");
    secure.wait_for_line(&id, "attempt 1 failed");
    assert_eq!(secure.hub.items("/messages").len(), 1);
    secure.configure(AS_HUB, "", authority);
    secure.hub.wait_for(&id, "delivered");
}

#[test]
fn a_partner_with_a_password_must_give_it_and_it_is_stored_nowhere() {
    let hub = Hub::start(&format!(
        "require_auth = {{ username = \"acme\", password = \"pw\" }}\n{INBOX}"
    ));
    let packed = Partner::pack(&Partner::outbound("1"), "a", b"order");
    let post = |value| {
        Partner::post(&hub.as2_url(), &with_header(&packed, "Authorization", value)).unwrap()
    };
    for (value, cause) in
        [(None, "no credentials"), (Some("Basic YWNtZTpQVw=="), "wrong credentials")]
    {
        let answer = post(value);
        assert_eq!(
            (answer.status, answer.headers.get("WWW-Authenticate")),
            (401, Some("Basic realm=\"AS2\""))
        );
        assert_history(&newest(&hub, "refused"), &[cause, "require_auth"]);
    }
    assert!(Partner::read_receipt(&post(Some("basic YWNtZTpwdw=="))).disposition.is_positive());
    for message in [newest(&hub, "refused"), newest(&hub, "delivered")] {
        assert!(
            !format!("{message}{}{}", stage(&hub, &message, "headers").text(), hub.log())
                .contains("YWNtZT")
        );
    }
}

#[test]
fn http_goes_to_the_proxy_with_its_credentials() {
    let proxy = Endpoint::start(|seen| Reply::Full(200, Partner::open(seen).1));
    let (partner, setting) =
        (format!("127.0.0.1:{}", free_port()), proxy.url.replace("://", "://me:pw@"));
    let hub =
        Hub::start(&sender(&format!("http://{partner}/as2"), &format!("proxy = \"{setting}\"")));
    hub.wait_for(&hub.send("", b"order"), "delivered");
    let headers = proxy.seen().remove(0).headers;
    assert_eq!(headers.get("Host"), Some(partner.as_str()));
    assert_eq!(headers.get("Proxy-Authorization"), Some("Basic bWU6cHc="));
}

#[test]
fn https_goes_through_the_proxys_tunnel() {
    let (secure, listener) = (Secure::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    secure.configure(
        &format!("{TRUSTING}\nproxy = \"http://{}\"", listener.local_addr().unwrap()),
        "",
        "",
    );
    let id = secure.hub.send("", b"order");
    let mut near = BufReader::new(listener.accept().unwrap().0);
    let head: Vec<_> =
        (&mut near).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    assert_eq!(head[0], format!("CONNECT 127.0.0.1:{} HTTP/1.1", secure.port));
    let (mut near, far) =
        (near.into_inner(), TcpStream::connect(("127.0.0.1", secure.port)).unwrap());
    near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    for (from, to) in [(&near, &far), (&far, &near)] {
        let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from, &mut to));
    }
    secure.hub.wait_for(&id, "delivered");
}
