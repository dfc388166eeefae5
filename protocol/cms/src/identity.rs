//! One of our own certificates together with its private key.

use std::fmt;

use jiff::Timestamp;
use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, MsbOption};
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, PKeyRef, Private};
use openssl::rsa::Rsa;
use openssl::x509::extension::{KeyUsage, SubjectKeyIdentifier};
use openssl::x509::{X509, X509Name};

use crate::{Certificate, KeyError};

/// X.520 allows no more characters in a common name; an AS2 name may have twice as many.
const COMMON_NAME_CHARS_MAX: usize = 64;

/// The kind of key to generate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum KeyKind {
    #[default]
    Rsa2048,
    Rsa3072,
    Rsa4096,
    /// NIST P-256. It signs, but nothing can be encrypted for it.
    Ec,
}

impl KeyKind {
    fn generate(self) -> Result<PKey<Private>, ErrorStack> {
        match self {
            Self::Rsa2048 => PKey::from_rsa(Rsa::generate(2048)?),
            Self::Rsa3072 => PKey::from_rsa(Rsa::generate(3072)?),
            Self::Rsa4096 => PKey::from_rsa(Rsa::generate(4096)?),
            Self::Ec => {
                let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
                PKey::from_ec_key(EcKey::generate(&curve)?)
            }
        }
    }
}

/// A certificate and the private key that belongs to it. Clones share both.
#[derive(Clone)]
pub struct Identity {
    certificate: Certificate,
    key: PKey<Private>,
}

impl Identity {
    /// Pairs the two, if they belong together.
    pub fn new(certificate: Certificate, key: PKey<Private>) -> Result<Self, KeyError> {
        if !certificate.public_key().public_eq(&key) {
            return Err(KeyError::Mismatch(certificate));
        }
        Ok(Self { certificate, key })
    }

    /// Generates a key and a self-signed certificate that is valid for `days` from `valid_from`.
    pub fn self_signed(
        common_name: &str,
        valid_from: Timestamp,
        days: u32,
        kind: KeyKind,
    ) -> Result<Self, KeyError> {
        let not_before = valid_from.as_second();
        let not_after = not_before + i64::from(days) * 86_400;
        Timestamp::from_second(not_after).map_err(|_| KeyError::Validity)?;

        let key = kind.generate()?;
        let common_name: String = common_name.chars().take(COMMON_NAME_CHARS_MAX).collect();
        let mut name = X509Name::builder()?;
        name.append_entry_by_nid(Nid::COMMONNAME, &common_name)?;
        let name = name.build();
        let mut serial = BigNum::new()?;
        serial.rand(127, MsbOption::ONE, false)?;
        let mut usage = KeyUsage::new();
        usage.digital_signature().non_repudiation();
        if kind != KeyKind::Ec {
            usage.key_encipherment();
        }

        let mut x509 = X509::builder()?;
        x509.set_version(2)?;
        x509.set_serial_number(&*serial.to_asn1_integer()?)?;
        x509.set_subject_name(&name)?;
        x509.set_issuer_name(&name)?;
        x509.set_not_before(&*Asn1Time::from_unix(not_before)?)?;
        x509.set_not_after(&*Asn1Time::from_unix(not_after)?)?;
        x509.set_pubkey(&key)?;
        x509.append_extension(usage.build()?)?;
        let key_id = SubjectKeyIdentifier::new().build(&x509.x509v3_context(None, None))?;
        x509.append_extension(key_id)?;
        x509.sign(&key, MessageDigest::sha256())?;
        Self::new(Certificate::from_x509(x509.build())?, key)
    }

    /// The public half.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// The private half.
    pub fn private_key(&self) -> &PKeyRef<Private> {
        &self.key
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Identity({})", self.certificate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate(name: &str) -> Identity {
        let from = "2026-01-01T00:00:00Z".parse().unwrap();
        Identity::self_signed(name, from, 365, KeyKind::Ec).unwrap()
    }

    #[test]
    fn a_new_certificate_has_the_name_and_validity_asked_for() {
        let identity = generate("ACME");
        let certificate = identity.certificate();
        assert_eq!(certificate.subject(), "CN=ACME");
        assert_eq!(certificate.not_before().to_string(), "2026-01-01T00:00:00Z");
        assert_eq!(certificate.not_after().to_string(), "2027-01-01T00:00:00Z");
        assert!(!certificate.can_encrypt());
    }

    #[test]
    fn the_longest_as2_name_fits() {
        assert_eq!(generate(&"A".repeat(128)).certificate().subject().len(), "CN=".len() + 64);
    }

    #[test]
    fn another_certificates_key_is_refused() {
        let (one, other) = (generate("ONE"), generate("OTHER"));
        let error = Identity::new(one.certificate, other.key).unwrap_err();
        assert!(error.to_string().contains("does not belong to certificate \"CN=ONE\""));
    }
}
