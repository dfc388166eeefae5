//! The digest that a receipt returns (the MIC), and what a sender may expect it to be.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use consign_cms::Digest;
use consign_mime::without_comments;

/// The first byte of a stored [`ExpectedMic`]. Add a version rather than change one.
const STORED_VERSION: u8 = 1;
/// A digest is stored as its place in this list.
const STORED_DIGESTS: [Digest; 6] =
    [Digest::Md5, Digest::Sha1, Digest::Sha224, Digest::Sha256, Digest::Sha384, Digest::Sha512];
const FINGERPRINT_BYTES: usize = 16;
const SHOWN_CHARS_MAX: usize = 120;

/// A digest with its algorithm. Displays as in a `Received-Content-MIC` field.
#[derive(Debug, Clone)]
pub struct Mic {
    digest: Digest,
    value: Vec<u8>,
    spelling: String,
}

impl Mic {
    pub(crate) fn new(digest: Digest, value: Vec<u8>, spelling: &str) -> Self {
        Self { digest, value, spelling: spelling.to_owned() }
    }

    /// Reads `base64, algorithm`, with any spacing and any spelling of the algorithm. Where no known
    /// algorithm is named, the length of the digest tells it.
    pub fn parse(field: &str) -> Option<Self> {
        let field = without_comments(field).replace('"', "");
        let after_space = field.trim().rsplit_once([' ', '\t']);
        let after_space = after_space.filter(|(_, last)| last.parse::<Digest>().is_ok());
        let (value, spelling) =
            field.split_once([',', ';']).or(after_space).unwrap_or((&field, ""));
        let value = value.replace(|c: char| c.is_whitespace() || c == '=', "");
        let value = STANDARD_NO_PAD.decode(value).ok()?;
        if let Ok(digest) = spelling.parse() {
            return Some(Self::new(digest, value, spelling.trim()));
        }
        let digest = Digest::ALL.into_iter().find(|digest| digest.output_bytes() == value.len())?;
        Some(Self::new(digest, value, digest.micalg()))
    }

    /// The algorithm.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The digest's bytes.
    pub fn value(&self) -> &[u8] {
        &self.value
    }
}

/// The spelling of the algorithm does not count.
impl PartialEq for Mic {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest && self.value == other.value
    }
}

impl Eq for Mic {}

impl fmt::Display for Mic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", STANDARD.encode(&self.value), self.spelling)
    }
}

/// How the bytes that a peer hashed differ from the right ones. The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Deviation {
    OnlyDigest = 0,
    LineEnds = 1,
    HeadersLeftOut = 2,
    BeforeCompression = 3,
    AfterCompression = 4,
}

impl Deviation {
    const ALL: [Self; 5] = [
        Self::OnlyDigest,
        Self::LineEnds,
        Self::HeadersLeftOut,
        Self::BeforeCompression,
        Self::AfterCompression,
    ];

    fn name(self) -> Option<&'static str> {
        match self {
            Self::OnlyDigest => None,
            Self::LineEnds => Some("line ends changed to CRLF"),
            Self::HeadersLeftOut => Some("headers left out"),
            Self::BeforeCompression => Some("taken before compression"),
            Self::AfterCompression => Some("taken after compression"),
        }
    }
}

/// A variant is never shown, so a fingerprint of its value is enough, and half the size.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Variant {
    deviation: Deviation,
    digest: Digest,
    fingerprint: [u8; FINGERPRINT_BYTES],
}

fn fingerprint(value: &[u8]) -> [u8; FINGERPRINT_BYTES] {
    let digest = Digest::Sha256.of(value);
    std::array::from_fn(|index| digest[index])
}

/// How a receipt's MIC compares with what was sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MicCheck {
    Exact,
    /// It covers the same content in the way that is named.
    Variant(String),
    /// There is none, and none was due: the message or the receipt was not to be signed.
    Absent,
    Mismatch {
        expected: String,
        received: String,
    },
}

/// The MIC of a message that was sent, and its known variants. Displays as the exact MIC.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExpectedMic {
    exact: Mic,
    is_required: bool,
    variants: Vec<Variant>,
}

impl ExpectedMic {
    pub(crate) fn new(digest: Digest, value: Vec<u8>, is_required: bool) -> Self {
        Self { exact: Mic::new(digest, value, digest.micalg()), is_required, variants: Vec::new() }
    }

