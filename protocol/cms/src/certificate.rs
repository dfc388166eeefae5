//! A certificate with everything a message needs from it worked out once.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use openssl::asn1::{Asn1Time, Asn1TimeRef};
use openssl::error::ErrorStack;
use openssl::pkey::{Id, PKey, PKeyRef, Public};
use openssl::x509::{X509, X509NameRef, X509Ref};

use crate::certificate_names::CertificateNames;
use crate::key_usage::KeyUsage;

/// Why a certificate or a private key cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    /// OpenSSL could not read or make it.
    #[error("OpenSSL cannot use the certificate or key: {0}")]
    OpenSsl(#[from] ErrorStack),
    /// The private key is some other certificate's.
    #[error("the private key does not belong to certificate {0}; give the key it was issued for")]
    Mismatch(Certificate),
    /// It is BER that OpenSSL tolerates, but no message could name it.
    #[error("the certificate is not valid DER; ask its owner to export it again")]
    Encoding,
    /// A validity date is beyond the year 9999.
    #[error("the certificate's validity dates are out of range; use a shorter validity")]
    Validity,
}

/// An X.509 certificate. Clones share one copy; two are equal if their encodings are.
#[derive(Clone)]
pub struct Certificate(Arc<Parsed>);

struct Parsed {
    x509: X509,
    der: Vec<u8>,
    identifiers: CertificateNames,
    public_key: PKey<Public>,
    usage: KeyUsage,
    fingerprint: [u8; 32],
    fingerprint_hex: String,
    subject: String,
    issuer: String,
    serial: String,
    not_before: Timestamp,
    not_after: Timestamp,
}

impl Certificate {
    /// Takes a certificate that OpenSSL has read.
    pub fn from_x509(x509: X509) -> Result<Self, KeyError> {
        let der = x509.to_der()?;
        let fingerprint = openssl::sha::sha256(&der);
        Ok(Self(Arc::new(Parsed {
            identifiers: CertificateNames::of(&x509, &der).map_err(|_| KeyError::Encoding)?,
            public_key: x509.public_key()?,
            usage: KeyUsage::of(&der),
            fingerprint,
            fingerprint_hex: fingerprint.map(|byte| format!("{byte:02X}")).join(":"),
            subject: name_text(x509.subject_name()),
            issuer: name_text(x509.issuer_name()),
            serial: x509.serial_number().to_bn()?.to_hex_str()?.to_string(),
            not_before: timestamp(x509.not_before())?,
            not_after: timestamp(x509.not_after())?,
            der,
            x509,
        })))
    }

    /// Reads one DER certificate.
    pub fn from_der(der: &[u8]) -> Result<Self, KeyError> {
        Self::from_x509(X509::from_der(der)?)
    }

    /// OpenSSL's view of it.
    pub fn x509(&self) -> &X509Ref {
        &self.0.x509
    }

    /// The DER encoding.
    pub fn der(&self) -> &[u8] {
        &self.0.der
    }

    /// The key it certifies.
    pub fn public_key(&self) -> &PKeyRef<Public> {
        &self.0.public_key
    }

    /// Whether messages can be encrypted for it, which takes an RSA key.
    pub fn can_encrypt(&self) -> bool {
        self.0.public_key.id() == Id::RSA
    }

    /// Whether its key is weaker than RSA with 2048 bits, which the revision of RFC 4130 asks for.
    pub fn has_weak_key(&self) -> bool {
        self.0.public_key.security_bits() < 112
    }

    /// Whether its key usage allows signing, or it has none.
    pub fn allows_signing(&self) -> bool {
        self.0.usage.allows_signing()
    }

    /// Whether it [can encrypt](Self::can_encrypt), and its key usage allows that or it has none.
    pub fn allows_encryption(&self) -> bool {
        self.can_encrypt() && self.0.usage.allows_encryption()
    }

    /// The SHA-256 digest of the DER encoding.
    pub fn fingerprint(&self) -> &[u8; 32] {
        &self.0.fingerprint
    }

    /// The fingerprint as `openssl x509 -fingerprint -sha256` prints it.
    pub fn fingerprint_hex(&self) -> String {
        self.0.fingerprint_hex.clone()
    }

    /// The subject, such as `O=Acme, CN=as2.acme.example`.
    pub fn subject(&self) -> &str {
        &self.0.subject
    }

    /// The issuer, written like the subject.
    pub fn issuer(&self) -> &str {
        &self.0.issuer
    }

    /// The serial number in hexadecimal.
    pub fn serial(&self) -> &str {
        &self.0.serial
    }

    /// The subject key identifier: its extension, or else the SHA-1 digest of the public key.
    pub fn key_id(&self) -> &[u8] {
        &self.0.identifiers.key_id
    }

    pub(crate) fn identifiers(&self) -> &CertificateNames {
        &self.0.identifiers
    }

    /// The first moment of its validity.
    pub fn not_before(&self) -> Timestamp {
        self.0.not_before
    }

    /// The last moment of its validity.
    pub fn not_after(&self) -> Timestamp {
        self.0.not_after
    }

    /// Whether `now` lies within its validity.
    pub fn is_valid_at(&self, now: Timestamp) -> bool {
        (self.0.not_before..=self.0.not_after).contains(&now)
    }
}

impl PartialEq for Certificate {
    fn eq(&self, other: &Self) -> bool {
        self.0.fingerprint == other.0.fingerprint
    }
}

impl Eq for Certificate {}

/// Enough for two people to agree over the phone which certificate is meant.
impl fmt::Display for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fingerprint = self.fingerprint_hex();
        let (subject, serial) = (self.subject(), self.serial());
        write!(f, "\"{subject:.200}\" (serial {serial:.64}, SHA-256 {}…)", &fingerprint[..23])
    }
}

impl fmt::Debug for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Certificate({self})")
    }
}

/// Anyone can put anything in a name, so control characters are dropped.
pub(crate) fn name_text(name: &X509NameRef) -> String {
    let entries = name.entries().map(|entry| {
        let key = entry.object().nid().short_name().unwrap_or("?");
        let value = entry.data().to_string().unwrap_or_default();
        format!("{key}={}", value.replace(char::is_control, ""))
    });
    entries.collect::<Vec<_>>().join(", ")
}

fn timestamp(time: &Asn1TimeRef) -> Result<Timestamp, KeyError> {
    let since_epoch = Asn1Time::from_unix(0)?.diff(time)?;
    let seconds = i64::from(since_epoch.days) * 86_400 + i64::from(since_epoch.secs);
    // RFC 5280's "never expires" is the last second of 9999, a day past jiff's range.
    let seconds = seconds.min(Timestamp::MAX.as_second());
    Timestamp::from_second(seconds).map_err(|_| KeyError::Validity)
}
