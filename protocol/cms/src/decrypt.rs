//! Opens EnvelopedData and AuthEnvelopedData.

use std::ops::RangeInclusive;

use openssl::cipher::CipherRef;
use openssl::cipher_ctx::CipherCtx;

use crate::ber::{Elements, OID, SEQUENCE, SET, context};
use crate::key_transport::Recipient;
use crate::provider::{CONTENT_CIPHERS, ContentCipher};
use crate::{Certificate, Cipher, Error, Frame, Identity, KeyTransport, Kind, oid};

/// RFC 5084 §3.2; the first is the default.
const TAG_BYTES: RangeInclusive<usize> = 12..=16;
const NONCE_BYTES: RangeInclusive<usize> = 1..=64;

/// Decrypts content as it comes. Nothing it gives can be trusted until `finish` has succeeded.
pub struct Decryptor {
    parameters: Parameters,
    recipient: Certificate,
    key_transport: KeyTransport,
    key: Vec<u8>,
    key_is_real: bool,
    context: CipherCtx,
    /// How many bytes at the end of the content are a GCM tag.
    trailing_tag_bytes: usize,
    held: Vec<u8>,
    plaintext: Vec<u8>,
    decrypted_bytes: u64,
}

struct Parameters {
    known: &'static ContentCipher,
    iv: Vec<u8>,
    tag_bytes: usize,
}

impl Decryptor {
    /// Recovers the content key with whichever of `identities` is among the recipients.
    ///
    /// A key that does not decrypt is reported only by `finish`, like any damage to the content.
    pub fn new(frame: &Frame, identities: &[Identity]) -> Result<Self, Error> {
        let recipient = Recipient::find(&frame.before, identities)?;
        let parameters = Parameters::read(&frame.beside)?;
        let has_mac = frame.kind()? == Kind::AuthEnveloped;
        if has_mac && !parameters.known.cipher.is_gcm() {
            return Err(Error::Malformed(
                "AuthEnvelopedData has a cipher that does not authenticate",
            ));
        }
        let cipher = parameters.known.openssl()?;
        let (key, key_is_real) = recipient.content_key(cipher.key_length())?;
        let mut context = CipherCtx::new()?;
        context.decrypt_init(Some(cipher), None, None)?;
        if parameters.known.cipher.is_gcm() {
            context.set_iv_length(parameters.iv.len())?;
        }
        context.decrypt_init(None, Some(&key), Some(&parameters.iv))?;
        Ok(Self {
            trailing_tag_bytes: if has_mac { 0 } else { parameters.tag_bytes },
            recipient: recipient.identity.certificate().clone(),
            key_transport: recipient.key_transport(),
            parameters,
            key,
            key_is_real,
            context,
            held: Vec::new(),
            plaintext: Vec::new(),
            decrypted_bytes: 0,
        })
    }

    /// Our certificate that the content is encrypted for.
    pub fn recipient(&self) -> &Certificate {
        &self.recipient
    }

    /// The content's cipher.
    pub fn cipher(&self) -> Cipher {
        self.parameters.known.cipher
    }

    /// How the content key came.
    pub fn key_transport(&self) -> KeyTransport {
        self.key_transport
    }

    /// Takes up to 1 GiB of ciphertext, and gives the plaintext that it completes.
    pub fn push(&mut self, ciphertext: &[u8]) -> Result<&[u8], Error> {
        self.plaintext.clear();
        let ready = (self.held.len() + ciphertext.len()).saturating_sub(self.trailing_tag_bytes);
        let from_held = ready.min(self.held.len());
        let (from_input, rest) = ciphertext.split_at(ready - from_held);
        for piece in [&self.held[..from_held], from_input] {
            if !piece.is_empty() {
                self.context.cipher_update_vec(piece, &mut self.plaintext)?;
            }
        }
        self.held.drain(..from_held);
        self.held.extend_from_slice(rest);
        self.decrypted_bytes += ready as u64;
        Ok(&self.plaintext)
    }

