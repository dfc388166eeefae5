//! How a message names the certificate of its signer or its recipient.

use std::fmt;

use openssl::x509::X509Name;

use crate::ber::{Elements, IMPLICIT_0, INTEGER, SEQUENCE};
use crate::certificate::name_text;
use crate::certificate_names::magnitude;
use crate::{Certificate, Error};

/// A stranger chooses these, and they go to the history.
const SHOWN_BYTES_MAX: usize = 32;
const SHOWN_CHARS_MAX: usize = 200;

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
