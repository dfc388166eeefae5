#![allow(clippy::unwrap_used)]

use std::io::{self, BufReader};
use std::net::TcpStream;
use std::thread;

use consign_net::client::{Client, Fault};
use consign_net::server::Limits;
use consign_net::tls::{ClientCertificates, ClientTls, Identity, ServerTls, Trust};
use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{NameType, SslAcceptor, SslMethod};
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};

use crate::support::{OK, Peer, Post, Running, on_reactor, scripted};

struct Keys([X509; 1], PKey<Private>);

impl Keys {
    fn new(host: &str) -> Self {
        let group = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = PKey::from_ec_key(EcKey::generate(&group).unwrap()).unwrap();
        let mut name = X509Name::builder().unwrap();
        name.append_entry_by_nid(Nid::COMMONNAME, host).unwrap();
        let name = name.build();
        let mut builder = X509::builder().unwrap();
        builder.set_version(2).unwrap();
        builder.set_subject_name(&name).unwrap();
        builder.set_issuer_name(&name).unwrap();
        builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
        builder.set_pubkey(&key).unwrap();
        let names =
            SubjectAlternativeName::new().dns(host).build(&builder.x509v3_context(None, None));
        builder.append_extension(names.unwrap()).unwrap();
        builder.sign(&key, MessageDigest::sha256()).unwrap();
        Self([builder.build()], key)
    }

    fn identity(&self) -> Identity<'_> {
        Identity { certificate: &self.0[0], chain: &[], private_key: &self.1 }
    }

    fn serve(&self, clients: ClientCertificates<'_>) -> Running {
        let tls = ServerTls::new(self.identity(), clients).unwrap();
        Running::at(([127, 0, 0, 1], 0).into(), Limits::default(), Some(tls))
    }

    fn post(&self, port: u16, client: Option<&Keys>) -> Post {
        let mut post = Post::to(format!("https://localhost:{port}/"));
        post.tls = Some(ClientTls::new(Trust::of(&self.0), client.map(Keys::identity)).unwrap());
        post
    }
}

#[test]
fn large_bodies_go_both_ways_over_tls() {
    let keys = Keys::new("localhost");
    let server = keys.serve(ClientCertificates::Ignored);
    let mut post = keys.post(server.address.port(), None);
    post.body = "0123456789a".repeat(300_000).into();
    on_reactor(async {
        let client = Client::default();
        for _ in 0..2 {
            assert!(post.send(&client).await.unwrap().body.ends_with(&post.body));
        }
        post.url.set_path("/early");
        assert_eq!(post.send(&client).await.unwrap().status, 413);
    });
}

#[test]
fn a_server_must_be_trusted_and_a_pinned_one_may_have_any_name() {
    let keys = Keys::new("localhost");
    let server = keys.serve(ClientCertificates::Ignored);
    let mut post = keys.post(server.address.port(), None);
    post.url.set_host(Some("127.0.0.1")).unwrap();
    assert_eq!(post.once().unwrap().status, 200);

    let mut post = Keys::new("localhost").post(server.address.port(), None);
    assert!(matches!(post.once().unwrap_err().fault, Fault::Untrusted(_)));
    post.tls = Some(ClientTls::new(Trust::default(), None).unwrap());
    let error = post.once().unwrap_err();
    assert!(matches!(error.fault, Fault::Untrusted(_)) && !error.may_have_arrived, "{error}");

    let plain = Running::start(Limits::default());
    let error = keys.post(plain.address.port(), None).once().unwrap_err();
    assert!(matches!(error.fault, Fault::NotTls(_) | Fault::Handshake(_)), "{error}");
}

#[test]
fn an_optional_client_certificate_reaches_the_handler_and_is_not_shared() {
    let (keys, partner) = (Keys::new("localhost"), Keys::new("partner"));
    let server = keys.serve(ClientCertificates::Optional);
    on_reactor(async {
        let client = Client::default();
        for (identity, seen) in [(Some(&partner), "true"), (None, "false")] {
            let response = keys.post(server.address.port(), identity).send(&client).await.unwrap();
            let lines = String::from_utf8_lossy(response.head.header_lines());
            assert!(lines.contains(&format!("X-Certificate: {seen}\r\n")), "{lines}");
        }
    });
}

#[test]
fn a_required_client_certificate_must_have_the_right_issuer() {
    let (keys, partner) = (Keys::new("localhost"), Keys::new("partner"));
    let server = keys.serve(ClientCertificates::IssuedBy(&partner.0));
    let port = server.address.port();
    assert_eq!(keys.post(port, Some(&partner)).once().unwrap().status, 200);
    assert!(keys.post(port, Some(&Keys::new("partner"))).once().is_err());
    assert!(keys.post(port, None).once().is_err());
}

#[test]
fn https_goes_through_a_tunnel_and_names_its_host() {
    let keys = Keys::new("localhost");
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
    acceptor.set_certificate(&keys.0[0]).unwrap();
    acceptor.set_private_key(&keys.1).unwrap();
    let (origin_address, origin) = scripted(move |accept| {
        let stream = acceptor.build().accept(accept().0.into_inner()).unwrap();
        let name = stream.ssl().servername(NameType::HOST_NAME).map(str::to_owned);
        let mut peer = Peer(BufReader::new(stream));
        let request = peer.read();
        peer.send(OK);
        (name, request)
    });
    let (proxy_address, proxy) = scripted(move |accept| {
        let mut refused = accept();
        refused.read();
        refused.send("HTTP/1.1 407 Who Are You\r\n\r\n");
        let mut peer = accept();
        let connect = peer.read();
        peer.send("HTTP/1.0 200 Connection established\r\n\r\n");
        let (near, far) = (peer.0.into_inner(), TcpStream::connect(origin_address).unwrap());
        let (near_copy, far_copy) = (near.try_clone().unwrap(), far.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut &near_copy, &mut &far_copy));
        let _ = io::copy(&mut &far, &mut &near);
        connect
    });
    let mut post = keys.post(origin_address.port(), None);
    post.proxy = format!("http://{proxy_address}").parse().ok();
    let error = post.once().unwrap_err();
    assert!(error.to_string().contains("407") && !error.may_have_arrived, "{error}");
    assert_eq!(post.once().unwrap().body, "ok");

    let connect = proxy.join().unwrap();
    assert!(connect.head.starts_with(&format!("CONNECT localhost:{} ", origin_address.port())));
    assert_eq!(connect.header("Proxy-Authorization"), Some("Basic c2VjcmV0"));
    let (name, request) = origin.join().unwrap();
    assert_eq!(name.as_deref(), Some("localhost"));
    assert_eq!(request.header("Proxy-Authorization"), None);
}
