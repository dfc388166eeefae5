//! A server certificate for 127.0.0.1.

use std::fs;

use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};

use crate::harness::{Hub, identity};

/// Writes `tls.crt`, which is its own authority, and `tls.key` into the hub's directory.
pub fn write(hub: &Hub) {
    let key = identity("tls").private_key().to_owned();
    let mut name = X509Name::builder().unwrap();
    name.append_entry_by_text("CN", "Test server").unwrap();
    let (name, mut builder) = (name.build(), X509::builder().unwrap());
    builder.set_version(2).unwrap();
    builder.set_subject_name(&name).unwrap();
    builder.set_issuer_name(&name).unwrap();
    builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
    builder.set_not_after(&Asn1Time::days_from_now(90).unwrap()).unwrap();
    builder.set_pubkey(&key).unwrap();
    let context = builder.x509v3_context(None, None);
    let names = SubjectAlternativeName::new().ip("127.0.0.1").build(&context);
    builder.append_extension(names.unwrap()).unwrap();
    builder.sign(&key, MessageDigest::sha256()).unwrap();
    fs::write(hub.path("tls.crt"), builder.build().to_pem().unwrap()).unwrap();
    fs::write(hub.path("tls.key"), key.private_key_to_pem_pkcs8().unwrap()).unwrap();
}
