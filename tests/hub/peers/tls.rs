//! Partners' HTTPS servers: pinned certificates, and client certificates that are asked for late.

use consign_as2::ReceiptWanted;
use openssl::ssl::SslVersion;

use crate::fixtures::{noise, sender};
use crate::harness::{
    AsksForCertificate, Hub, Partner, Reply, Seen, TlsCertificate, TlsServer, eventually, history,
    identity,
};
use crate::statuses::{INBOX, poster};

const OUR_CERTIFICATE: &str = "tls.certificate = \"hub.crt\"\ntls.private_key = \"hub.key\"\n";

fn confirm(seen: &Seen) -> Reply {
    Reply::Full(200, Partner::open(seen).1)
}

/// Sends a document once. It must not reach `server`, and its history must say all of `expected`.
#[track_caller]
fn assert_refused(hub: &Hub, server: &TlsServer, profile: &str, expected: &[&str]) {
    let before = server.requests().len();
    hub.reconfigure(&sender(&server.url, profile).replace("attempts = 200", "attempts = 1"));
    let history = history(&hub.wait_for(&hub.send("", b"order"), "error"));
    assert!(expected.iter().all(|text| history.contains(text)), "{expected:?} in {history}");
    assert_eq!(server.requests().len(), before);
}

#[track_caller]
fn assert_delivered(hub: &Hub, server: &TlsServer, profile: &str) {
    hub.reconfigure(&sender(&server.url, profile));
    hub.wait_for(&hub.send("", b"order"), "delivered");
}

#[test]
fn a_pinned_self_signed_certificate_is_trusted_whatever_its_name() {
    let (hub, shown) = (Hub::start(""), TlsCertificate::self_signed("localhost"));
    let server = TlsServer::start(&[&shown], confirm);
    let namesake = TlsCertificate::self_signed("localhost");
    assert_refused(&hub, &server, &namesake.as_ca(&hub), &["not trusted", "pin", "tls.ca"]);
    assert_delivered(&hub, &server, &shown.as_ca(&hub));
}

#[test]
fn an_issued_certificate_needs_the_right_name_unless_it_is_pinned() {
    let (hub, authority) = (Hub::start(""), TlsCertificate::self_signed("Authority"));
    let issue = |name| TlsCertificate::new(name, Some(&authority), TlsCertificate::VALID);
    let (misnamed, named) = (issue("as2.internal"), issue("127.0.0.1"));
    for chain in [&[&misnamed][..], &[&misnamed, &authority]] {
        let server = TlsServer::start(chain, confirm);
        assert_refused(&hub, &server, &authority.as_ca(&hub), &["for another host", "pin"]);
        assert_delivered(&hub, &server, &misnamed.as_ca(&hub));
    }
    assert_delivered(&hub, &TlsServer::start(&[&named], confirm), &authority.as_ca(&hub));
    // Anyone can send a pinned certificate along behind their own.
    let impostor = TlsServer::start(&[&named, &misnamed], confirm);
    assert_refused(&hub, &impostor, &misnamed.as_ca(&hub), &["not trusted"]);
}

#[test]
fn only_a_pinned_certificate_may_have_expired_and_only_if_the_profile_allows() {
    let (hub, authority) = (Hub::start(""), TlsCertificate::self_signed("Authority"));
    let allowing = |setting: String| setting + "allow_expired_certificates = true";
    for issuer in [None, Some(&authority)] {
        let expired = TlsCertificate::new("127.0.0.1", issuer, TlsCertificate::EXPIRED);
        let server = TlsServer::start(&[&expired], confirm);
        assert_delivered(&hub, &server, &allowing(expired.as_ca(&hub)));
        assert_refused(&hub, &server, &expired.as_ca(&hub), &["allow_expired_certificates"]);
        if issuer.is_some() {
            assert_refused(&hub, &server, &allowing(authority.as_ca(&hub)), &["has expired"]);
        }
    }
    let early = TlsCertificate::new("localhost", None, 2..90);
    let server = TlsServer::start(&[&early], confirm);
    assert_refused(&hub, &server, &allowing(early.as_ca(&hub)), &["not valid yet"]);
}