    /// Checks the padding or the tag, and gives the last of the plaintext.
    pub fn finish(mut self, frame: &Frame) -> Result<Vec<u8>, Error> {
        if self.cipher().is_gcm() {
            let tag = match frame.kind()? {
                Kind::AuthEnveloped => self.tag_from_mac(&frame.after)?,
                _ => self.checked_tag(self.held.clone())?,
            };
            self.context.set_tag(&tag)?;
        }
        self.plaintext.clear();
        let is_intact = self.context.cipher_final_vec(&mut self.plaintext).is_ok();
        if is_intact && self.key_is_real { Ok(self.plaintext) } else { Err(Error::Undecryptable) }
    }

    fn checked_tag(&self, tag: Vec<u8>) -> Result<Vec<u8>, Error> {
        let fits = (self.parameters.tag_bytes..=*TAG_BYTES.end()).contains(&tag.len());
        if fits { Ok(tag) } else { Err(Error::Malformed("the GCM tag has the wrong length")) }
    }

    /// The tag that the content would have without associated data.
    ///
    /// GCM wants the associated data first, but CMS puts it after the content. What it adds to the
    /// tag depends only on the key and the content's length, so it is measured on zeros and taken
    /// off. Only messages with authenticated attributes, which are rare, pay for that.
    fn tag_from_mac(&self, after: &[u8]) -> Result<Vec<u8>, Error> {
        let mut fields = Elements(after);
        let attributes = fields.optional(context(1))?;
        let mut tag = self.checked_tag(fields.octets()?)?;
        if let Some(attributes) = attributes {
            let associated = [&[SET], &attributes.raw[1..]].concat();
            let cipher = self.parameters.known.openssl()?;
            let with = self.tag_of_zeros(cipher, &associated)?;
            let without = self.tag_of_zeros(cipher, &[])?;
            tag.iter_mut().zip(with.iter().zip(without)).for_each(|(byte, (a, b))| *byte ^= a ^ b);
        }
        Ok(tag)
    }

    fn tag_of_zeros(&self, cipher: &CipherRef, associated: &[u8]) -> Result<[u8; 16], Error> {
        const PIECE_BYTES: usize = 16 * 1024;
        let mut context = CipherCtx::new()?;
        context.encrypt_init(Some(cipher), None, None)?;
        context.set_iv_length(self.parameters.iv.len())?;
        context.encrypt_init(None, Some(&self.key), Some(&self.parameters.iv))?;
        context.cipher_update(associated, None)?;
        let (zeros, mut discarded) = (vec![0; PIECE_BYTES], vec![0; PIECE_BYTES]);
        for done in (0..self.decrypted_bytes).step_by(PIECE_BYTES) {
            let length = (self.decrypted_bytes - done).min(PIECE_BYTES as u64) as usize;
            context.cipher_update(&zeros[..length], Some(&mut discarded))?;
        }
        context.cipher_final(&mut discarded)?;
        let mut tag = [0; 16];
        context.tag(&mut tag)?;
        Ok(tag)
    }
}

impl Parameters {
    fn read(beside: &[u8]) -> Result<Self, Error> {
        let mut fields = Elements(beside);
        fields.expect(OID)?;
        let (algorithm, mut fields) = fields.algorithm()?;
        let mut rc2_version = None;
        if algorithm == oid::RC2_CBC {
            fields = fields.enter(SEQUENCE)?;
            rc2_version = Some(fields.small_integer()?.into());
        }
        let is_named =
            |known: &&ContentCipher| known.oid == algorithm && known.rc2_version == rc2_version;
        let known = CONTENT_CIPHERS.iter().find(is_named);
        let known = known.ok_or_else(|| oid::unsupported("cipher", algorithm))?;
        if known.cipher.is_gcm() {
            return Self::read_gcm(known, fields.enter(SEQUENCE)?);
        }
        let iv = fields.octets()?;
        if iv.len() != known.openssl()?.iv_length() {
            return Err(Error::Malformed("the IV has the wrong length"));
        }
        Ok(Self { known, iv, tag_bytes: 0 })
    }