    pub(crate) fn add_variant(&mut self, deviation: Deviation, digest: Digest, value: &[u8]) {
        if value != self.exact.value {
            self.variants.push(Variant { deviation, digest, fingerprint: fingerprint(value) });
        }
    }

    /// The MIC that the RFCs call for.
    pub fn exact(&self) -> &Mic {
        &self.exact
    }

    /// Compares a receipt's `Received-Content-MIC` field.
    pub fn check(&self, received: Option<&str>) -> MicCheck {
        let matched = match received.map(Mic::parse) {
            None => (!self.is_required).then_some(MicCheck::Absent),
            Some(Some(mic)) if mic == self.exact => Some(MicCheck::Exact),
            Some(mic) => mic.and_then(|mic| self.variant_name(&mic)).map(MicCheck::Variant),
        };
        matched.unwrap_or_else(|| MicCheck::Mismatch {
            expected: self.to_string(),
            received: format!("{:.SHOWN_CHARS_MAX$}", received.unwrap_or("none")),
        })
    }

    fn variant_name(&self, mic: &Mic) -> Option<String> {
        let wanted = (mic.digest, fingerprint(&mic.value));
        let variant =
            self.variants.iter().find(|variant| (variant.digest, variant.fingerprint) == wanted)?;
        let (used, asked) = (variant.digest, self.exact.digest);
        let other_digest = (used != asked).then(|| format!("another digest, {used} for {asked}"));
        let names: Vec<_> =
            variant.deviation.name().into_iter().chain(other_digest.as_deref()).collect();
        Some(names.join("; "))
    }

    /// A compact form for storing.
    pub fn to_bytes(&self) -> Vec<u8> {
        let code =
            |digest| STORED_DIGESTS.iter().take_while(|&&known| known != digest).count() as u8;
        let Mic { digest, value, .. } = &self.exact;
        let mut bytes =
            vec![STORED_VERSION, self.is_required.into(), code(*digest), value.len() as u8];
        bytes.extend_from_slice(value);
        for variant in &self.variants {
            bytes.extend([variant.deviation as u8, code(variant.digest)]);
            bytes.extend(variant.fingerprint);
        }
        bytes
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let digest = |code: u8| STORED_DIGESTS.get(usize::from(code)).copied();
        let &[STORED_VERSION, is_required, code, length, ref rest @ ..] = bytes else {
            return None;
        };
        let (value, rest) = rest.split_at_checked(length.into())?;
        let (variants, []) = rest.as_chunks::<{ 2 + FINGERPRINT_BYTES }>() else { return None };
        let mut expected = Self::new(digest(code)?, value.to_vec(), is_required != 0);
        for &[deviation, code, fingerprint @ ..] in variants {
            let deviation = *Deviation::ALL.get(usize::from(deviation))?;
            expected.variants.push(Variant { deviation, digest: digest(code)?, fingerprint });
        }
        Some(expected)
    }
}

impl fmt::Display for ExpectedMic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.exact.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_read_with_or_without_its_algorithm() {
        for digest in Digest::ALL {
            let expected = Mic::new(digest, digest.of(b"abc"), "");
            let value = STANDARD.encode(expected.value());
            for form in
                ["V", "V,", "V, null", "V,D", "V; D", "V D", "\"V\", \"D\"", "V (a, b), D (c)"]
            {
                let field = form.replace('D', digest.micalg()).replace('V', &value);
                assert_eq!(Mic::parse(&field).as_ref(), Some(&expected), "{field}");
            }
        }
        for field in ["", "null", "AAAA", ", (sha1)"] {
            assert_eq!(Mic::parse(field), None, "{field}");
        }
    }

    #[test]
    fn the_stored_form_is_frozen() {
        let mut expected = ExpectedMic::new(Digest::Sha256, vec![7, 8], true);
        expected.add_variant(Deviation::HeadersLeftOut, Digest::Sha1, b"abc");
        let stored = b"\x01\x01\x03\x02\x07\x08\x02\x01\
                       \xba\x78\x16\xbf\x8f\x01\xcf\xea\x41\x41\x40\xde\x5d\xae\x22\x23";
        assert_eq!(expected.to_bytes(), stored);
        assert_eq!(ExpectedMic::from_bytes(stored), Some(expected));
        assert_eq!(ExpectedMic::from_bytes(&stored[..stored.len() - 1]), None);
        assert_eq!(ExpectedMic::from_bytes(b""), None);
    }
}
