//! How a message names the certificate of its signer or its recipient.

use std::fmt;

use openssl::x509::{X509Name, X509Ref};

use crate::ber::{BIT_STRING, Elements, IMPLICIT_0, INTEGER, SEQUENCE, context};
use crate::certificate::name_text;
use crate::{Certificate, Error, der};

/// A stranger chooses these, and they go to the history.
const SHOWN_BYTES_MAX: usize = 32;
const SHOWN_CHARS_MAX: usize = 200;

/// The names by which one certificate goes, as its own encoding has them.
pub(crate) struct Identifiers {
    issuer: Vec<u8>,
    serial: Vec<u8>,
    pub(crate) issuer_and_serial: Vec<u8>,
    pub(crate) key_id: Vec<u8>,
}

impl Identifiers {
    pub(crate) fn of(x509: &X509Ref, der: &[u8]) -> Result<Self, Error> {
        let mut fields = Elements(der).enter(SEQUENCE)?.enter(SEQUENCE)?;
        let _version = fields.optional(context(0))?;
        let serial = fields.expect(INTEGER)?;
        let _algorithm = fields.any()?;
        let issuer = fields.expect(SEQUENCE)?;
        let (_validity, _subject) = (fields.any()?, fields.any()?);
        let mut key = fields.enter(SEQUENCE)?;
        key.algorithm()?;
        let key_bits = key.expect(BIT_STRING)?.content.get(1..).unwrap_or_default();
        Ok(Self {
            issuer: issuer.raw.to_vec(),
            serial: magnitude(serial.content).to_vec(),
            issuer_and_serial: der::element(SEQUENCE, &[issuer.raw, serial.raw]),
            key_id: match x509.subject_key_id() {
                Some(id) => id.as_slice().to_vec(),
                None => openssl::sha::sha1(key_bits).to_vec(),
            },
        })
    }
}

/// Peers disagree on whether a serial number with its top bit set takes a leading zero.
fn magnitude(integer: &[u8]) -> &[u8] {
    &integer[integer
        .iter()
        .take_while(|&&byte| byte == 0)
        .count()
        .min(integer.len().saturating_sub(1))..]
}

#[derive(Debug, Clone)]
pub(crate) enum CertificateId {
    IssuerAndSerial { issuer: Vec<u8>, serial: Vec<u8> },
    KeyId(Vec<u8>),
}

impl CertificateId {
    pub(crate) fn read(fields: &mut Elements<'_>) -> Result<Self, Error> {
        if let Some(key_id) = fields.optional(IMPLICIT_0)? {
            return Ok(Self::KeyId(key_id.content.to_vec()));
        }
        let mut pair = fields.enter(SEQUENCE)?;
        let issuer = pair.expect(SEQUENCE)?.raw.to_vec();
        Ok(Self::IssuerAndSerial {
            issuer,
            serial: magnitude(pair.expect(INTEGER)?.content).to_vec(),
        })
    }

    pub(crate) fn names(&self, certificate: &Certificate) -> bool {
        let known = certificate.identifiers();
        match self {
            Self::KeyId(key_id) => *key_id == known.key_id,
            Self::IssuerAndSerial { issuer, serial } => {
                *serial == known.serial
                    && (*issuer == known.issuer || is_issuer(issuer, certificate))
            }
        }
    }
}

/// Some peers encode the name again, with other string types.
fn is_issuer(name: &[u8], certificate: &Certificate) -> bool {
    let order =
        X509Name::from_der(name).and_then(|name| name.try_cmp(certificate.x509().issuer_name()));
    order.is_ok_and(|order| order.is_eq())
}

impl fmt::Display for CertificateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = |bytes: &[u8]| -> String {
            bytes.iter().take(SHOWN_BYTES_MAX).map(|byte| format!("{byte:02X}")).collect()
        };
        match self {
            Self::KeyId(key_id) => write!(f, "the certificate with key identifier {}", hex(key_id)),
            Self::IssuerAndSerial { issuer, serial } => {
                let issuer =
                    X509Name::from_der(issuer).map(|name| name_text(&name)).unwrap_or_default();
                write!(
                    f,
                    "the certificate with serial {} from \"{issuer:.SHOWN_CHARS_MAX$}\"",
                    hex(serial)
                )
            }
        }
    }
}