    fn read_gcm(known: &'static ContentCipher, mut fields: Elements<'_>) -> Result<Self, Error> {
        let iv = fields.octets()?;
        let tag_bytes =
            if fields.is_empty() { *TAG_BYTES.start() } else { fields.small_integer()?.into() };
        if !NONCE_BYTES.contains(&iv.len()) || !TAG_BYTES.contains(&tag_bytes) {
            return Err(Error::Malformed("the GCM nonce or tag has the wrong length"));
        }
        Ok(Self { known, iv, tag_bytes })
    }
}

#[cfg(test)]
mod tests {
    use openssl::symm;

    use super::*;
    use crate::ber::{IMPLICIT_0, OCTET_STRING};
    use crate::{Event, KeyKind, Reader, der, key_transport};

    fn open(mut structure: &[u8], identity: &Identity) -> Result<Vec<u8>, Error> {
        let mut reader = Reader::default();
        assert_eq!(reader.next(&mut structure)?, Some(Event::ContentStart));
        let mut decryptor = Decryptor::new(reader.frame(), std::slice::from_ref(identity))?;
        let mut plaintext = Vec::new();
        while let Some(Event::Content(ciphertext)) = reader.next(&mut structure)? {
            for piece in ciphertext.chunks(7) {
                plaintext.extend_from_slice(decryptor.push(piece)?);
            }
        }
        plaintext.extend(decryptor.finish(&reader.finish()?)?);
        Ok(plaintext)
    }

    #[test]
    fn gcm_authenticates_attributes_that_follow_the_content_and_reads_a_trailing_tag() {
        let identity =
            Identity::self_signed("B", jiff::Timestamp::UNIX_EPOCH, 1, KeyKind::Rsa2048).unwrap();
        let (key, nonce, content) = ([7; 16], [9; 12], b"ISA*00~".repeat(5000));
        let seal = |associated: &[u8]| {
            let (cipher, mut tag) = (symm::Cipher::aes_128_gcm(), [0; 12]);
            let sealed =
                symm::encrypt_aead(cipher, &key, Some(&nonce), associated, &content, &mut tag);
            (sealed.unwrap(), tag)
        };
        let recipients =
            key_transport::recipients(identity.certificate(), KeyTransport::Pkcs1, &key).unwrap();
        let frame = |kind, ciphertext: &[&[u8]], after: &[u8]| {
            let parameters = der::element(SEQUENCE, &[&der::element(OCTET_STRING, &[&nonce])]);
            let algorithm = der::algorithm(oid::AES128_GCM, &parameters);
            let ciphertext = der::element(IMPLICIT_0, ciphertext);
            let inner = der::element(SEQUENCE, &[&der::object(oid::DATA), &algorithm, &ciphertext]);
            der::content_info(kind, &[&der::small_integer(0), &recipients, &inner, after])
        };

        let (ciphertext, tag) = seal(b"\x31\x02\x30\x00");
        let with = |attributes: &[u8]| {
            let after = [attributes, &der::element(OCTET_STRING, &[&tag])].concat();
            open(&frame(oid::AUTH_ENVELOPED_DATA, &[&ciphertext], &after), &identity)
        };
        assert_eq!(with(b"\xa1\x02\x30\x00").unwrap(), content);
        assert!(matches!(with(b"\xa1\x02\x31\x00"), Err(Error::Undecryptable)));
        assert!(matches!(with(b""), Err(Error::Undecryptable)));

        let (ciphertext, tag) = seal(b"");
        let trailing = |tag| open(&frame(oid::ENVELOPED_DATA, &[&ciphertext, tag], b""), &identity);
        assert_eq!(trailing(&tag).unwrap(), content);
        assert!(matches!(trailing(&[0; 12]), Err(Error::Undecryptable)));
    }
}
