//! The AS2 headers of an incoming request. None of them is signed.

use consign_cms::Digest;
use consign_mime::{Headers, decode_words, quote, unquote};

use crate::{MESSAGE_ID_BYTES_MAX, NAME_CHARS_MAX};

/// Why a request cannot be answered with a receipt at all.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HeaderError {
    #[error("the request has no {0} header, so it is not AS2")]
    Missing(&'static str),
    #[error("the {0} header must be 1 to {NAME_CHARS_MAX} printable ASCII characters")]
    BadName(&'static str),
    #[error("the Message-ID header is longer than {MESSAGE_ID_BYTES_MAX} characters")]
    LongMessageId,
}

/// Who sends what to whom, and which receipt they want.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    /// `AS2-From`, unquoted.
    pub from: String,
    /// `AS2-To`, unquoted.
    pub to: String,
    /// Read as UTF-8, or else Windows-1252. Only a receipt may lack one.
    pub message_id: Option<String>,
    pub receipt: Option<ReceiptRequest>,
    pub headers: Headers,
}

impl Request {
    /// Reads the AS2 headers of a message or an asynchronous receipt.
    pub fn new(headers: Headers) -> Result<Self, HeaderError> {
        let (from, to) = (name(&headers, "AS2-From")?, name(&headers, "AS2-To")?);
        let message_id =
            headers.get("Message-ID").filter(|id| !normalize_message_id(id).is_empty());
        if headers.get_bytes("Message-ID").is_some_and(|id| id.len() > MESSAGE_ID_BYTES_MAX) {
            return Err(HeaderError::LongMessageId);
        }
        let (message_id, receipt) = (message_id.map(str::to_owned), ReceiptRequest::read(&headers));
        Ok(Self { from, to, message_id, receipt, headers })
    }

    /// The field by which a receipt names this message, with its line end. Senders compare bytes,
    /// so the ID keeps its character set.
    pub fn original_message_id_field(&self) -> Option<Vec<u8>> {
        let id = self.headers.get_bytes("Message-ID").filter(|_| self.message_id.is_some())?;
        Some([b"Original-Message-ID: ", id, b"\r\n"].concat())
    }

    /// The `Subject`, decoded.
    pub fn subject(&self) -> Option<String> {
        self.headers.get("Subject").map(decode_words)
    }
}

fn name(headers: &Headers, field: &'static str) -> Result<String, HeaderError> {
    let name = unquote(headers.get(field).ok_or(HeaderError::Missing(field))?);
    if is_name(&name) { Ok(name.into_owned()) } else { Err(HeaderError::BadName(field)) }
}

pub(crate) fn is_name(name: &str) -> bool {
    name.len() <= NAME_CHARS_MAX && is_printable(name)
}

/// Whether `text` is printable ASCII, and not empty.
pub(crate) fn is_printable(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

/// Quotes only where it must, since some peers compare the header as it is.
pub(crate) fn name_for_header(name: &str) -> String {
    if name.contains([' ', '"', '\\']) { quote(name) } else { name.to_owned() }
}

/// The form in which two Message-IDs are compared: trimmed, and without one pair of brackets.
pub fn normalize_message_id(message_id: &str) -> &str {
    let trimmed = message_id.trim();
    trimmed.strip_prefix('<').and_then(|id| id.strip_suffix('>')).map_or(trimmed, str::trim)
}

/// The receipt that a sender asks for.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct ReceiptRequest {
    /// Where to post it, if it is asynchronous. Anyone can put any address here.
    pub url: Option<String>,
    /// Whether it is to be signed, in a format that we support.
    pub signed: bool,
    /// For the receiver to set: a digest that the sender has not spelled is written as in RFC 3851.
    pub old_digest_names: bool,
    /// The supported ones of the digests asked for, in order, each with the sender's spelling.
    digests: Vec<(Digest, String)>,
    requires_digest: bool,
    pub(crate) requires_unknown_protocol: bool,
}

impl ReceiptRequest {
    fn read(headers: &Headers) -> Option<Self> {
        headers.get("Disposition-Notification-To")?;
        let url = headers.get("Receipt-Delivery-Option").filter(|url| !url.is_empty());
        let mut request = Self { url: url.map(str::to_owned), ..Self::default() };
        let options = headers.get("Disposition-Notification-Options").unwrap_or_default();
        for (name, values) in options.split(';').filter_map(|option| option.split_once('=')) {
            request.read_option(&name.trim().to_ascii_lowercase(), values);
        }
        Some(request)
    }

