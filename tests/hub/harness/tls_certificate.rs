//! TLS certificates as partners' servers have them: self-signed, misnamed or expired.

use std::fs;
use std::ops::Range;

use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

use super::Hub;

#[derive(Clone)]
pub struct TlsCertificate {
    pub x509: X509,
    pub key: PKey<Private>,
}

impl TlsCertificate {
    /// In days from now.
    pub const VALID: Range<i64> = -1..90;
    pub const EXPIRED: Range<i64> = -90..-1;

    /// With no alternative name. It can issue others.
    pub fn self_signed(name: &str) -> Self {
        Self::new(name, None, Self::VALID)
    }

    /// A `name` that is an IP address is also its alternative name.
    pub fn new(name: &str, issuer: Option<&Self>, days: Range<i64>) -> Self {
        let group = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = PKey::from_ec_key(EcKey::generate(&group).unwrap()).unwrap();
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_text("CN", name).unwrap();
        let subject = subject.build();
        let day = |day| Asn1Time::from_unix(jiff::Timestamp::now().as_second() + day * 86_400);
        let serial = BigNum::from_u32(fastrand::u32(1..)).unwrap().to_asn1_integer().unwrap();

        let mut builder = X509::builder().unwrap();
        builder.set_version(2).unwrap();
        builder.set_serial_number(&serial).unwrap();
        builder.set_subject_name(&subject).unwrap();
        builder.set_issuer_name(issuer.map_or(&subject, |it| it.x509.subject_name())).unwrap();
        builder.set_not_before(&day(days.start).unwrap()).unwrap();
        builder.set_not_after(&day(days.end).unwrap()).unwrap();
        builder.set_pubkey(&key).unwrap();
        if issuer.is_none() {
            builder.append_extension(BasicConstraints::new().ca().build().unwrap()).unwrap();
        }
        if name.parse::<std::net::IpAddr>().is_ok() {
            let context = builder.x509v3_context(None, None);
            let names = SubjectAlternativeName::new().ip(name).build(&context).unwrap();
            builder.append_extension(names).unwrap();
        }
        builder.sign(issuer.map_or(&key, |it| &it.key), MessageDigest::sha256()).unwrap();
        Self { x509: builder.build(), key }
    }

    /// Writes it beside the hub's configuration, and returns the setting that trusts it.
    pub fn as_ca(&self, hub: &Hub) -> String {
        let file = format!("{}.crt", self.fingerprint());
        fs::write(hub.path(&file), self.x509.to_pem().unwrap()).unwrap();
        format!("tls.ca = \"{file}\"\n")
    }

    pub fn fingerprint(&self) -> String {
        let digest = self.x509.digest(MessageDigest::sha256()).unwrap();
        digest.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
