//! The names by which a signature or an envelope can refer to a certificate.

use openssl::x509::X509Ref;

use crate::ber::{BIT_STRING, Elements, INTEGER, SEQUENCE, context};
use crate::{Error, der};

/// The names by which one certificate goes, as its own encoding has them.
pub(crate) struct CertificateNames {
    pub(crate) issuer: Vec<u8>,
    pub(crate) serial: Vec<u8>,
    pub(crate) issuer_and_serial: Vec<u8>,
    pub(crate) key_id: Vec<u8>,
}

impl CertificateNames {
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
pub(crate) fn magnitude(integer: &[u8]) -> &[u8] {
    &integer[integer
        .iter()
        .take_while(|&&byte| byte == 0)
        .count()
        .min(integer.len().saturating_sub(1))..]
}
