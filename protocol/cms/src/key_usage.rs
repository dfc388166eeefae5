//! What a certificate's key may be used for (RFC 5280, section 4.2.1.3).

use crate::Error;
use crate::ber::{BIT_STRING, Elements, OID, SEQUENCE, context};

/// 2.5.29.15
const KEY_USAGE: &[u8] = &[0x55, 0x1d, 0x0f];
const BOOLEAN: u8 = 0x01;

const DIGITAL_SIGNATURE: u8 = 0x80;
const NON_REPUDIATION: u8 = 0x40;
const KEY_ENCIPHERMENT: u8 = 0x20;
const DATA_ENCIPHERMENT: u8 = 0x10;

/// The first eight bits of the extension.
#[derive(Clone, Copy)]
pub(crate) struct KeyUsage(u8);

impl KeyUsage {
    /// A certificate without a readable extension may be used for anything.
    pub(crate) fn of(der: &[u8]) -> Self {
        Self(read(der).ok().flatten().unwrap_or(u8::MAX))
    }

    pub(crate) fn allows_signing(self) -> bool {
        self.0 & (DIGITAL_SIGNATURE | NON_REPUDIATION) != 0
    }

    /// S/MIME needs key encipherment, but some issuers set data encipherment for it.
    pub(crate) fn allows_encryption(self) -> bool {
        self.0 & (KEY_ENCIPHERMENT | DATA_ENCIPHERMENT) != 0
    }
}

// The `openssl` crate can write this extension, but not read it.
fn read(der: &[u8]) -> Result<Option<u8>, Error> {
    let mut fields = Elements(der).enter(SEQUENCE)?.enter(SEQUENCE)?;
    while !fields.is_empty() && fields.0.first() != Some(&context(3)) {
        fields.any()?;
    }
    let Some(extensions) = fields.optional(context(3))? else { return Ok(None) };
    let mut extensions = extensions.children().enter(SEQUENCE)?;
    while !extensions.is_empty() {
        let mut extension = extensions.enter(SEQUENCE)?;
        if extension.expect(OID)?.content == KEY_USAGE {
            let _critical = extension.optional(BOOLEAN)?;
            let value = extension.octets()?;
            // A BIT STRING starts with the number of its unused bits.
            return Ok(Elements(&value).expect(BIT_STRING)?.content.get(1).copied());
        }
    }
    Ok(None)
}
