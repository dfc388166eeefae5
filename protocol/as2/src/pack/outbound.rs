//! What to send, and the AS2 headers that say so.

use consign_cms::{Digest, Encryption, Signing};
use consign_mime::encode_words;
use jiff::Timestamp;

use super::PackError;
use crate::request::{is_name, is_printable, name_for_header};
use crate::{Headers, MESSAGE_ID_BYTES_MAX};

/// Even as encoded words, this stays well within the header limits of HTTP servers.
const SUBJECT_BYTES_MAX: usize = 500;
const URL_BYTES_MAX: usize = 2000;
/// The revision of RFC 4130 wants numbers only, so a pre-release's suffix is left out.
const PRODUCT: &str = concat!(
    "consign:",
    env!("CARGO_PKG_VERSION_MAJOR"),
    ".",
    env!("CARGO_PKG_VERSION_MINOR"),
    ".",
    env!("CARGO_PKG_VERSION_PATCH")
);
/// RFC 6017. `AS2-Reliability` tells a partner that it may send a message again, as we detect repeats.
const FEATURES: &str = "multiple-attachments, AS2-Reliability";

/// Whether to compress, and on which side of the signature. Unsigned, the two are the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Compression {
    #[default]
    None,
    BeforeSigning,
    AfterSigning,
}

/// The receipt to ask for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReceiptWanted {
    pub signed: bool,
    /// Where the partner is to post it. `None` asks for it in the response.
    pub url: Option<String>,
}

/// Everything about a message but its documents.
#[derive(Debug, Clone)]
pub struct Outbound {
    pub from: String,
    pub to: String,
    /// Sent as it is, so with its angle brackets.
    pub message_id: String,
    pub subject: Option<String>,
    /// Also the signing time.
    pub date: Timestamp,
    pub sign: Option<Signing>,
    pub encrypt: Option<Encryption>,
    pub compress: Compression,
    /// Encodes the entities inside the layers, for peers that alter line ends or cannot take binary.
    pub base64: bool,
    /// Spells digests as RFC 3851 does, `sha256`, for peers that do not know `sha-256`.
    pub old_digest_names: bool,
    pub receipt: Option<ReceiptWanted>,
}

impl Outbound {
    /// A message with no layers that asks for no receipt.
    pub fn new(
        from: impl Into<String>,
        to: impl Into<String>,
        message_id: impl Into<String>,
        date: Timestamp,
    ) -> Self {
        Self {
            from: from.into(),
            to: to.into(),
            message_id: message_id.into(),
            subject: None,
            date,
            sign: None,
            encrypt: None,
            compress: Compression::None,
            base64: false,
            old_digest_names: false,
            receipt: None,
        }
    }

    pub(super) fn wants_signed_receipt(&self) -> bool {
        self.receipt.as_ref().is_some_and(|receipt| receipt.signed)
    }

    /// The signature's digest. Unsigned, the one we ask for, or the RFC's default if we cannot ask.
    pub(super) fn mic_digest(&self) -> Digest {
        match &self.sign {
            Some(signing) => signing.digest,
            None if self.wants_signed_receipt() => Digest::Sha256,
            None => Digest::Sha1,
        }
    }

    pub(super) fn spelling(&self, digest: Digest) -> &'static str {
        if self.old_digest_names { digest.name() } else { digest.micalg() }
    }

    pub(super) fn headers(&self) -> Result<Headers, PackError> {
        let mut headers = envelope_headers(&self.from, &self.to, &self.message_id, self.date)?;
        let subject = self.subject.as_deref().map(str::trim).filter(|subject| !subject.is_empty());
        let subject = subject.unwrap_or("AS2 message");
        headers.push(
            "Subject",
            encode_words(&subject[..subject.floor_char_boundary(SUBJECT_BYTES_MAX)]),
        );
        let Some(receipt) = &self.receipt else { return Ok(headers) };

        headers.push("Disposition-Notification-To", name_for_header(&self.from));
        if receipt.signed {
            let micalg = self.spelling(self.mic_digest());
            headers.push(
                "Disposition-Notification-Options",
                format!("signed-receipt-protocol=optional, pkcs7-signature; signed-receipt-micalg=optional, {micalg}"),
            );
        }
        if let Some(url) = &receipt.url {
            headers.push("Receipt-Delivery-Option", checked(url, URL_BYTES_MAX, "receipt URL")?);
        }
        Ok(headers)
    }
}

/// The headers that messages and receipts share.
pub(crate) fn envelope_headers(
    from: &str,
    to: &str,
    message_id: &str,
    date: Timestamp,
) -> Result<Headers, PackError> {
    let mut headers = Headers::new();
    headers.push("AS2-Version", "1.2");
    headers.push("AS2-Product", PRODUCT);
    headers.push("EDIINT-Features", FEATURES);
    for (field, name) in [("AS2-From", from), ("AS2-To", to)] {
        if !is_name(name) {
            return Err(PackError::BadName(name.to_owned()));
        }
        headers.push(field, name_for_header(name));
    }
    headers.push("Message-ID", checked(message_id, MESSAGE_ID_BYTES_MAX, "Message-ID")?);
    headers.push("Date", date.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string());
    headers.push("MIME-Version", "1.0");
    Ok(headers)
}

fn checked<'a>(value: &'a str, bytes_max: usize, what: &'static str) -> Result<&'a str, PackError> {
    if value.len() <= bytes_max && is_printable(value) {
        Ok(value)
    } else {
        Err(PackError::BadHeader(what))
    }
}
