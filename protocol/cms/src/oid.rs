//! Object identifiers, as the content bytes of their encoding.

use openssl::asn1::Asn1Object;
use openssl::nid::Nid;

use crate::{Digest, Error};

pub(crate) const DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x01";
pub(crate) const SIGNED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02";
pub(crate) const ENVELOPED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x03";
pub(crate) const COMPRESSED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x01\x09";
pub(crate) const AUTH_ENVELOPED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x01\x17";
pub(crate) const ZLIB: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x03\x08";

pub(crate) const CONTENT_TYPE: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x03";
pub(crate) const MESSAGE_DIGEST: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x04";
pub(crate) const SIGNING_TIME: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x05";

pub(crate) const RSA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01";
pub(crate) const RSA_OAEP: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x07";
pub(crate) const MGF1: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x08";
pub(crate) const RSA_PSS: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0a";
pub(crate) const OIW_SHA1_WITH_RSA: &[u8] = b"\x2b\x0e\x03\x02\x1d";
pub(crate) const EC_PUBLIC_KEY: &[u8] = b"\x2a\x86\x48\xce\x3d\x02\x01";

pub(crate) const RC2_CBC: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x03\x02";
pub(crate) const TRIPLE_DES_CBC: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x03\x07";
pub(crate) const AES128_CBC: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x01\x02";
pub(crate) const AES128_GCM: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x01\x06";
pub(crate) const AES192_CBC: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x01\x16";
pub(crate) const AES192_GCM: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x01\x1a";
pub(crate) const AES256_CBC: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x01\x2a";
pub(crate) const AES256_GCM: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x01\x2e";

pub(crate) fn of_digest(digest: Digest) -> &'static [u8] {
    match digest {
        Digest::Md5 => b"\x2a\x86\x48\x86\xf7\x0d\x02\x05",
        Digest::Sha1 => b"\x2b\x0e\x03\x02\x1a",
        Digest::Sha224 => b"\x60\x86\x48\x01\x65\x03\x04\x02\x04",
        Digest::Sha256 => b"\x60\x86\x48\x01\x65\x03\x04\x02\x01",
        Digest::Sha384 => b"\x60\x86\x48\x01\x65\x03\x04\x02\x02",
        Digest::Sha512 => b"\x60\x86\x48\x01\x65\x03\x04\x02\x03",
    }
}

pub(crate) fn rsa_with(digest: Digest) -> &'static [u8] {
    match digest {
        Digest::Md5 => b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x04",
        Digest::Sha1 => b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x05",
        Digest::Sha224 => b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0e",
        Digest::Sha256 => b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0b",
        Digest::Sha384 => b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0c",
        Digest::Sha512 => b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0d",
    }
}

pub(crate) fn ecdsa_with(digest: Digest) -> Option<&'static [u8]> {
    match digest {
        Digest::Md5 => None,
        Digest::Sha1 => Some(b"\x2a\x86\x48\xce\x3d\x04\x01"),
        Digest::Sha224 => Some(b"\x2a\x86\x48\xce\x3d\x04\x03\x01"),
        Digest::Sha256 => Some(b"\x2a\x86\x48\xce\x3d\x04\x03\x02"),
        Digest::Sha384 => Some(b"\x2a\x86\x48\xce\x3d\x04\x03\x03"),
        Digest::Sha512 => Some(b"\x2a\x86\x48\xce\x3d\x04\x03\x04"),
    }
}

/// Some peers put the signature's identifier where the digest's belongs.
pub(crate) fn to_digest(oid: &[u8]) -> Result<Digest, Error> {
    let is_named = |&digest: &Digest| of_digest(digest) == oid || rsa_with(digest) == oid;
    Digest::ALL.into_iter().find(is_named).ok_or_else(|| unsupported("digest", oid))
}

/// Names the algorithm as OpenSSL knows it, or else by its numbers.
pub(crate) fn unsupported(what: &'static str, oid: &[u8]) -> Error {
    let dotted = dotted(oid);
    let nid = Asn1Object::from_str(&dotted).map(|object| object.nid()).ok();
    let name = nid.filter(|&nid| nid != Nid::UNDEF).and_then(|nid| nid.long_name().ok());
    Error::Unsupported { what, name: name.map_or(dotted, str::to_owned) }
}

fn dotted(oid: &[u8]) -> String {
    const ARCS_SHOWN_MAX: usize = 16;
    let arcs = oid.split_inclusive(|byte| byte & 0x80 == 0).take(ARCS_SHOWN_MAX);
    let arcs =
        arcs.map(|arc| arc.iter().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)));
    let arcs = arcs.enumerate().map(|(index, arc)| match (index, (arc / 40).min(2)) {
        (0, root) => format!("{root}.{}", arc - root * 40),
        _ => arc.to_string(),
    });
    arcs.collect::<Vec<_>>().join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn openssl_knows_our_identifiers_by_the_same_names() {
        let name = |oid| Asn1Object::from_str(&dotted(oid)).unwrap().nid().long_name().unwrap();
        for digest in Digest::ALL {
            assert_eq!(name(of_digest(digest)), digest.name());
            assert_eq!(name(rsa_with(digest)), format!("{digest}WithRSAEncryption"));
            if let Some(oid) = ecdsa_with(digest) {
                assert_eq!(name(oid).to_lowercase(), format!("ecdsa-with-{digest}"));
            }
        }
        assert_eq!(name(COMPRESSED_DATA), "id-smime-ct-compressedData");
        assert_eq!(name(ZLIB), "zlib compression");
    }

    #[test]
    fn an_unsupported_algorithm_is_named() {
        let text = |oid| unsupported("cipher", oid).to_string();
        assert_eq!(text(b"\x2b\x0e\x03\x02\x07"), "the cipher des-cbc is not supported");
        assert_eq!(text(b"\x88\x37\x01"), "the cipher 2.999.1 is not supported");
    }
}
