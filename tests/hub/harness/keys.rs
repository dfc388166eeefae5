//! AS2 certificates with a key usage and dates of a test's choice.

use std::ops::Range;

use consign_cms::{Certificate, Identity};
use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::hash::MessageDigest;
use openssl::x509::extension::KeyUsage;
use openssl::x509::{X509, X509Name};

use super::{Hub, identity};

#[derive(Clone, Copy)]
pub enum Usage {
    Any,
    Signing,
    Encryption,
    Authority,
}

/// Writes `NAME.crt` and `NAME.key`. `days` count from now. The tests share a few keys, since each
/// takes long to make.
pub fn issue(hub: &Hub, name: &str, key_of: &str, usage: Usage, days: Range<i64>) -> Identity {
    let day = |day: i64| Asn1Time::from_unix(jiff::Timestamp::now().as_second() + day * 86_400);
    let key = identity(key_of).private_key().to_owned();
    let mut subject = X509Name::builder().unwrap();
    subject.append_entry_by_text("CN", name).unwrap();
    let (subject, mut builder) = (subject.build(), X509::builder().unwrap());
    builder.set_version(2).unwrap();
    builder.set_serial_number(&BigNum::from_u32(1).unwrap().to_asn1_integer().unwrap()).unwrap();
    builder.set_subject_name(&subject).unwrap();
    builder.set_issuer_name(&subject).unwrap();
    builder.set_not_before(&day(days.start).unwrap()).unwrap();
    builder.set_not_after(&day(days.end).unwrap()).unwrap();
    builder.set_pubkey(&key).unwrap();
    let extension = match usage {
        Usage::Any => None,
        Usage::Signing => Some(KeyUsage::new().critical().digital_signature().build()),
        Usage::Encryption => Some(KeyUsage::new().key_encipherment().build()),
        Usage::Authority => Some(KeyUsage::new().key_cert_sign().build()),
    };
    if let Some(extension) = extension {
        builder.append_extension(extension.unwrap()).unwrap();
    }
    builder.sign(&key, MessageDigest::sha256()).unwrap();
    let certificate = Certificate::from_der(&builder.build().to_der().unwrap()).unwrap();
    let issued = Identity::new(certificate, key).unwrap();
    let [certificate, key] = ["crt", "key"].map(|ending| hub.path(format!("{name}.{ending}")));
    consign_config::keys::save(&issued, &certificate, &key).unwrap();
    issued
}