#[test]
fn a_pin_also_holds_for_asynchronous_receipts_and_http_posters() {
    let (hub, shown) = (Hub::start(""), TlsCertificate::self_signed("localhost"));
    let server = TlsServer::start(&[&shown], |_| Reply::Status(200));
    hub.reconfigure(&format!("url = \"{}\"\n{}{INBOX}", server.url, shown.as_ca(&hub)));
    let mut outbound = Partner::outbound("1");
    outbound.receipt = Some(ReceiptWanted { signed: true, url: Some(server.url.clone()) });
    Partner::post(&hub.as2_url(), &Partner::pack(&outbound, "a", b"order")).unwrap();
    assert!(server.wait_for(1)[0].seen.text().contains("Original-Message-ID: <1@acme>"));
    hub.wait_for_count("delivered", 1);

    hub.reconfigure(&poster(&server.url, &shown.as_ca(&hub)));
    hub.receive("2", "b", b"invoice");
    assert_eq!(server.wait_for(2)[1].seen.body, b"invoice");
}

#[test]
fn our_certificate_is_shown_when_the_server_asks_after_the_handshake_even_in_mid_request() {
    let (hub, shown) = (Hub::start(""), TlsCertificate::self_signed("localhost"));
    let profile = format!("{}{OUR_CERTIFICATE}", shown.as_ca(&hub));
    for version in [SslVersion::TLS1_3, SslVersion::TLS1_2] {
        for content in [b"order".to_vec(), noise(6 << 20)] {
            let server =
                TlsServer::asking(&[&shown], version, AsksForCertificate::AtRequest(0), confirm);
            hub.reconfigure(&sender(&server.url, &profile));
            let history = history(&hub.wait_for(&hub.send("", &content), "delivered"));
            assert!(!history.contains("failed"), "{version:?}: {history}");
            let request = server.requests().remove(0);
            assert!(*request.client.unwrap() == *identity("hub").certificate().x509());
            assert!(Partner::open(&request.seen).0 == content);
        }
    }
}

#[test]
fn our_certificate_is_shown_on_a_connection_that_was_kept_alive() {
    let (hub, shown) = (Hub::start(""), TlsCertificate::self_signed("localhost"));
    let profile = format!("{}{OUR_CERTIFICATE}", shown.as_ca(&hub));
    for version in [SslVersion::TLS1_3, SslVersion::TLS1_2] {
        let server =
            TlsServer::asking(&[&shown], version, AsksForCertificate::AtRequest(1), confirm);
        hub.reconfigure(&sender(&server.url, &profile));
        // Each shard has connections of its own, so it takes a few documents to use one twice.
        let second = eventually("a connection to be used again", || {
            let history = history(&hub.wait_for(&hub.send("", b"order"), "delivered"));
            assert!(!history.contains("failed"), "{version:?}: {history}");
            server.requests().into_iter().find(|request| request.number == 1)
        });
        assert!(second.client.is_some());
    }
}

#[test]
fn a_server_that_misses_our_certificate_is_told_from_one_that_just_hangs_up() {
    let (hub, shown) = (Hub::start(""), TlsCertificate::self_signed("localhost"));
    for (version, asks, remedy) in [
        (SslVersion::TLS1_3, AsksForCertificate::InHandshake, "`tls.certificate`"),
        (SslVersion::TLS1_3, AsksForCertificate::AtRequest(0), "`tls.certificate`"),
        (SslVersion::TLS1_2, AsksForCertificate::InHandshake, "wants a client certificate"),
        (SslVersion::TLS1_2, AsksForCertificate::AtRequest(0), "`tls.certificate`"),
    ] {
        let server = TlsServer::asking(&[&shown], version, asks, confirm);
        assert_refused(&hub, &server, &shown.as_ca(&hub), &[remedy]);
    }
}
