//! The framing of `multipart/signed`, for messages and receipts.

use consign_cms::{Signing, sign_detached};
use consign_mime::Base64Encoder;
use jiff::Timestamp;

use super::{PackError, random_boundary};

/// Base64 whatever the partner's setting, because OpenSSL's S/MIME reader takes nothing else.
const SIGNATURE_HEADERS: &str = "Content-Type: application/pkcs7-signature; name=\"smime.p7s\"\r\n\
    Content-Transfer-Encoding: base64\r\n\
    Content-Disposition: attachment; filename=\"smime.p7s\"\r\n\r\n";

/// Its body is the opening, the signed entity, then the closing.
pub(crate) struct SignedMultipart {
    signing: Signing,
    now: Timestamp,
    boundary: String,
}

impl SignedMultipart {
    pub(crate) fn new(signing: Signing, now: Timestamp) -> Result<Self, PackError> {
        Ok(Self { signing, now, boundary: random_boundary()? })
    }

    /// `micalg` is a spelling of the signing digest.
    pub(crate) fn content_type(&self, micalg: &str) -> String {
        let boundary = &self.boundary;
        format!(
            "multipart/signed; protocol=\"application/pkcs7-signature\"; micalg={micalg}; boundary=\"{boundary}\""
        )
    }

    pub(crate) fn opening(&self) -> Vec<u8> {
        format!("--{}\r\n", self.boundary).into_bytes()
    }

    /// Returns the signature.
    pub(crate) fn write_closing(
        &self,
        entity_digest: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<Vec<u8>, PackError> {
        let signature = sign_detached(&self.signing, entity_digest, self.now)?;
        out.extend(format!("\r\n--{}\r\n{SIGNATURE_HEADERS}", self.boundary).into_bytes());
        let mut encoder = Base64Encoder::default();
        encoder.push(&signature, out);
        encoder.finish(out);
        out.extend(format!("\r\n--{}--\r\n", self.boundary).into_bytes());
        Ok(signature)
    }
}
