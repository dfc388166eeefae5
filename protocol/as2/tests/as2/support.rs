//! Two parties, and messages between them that OpenSSL's own CMS code signs and encrypts.

use std::sync::LazyLock;

use consign_as2::*;
use consign_cms::{Deflater, Identity, KeyKind};
use jiff::Timestamp;
use openssl::cms::{CMSOptions, CmsContentInfo};
use openssl::stack::Stack;
use openssl::symm;

pub const ORDER: &[u8] = b"ISA*00*~\nGS*PO*~\r\nST*850*\xff\0~\r";
pub const ID: &str = "<1@sender.example>";
pub const ENVELOPED: &str = "application/pkcs7-mime; smime-type=enveloped-data";
pub const SIGNED: &str =
    "multipart/signed; protocol=\"application/pkcs7-signature\"; micalg=sha-256; boundary=B";

pub static SENDER: LazyLock<Identity> = LazyLock::new(|| identity("Sender", KeyKind::Rsa2048));
pub static RECEIVER: LazyLock<Identity> = LazyLock::new(|| identity("Receiver", KeyKind::Rsa2048));
pub static STRANGER: LazyLock<Identity> = LazyLock::new(|| identity("Stranger", KeyKind::Rsa2048));
pub static EC_SENDER: LazyLock<Identity> = LazyLock::new(|| identity("EC Sender", KeyKind::Ec));

pub type Outcome = Result<(Unpacked, Vec<Part>), Failure>;

pub fn now() -> Timestamp {
    "2026-03-01T12:00:00Z".parse().unwrap()
}

fn identity(name: &str, kind: KeyKind) -> Identity {
    Identity::self_signed(name, now(), 365, kind).unwrap()
}

/// The receiver's, with nothing required.
pub fn policy() -> Policy {
    Policy {
        identities: vec![RECEIVER.clone()],
        certificates: vec![EC_SENDER.certificate().clone(), SENDER.certificate().clone()],
        ..Policy::new(now())
    }
}

pub fn strict_policy() -> Policy {
    Policy { require_signature: true, require_encryption: true, ..policy() }
}

/// The sender's, for receipts.
pub fn receipt_policy() -> Policy {
    Policy { certificates: vec![RECEIVER.certificate().clone()], ..Policy::new(now()) }
}

/// Asks for a signed receipt.
pub fn outbound(sign: bool, encrypt: bool, compress: Compression) -> Outbound {
    Outbound {
        sign: sign.then(|| Signing::new(SENDER.clone())),
        encrypt: encrypt.then(|| Encryption::new(RECEIVER.certificate().clone())),
        compress,
        receipt: Some(ReceiptWanted { signed: true, url: None }),
        ..Outbound::new("A", "B", ID, now())
    }
}

/// Every mix of layers, in binary and in base64.
pub fn every_mix() -> Vec<Outbound> {
    let mut mixes = Vec::new();
    for compress in [Compression::None, Compression::BeforeSigning, Compression::AfterSigning] {
        for bits in 0..8 {
            mixes.push(Outbound {
                base64: bits & 4 != 0,
                ..outbound(bits & 1 != 0, bits & 2 != 0, compress)
            });
        }
    }
    mixes
}

pub fn order(content: &[u8]) -> Vec<Part> {
    vec![Part::new("application/edi-x12", "order.edi", content)]
}

pub fn random_bytes(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

/// The headers pass through their bytes, as on the wire.
pub fn request_of(packed: &Packed) -> Request {
    Request::new(Headers::parse(&packed.headers.to_bytes())).unwrap()
}

pub fn receive(packed: &Packed, policy: Policy) -> Outcome {
    unpack(&request_of(packed), &packed.body, policy)
}

pub fn receive_in_pieces<'a>(
    packed: &Packed,
    pieces: impl IntoIterator<Item = &'a [u8]>,
    policy: Policy,
) -> Outcome {
    let (mut unpacker, mut parts) = (Unpacker::new(&request_of(packed), policy), Vec::new());
    for mut piece in pieces {
        while !piece.is_empty() {
            piece = &piece[unpacker.push(piece, &mut parts)..];
        }
    }
    unpacker.finish(&mut parts).map(|unpacked| (unpacked, parts))
}

/// The one document of a message that must be accepted.
pub fn document(packed: &Packed) -> Part {
    let [part] = receive(packed, policy()).unwrap().1.try_into().unwrap();
    part
}

