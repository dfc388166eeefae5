//! Writes a detached SignedData.

use jiff::Timestamp;
use jiff::tz::Offset;
use openssl::pkey::Id;
use openssl::pkey_ctx::PkeyCtx;
use openssl::rsa::Padding;
use openssl::sign::RsaPssSaltlen;

use crate::ber::{GENERALIZED_TIME, OCTET_STRING, SEQUENCE, SET, UTC_TIME, context};
use crate::{Digest, Error, Identity, SignatureScheme, der, oid};

/// Who signs, and how.
#[derive(Debug, Clone)]
pub struct Signing {
    pub identity: Identity,
    pub digest: Digest,
    pub scheme: SignatureScheme,
}

impl Signing {
    /// SHA-256, with RSA PKCS#1 v1.5 or ECDSA as the key has it.
    pub fn new(identity: Identity) -> Self {
        Self { identity, digest: Digest::default(), scheme: SignatureScheme::default() }
    }
}

/// The signature, with the signer's certificate, over content whose digest is `content_digest`.
pub fn sign_detached(
    signing: &Signing,
    content_digest: &[u8],
    now: Timestamp,
) -> Result<Vec<u8>, Error> {
    if signing.digest.is_weak() {
        return Err(Error::InboundOnly(signing.digest.name()));
    }
    let mut attributes = attributes(content_digest, now);
    let (algorithm, signature) = sign(signing, &signing.digest.of(&attributes))?;
    attributes[0] = context(0);

    let certificate = signing.identity.certificate();
    let version = der::small_integer(1);
    let digest = der::algorithm(oid::of_digest(signing.digest), der::NULL);
    let id = &certificate.identifiers().issuer_and_serial;
    let signature = der::element(OCTET_STRING, &[&signature]);
    let signer =
        der::element(SEQUENCE, &[&version, id, &digest, &attributes, &algorithm, &signature]);
    let fields: [&[u8]; 5] = [
        &version,
        &der::element(SET, &[&digest]),
        &der::element(SEQUENCE, &[&der::object(oid::DATA)]),
        &der::element(context(0), &[certificate.der()]),
        &der::element(SET, &[&signer]),
    ];
    Ok(der::content_info(oid::SIGNED_DATA, &fields))
}

/// Only the three attributes that every peer accepts.
fn attributes(content_digest: &[u8], now: Timestamp) -> Vec<u8> {
    let attribute = |oid, value: Vec<u8>| {
        der::element(SEQUENCE, &[&der::object(oid), &der::element(SET, &[&value])])
    };
    let (tag, format) = match Offset::UTC.to_datetime(now).year() {
        1950..=2049 => (UTC_TIME, "%y%m%d%H%M%SZ"),
        _ => (GENERALIZED_TIME, "%Y%m%d%H%M%SZ"),
    };
    let mut attributes = [
        attribute(oid::CONTENT_TYPE, der::object(oid::DATA)),
        attribute(
            oid::SIGNING_TIME,
            der::element(tag, &[now.strftime(format).to_string().as_bytes()]),
        ),
        attribute(oid::MESSAGE_DIGEST, der::element(OCTET_STRING, &[content_digest])),
    ];
    attributes.sort();
    der::element(SET, &attributes.each_ref().map(Vec::as_slice))
}

/// The signature's AlgorithmIdentifier and its value.
fn sign(signing: &Signing, attributes_digest: &[u8]) -> Result<(Vec<u8>, Vec<u8>), Error> {
    let (key, digest) = (signing.identity.private_key(), signing.digest);
    let mut signer = PkeyCtx::new(key)?;
    signer.sign_init()?;
    signer.set_signature_md(digest.openssl()?)?;
    let algorithm = match (key.id(), signing.scheme, oid::ecdsa_with(digest)) {
        (Id::EC, _, Some(ecdsa)) => der::algorithm(ecdsa, &[]),
        (Id::RSA, SignatureScheme::Pkcs1, _) => der::algorithm(oid::RSA, der::NULL),
        (Id::RSA | Id::RSA_PSS, ..) => {
            signer.set_rsa_padding(Padding::PKCS1_PSS)?;
            signer.set_rsa_mgf1_md(digest.openssl()?)?;
            signer.set_rsa_pss_saltlen(RsaPssSaltlen::DIGEST_LENGTH)?;
            let salt = match digest {
                Digest::Sha1 => Vec::new(),
                _ => {
                    der::element(context(2), &[&der::small_integer(attributes_digest.len() as u8)])
                }
            };
            der::algorithm(
                oid::RSA_PSS,
                &der::element(SEQUENCE, &[&der::rsa_digests(digest), &salt]),
            )
        }
        _ => {
            let name = signing.identity.certificate().to_string();
            return Err(Error::Unsupported { what: "key type of certificate", name });
        }
    };
    let mut signature = Vec::new();
    signer.sign_to_vec(attributes_digest, &mut signature)?;
    Ok((algorithm, signature))
}
