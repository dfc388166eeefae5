//! Undoes a transfer encoding, also where peers are known to declare the wrong one.

use consign_mime::{Error, Headers, TransferDecoder};

use crate::media_type::Structure;

/// A document is decoded as declared. The first byte of a CMS structure or a multipart shows
/// whether it is base64, so for them that counts.
pub(super) struct BodyDecoder {
    decoder: TransferDecoder,
    /// Until the first byte has come.
    in_doubt: Option<Structure>,
}

impl BodyDecoder {
    pub(super) fn new(headers: &Headers, structure: Structure) -> Result<Self, Error> {
        let in_doubt = (headers.transfer_encoding() != "quoted-printable").then_some(structure);
        Ok(Self { decoder: TransferDecoder::new(headers)?, in_doubt })
    }

    pub(super) fn push<'a>(&'a mut self, input: &'a [u8]) -> Result<&'a [u8], Error> {
        use Structure::{Attachments, Cms, Report, Signed};
        if let Some(first) = input.first() {
            match (self.in_doubt.take(), first) {
                (Some(Cms), b'M') => self.decoder = TransferDecoder::base64(),
                (Some(Cms), 0x30) | (Some(Signed | Attachments | Report), b'-') => {
                    self.decoder = TransferDecoder::default();
                }
                _ => {}
            }
        }
        self.decoder.push(input)
    }

    pub(super) fn finish(&mut self) -> Result<&[u8], Error> {
        self.decoder.finish()
    }
}