#[track_caller]
pub fn assert_refused(outcome: Outcome, reason: Reason, cause: &str) -> Failure {
    let failure = outcome.map(|(unpacked, _)| unpacked).unwrap_err();
    assert!(failure.cause.contains(cause), "{failure}");
    assert_eq!(failure.answer.disposition, reason.into(), "{failure}");
    assert_eq!(failure.answer.mic, None);
    failure
}

/// A request from A to B. Further header lines may follow the type in `content_type`.
pub fn message(content_type: &str, body: impl Into<Vec<u8>>) -> Packed {
    let block = format!("AS2-From: A\nAS2-To: B\nMessage-ID: {ID}\nContent-Type: {content_type}");
    Packed { headers: Headers::parse(block.as_bytes()), body: body.into() }
}

pub fn entity(content_type: &str, body: &[u8]) -> Vec<u8> {
    [format!("Content-Type: {content_type}\r\n\r\n").as_bytes(), body].concat()
}

/// A message as an entity, to be wrapped further or read by OpenSSL.
pub fn entity_of(packed: &Packed) -> Vec<u8> {
    entity(packed.headers.get("Content-Type").unwrap(), &packed.body)
}

pub fn cms_signature(content: &[u8], signer: &Identity, options: CMSOptions) -> Vec<u8> {
    let (certificate, key) = (signer.certificate().x509(), signer.private_key());
    let signed = CmsContentInfo::sign(
        Some(certificate),
        Some(key),
        None,
        Some(content),
        options | CMSOptions::BINARY,
    );
    signed.unwrap().to_der().unwrap()
}

pub fn detached_signature(content: &[u8]) -> Vec<u8> {
    cms_signature(content, &SENDER, CMSOptions::DETACHED)
}

/// The body for [`SIGNED`], with a binary signature, and `eol` in the framing.
pub fn multipart_signed(entity: &[u8], signature: &[u8], eol: &str) -> Vec<u8> {
    let middle = format!("{eol}--B{eol}Content-Type: application/pkcs7-signature{eol}{eol}");
    let (opening, closing) = (format!("--B{eol}"), format!("{eol}--B--{eol}"));
    [opening.as_bytes(), entity, middle.as_bytes(), signature, closing.as_bytes()].concat()
}

pub fn signed(entity: &[u8]) -> Packed {
    message(SIGNED, multipart_signed(entity, &detached_signature(entity), "\r\n"))
}

pub fn encrypted_with(cipher: symm::Cipher, content: &[u8]) -> Packed {
    let mut recipients = Stack::new().unwrap();
    for identity in [&STRANGER, &RECEIVER] {
        recipients.push(identity.certificate().x509().to_owned()).unwrap();
    }
    let enveloped =
        CmsContentInfo::encrypt(&recipients, content, cipher, CMSOptions::BINARY).unwrap();
    message(ENVELOPED, enveloped.to_der().unwrap())
}

/// For the stranger and the receiver.
pub fn encrypted(content: &[u8]) -> Packed {
    encrypted_with(symm::Cipher::aes_128_cbc(), content)
}

pub fn compressed(content: &[u8]) -> Packed {
    let (mut deflater, mut body) = (Deflater::default(), Vec::new());
    deflater.push(content, &mut body).unwrap();
    deflater.finish(&mut body).unwrap();
    message("application/pkcs7-mime; smime-type=compressed-data", body)
}

pub fn position(bytes: &[u8], needle: &[u8]) -> usize {
    memchr::memmem::find(bytes, needle).unwrap()
}

pub fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = position(bytes, old);
    [&bytes[..at], new, &bytes[at + old.len()..]].concat()
}

/// The first part of a `multipart/signed` that we wrote.
pub fn signed_part(packed: &Packed) -> &[u8] {
    let delimiter = format!("\r\n--{}", packed.headers.content_type().get("boundary").unwrap());
    &packed.body[delimiter.len()..position(&packed.body, delimiter.as_bytes())]
}

/// A MIC field, computed by OpenSSL. `name` is spelled as OpenSSL knows it.
pub fn mic_field(bytes: &[u8], name: &str) -> String {
    let digest = openssl::hash::hash(openssl::hash::MessageDigest::from_name(name).unwrap(), bytes);
    format!("{}, {name}", openssl::base64::encode_block(&digest.unwrap()))
}