    fn read_option(&mut self, name: &str, values: &str) {
        let values = values.split(',').map(|value| value.trim().trim_matches('"'));
        let has = |word: &str| values.clone().any(|value| value.eq_ignore_ascii_case(word));
        match name {
            "signed-receipt-protocol" => {
                self.signed = has("pkcs7-signature") || has("x-pkcs7-signature");
                self.requires_unknown_protocol = !self.signed && has("required");
            }
            "signed-receipt-micalg" => {
                self.requires_digest = has("required");
                // The spelling is echoed in headers, so it must be a plain token.
                let is_token = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
                let tokens =
                    values.filter(|value| value.len() <= 32 && value.chars().all(is_token));
                let known =
                    tokens.filter_map(|value| Some((value.parse().ok()?, value.to_owned())));
                self.digests = known.collect();
            }
            _ => {}
        }
    }

    /// The first digest asked for that may be used.
    pub(crate) fn digest(&self, allow_weak: bool) -> Option<Digest> {
        self.digests
            .iter()
            .map(|&(digest, _)| digest)
            .find(|digest| allow_weak || !digest.is_weak())
    }

    pub(crate) fn requires_unusable_digest(&self, allow_weak: bool) -> bool {
        self.requires_digest && self.digest(allow_weak).is_none()
    }

    /// How the sender writes `digest`, if it has named it.
    pub(crate) fn spelling(&self, digest: Digest) -> &str {
        let asked = self.digests.iter().find(|(known, _)| *known == digest);
        let usual = if self.old_digest_names { digest.name() } else { digest.micalg() };
        asked.map_or(usual, |(_, spelling)| spelling)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(block: &str) -> Result<Request, HeaderError> {
        Request::new(Headers::parse(block.as_bytes()))
    }

    #[test]
    fn names_are_unquoted_and_checked() {
        let request_from =
            |name: &str| request(&format!("as2-from: {name}\nAS2-To: B")).map(|r| r.from);
        assert_eq!(request_from(r#""Acme \"EU\" \\ Ltd""#).unwrap(), r#"Acme "EU" \ Ltd"#);
        for bad in ["", "\"\"", "Müller", &"A".repeat(129)] {
            assert_eq!(request_from(bad), Err(HeaderError::BadName("AS2-From")), "{bad}");
        }
        assert_eq!(request("AS2-From: A"), Err(HeaderError::Missing("AS2-To")));
    }

    #[test]
    fn message_ids_are_kept_as_sent_within_a_limit() {
        let id = |id: &str| {
            request(&format!("AS2-From: A\nAS2-To: B\nMessage-Id: {id}")).map(|r| r.message_id)
        };
        assert_eq!(id("42"), Ok(Some("42".into())));
        assert_eq!(id("<>"), Ok(None));
        assert!(id(&"x".repeat(998)).is_ok());
        assert_eq!(id(&"x".repeat(999)), Err(HeaderError::LongMessageId));
    }

    #[test]
    fn receipt_options_are_read_in_any_case_and_spacing() {
        let receipt =
            |lines: &str| request(&format!("AS2-From: A\nAS2-To: B\n{lines}")).unwrap().receipt;
        assert_eq!(receipt("Receipt-Delivery-Option: http://a/"), None);
        assert_eq!(receipt("Disposition-Notification-To:"), Some(ReceiptRequest::default()));

        let asked = receipt(
            "Disposition-Notification-To: a\nReceipt-Delivery-Option: http://a/mdn\n\
             Disposition-Notification-Options: Signed-Receipt-Micalg = optional,gost, md5,\"SHA_256\";\n \
             signed-receipt-protocol=OPTIONAL,PKCS7-Signature",
        )
        .unwrap();
        assert!(asked.signed);
        assert_eq!(asked.url.as_deref(), Some("http://a/mdn"));
        assert_eq!(
            (asked.digest(true), asked.digest(false)),
            (Some(Digest::Md5), Some(Digest::Sha256))
        );
        assert_eq!(
            (asked.spelling(Digest::Sha256), asked.spelling(Digest::Sha512)),
            ("SHA_256", "sha-512")
        );
    }
}
