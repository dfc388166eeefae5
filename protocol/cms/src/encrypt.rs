//! Writes EnvelopedData and AuthEnvelopedData.

use openssl::cipher_ctx::CipherCtx;

use crate::ber::{OCTET_STRING, SEQUENCE};
use crate::provider::CONTENT_CIPHERS;
use crate::writer::{Tagging, Writer};
use crate::{Certificate, Cipher, Error, GcmWrapping, KeyTransport, der, key_transport, oid};

const TAG_BYTES: u8 = 16;

/// For whom and how to encrypt.
#[derive(Debug, Clone)]
pub struct Encryption {
    pub recipient: Certificate,
    pub cipher: Cipher,
    pub key_transport: KeyTransport,
    pub gcm_wrapping: GcmWrapping,
}

impl Encryption {
    /// AES-256-CBC with RSA PKCS#1 v1.5, which every peer reads.
    pub fn new(recipient: Certificate) -> Self {
        let (cipher, key_transport, gcm_wrapping) = Default::default();
        Self { recipient, cipher, key_transport, gcm_wrapping }
    }

    /// Whether the result is AuthEnvelopedData.
    pub fn is_auth_enveloped(&self) -> bool {
        self.cipher.is_gcm() && self.gcm_wrapping == GcmWrapping::AuthEnveloped
    }
}

/// Encrypts content as it comes.
pub struct Encryptor {
    context: CipherCtx,
    writer: Writer,
    gcm: Option<GcmWrapping>,
}

impl Encryptor {
    /// Draws a content key and encrypts it for the recipient.
    pub fn new(encryption: &Encryption) -> Result<Self, Error> {
        let wanted = encryption.cipher;
        let known =
            CONTENT_CIPHERS.iter().find(|known| known.cipher == wanted && !wanted.is_weak());
        let known = known.ok_or(Error::InboundOnly(wanted.name()))?;
        let cipher = known.openssl()?;

        let mut context = CipherCtx::new()?;
        context.encrypt_init(Some(cipher), None, None)?;
        let (mut key, mut iv) = (vec![0; cipher.key_length()], vec![0; cipher.iv_length()]);
        // Unlike plain random bytes, this sets the parity bits of a 3DES key.
        context.rand_key(&mut key)?;
        openssl::rand::rand_bytes(&mut iv)?;
        context.encrypt_init(None, Some(&key), Some(&iv))?;

        let mut parameters = der::element(OCTET_STRING, &[&iv]);
        if wanted.is_gcm() {
            parameters = der::element(SEQUENCE, &[&parameters, &der::small_integer(TAG_BYTES)]);
        }
        let recipients =
            key_transport::recipients(&encryption.recipient, encryption.key_transport, &key)?;
        let before = [&der::small_integer(0), &recipients[..]].concat();
        let kind = if encryption.is_auth_enveloped() {
            oid::AUTH_ENVELOPED_DATA
        } else {
            oid::ENVELOPED_DATA
        };
        let writer =
            Writer::new(kind, before, &der::algorithm(known.oid, &parameters), Tagging::Implicit);
        Ok(Self { context, writer, gcm: wanted.is_gcm().then_some(encryption.gcm_wrapping) })
    }

    /// Takes up to 1 GiB of content, and appends to `out` whatever is ready.
    pub fn push(&mut self, content: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        self.context.cipher_update_vec(content, &mut self.writer.content)?;
        self.writer.flush(out);
        Ok(())
    }

    /// Appends the rest of the structure.
    pub fn finish(mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        self.context.cipher_final_vec(&mut self.writer.content)?;
        let mut after = Vec::new();
        if let Some(wrapping) = self.gcm {
            let mut tag = [0; TAG_BYTES as usize];
            self.context.tag(&mut tag)?;
            match wrapping {
                GcmWrapping::AuthEnveloped => after = der::element(OCTET_STRING, &[&tag]),
                GcmWrapping::Enveloped => self.writer.content.extend(tag),
            }
        }
        self.writer.finish(&after, out);
        Ok(())
    }
}
