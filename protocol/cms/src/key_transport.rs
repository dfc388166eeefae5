//! The content key, encrypted for one recipient's RSA key (KeyTransRecipientInfo).

use openssl::pkey_ctx::{PkeyCtx, PkeyCtxRef};
use openssl::rsa::Padding;

use crate::ber::{Elements, INTEGER, OCTET_STRING, SEQUENCE, SET, context};
use crate::certificate_id::CertificateId;
use crate::{Certificate, Digest, Error, Identity, KeyTransport, der, oid};

/// How many recipients of a message that is not for us the error names.
const RECIPIENTS_SHOWN_MAX: usize = 4;

/// The recipient entry that one of our keys can open.
pub(crate) struct Recipient<'a> {
    pub(crate) identity: &'a Identity,
    oaep: Option<Oaep>,
    encrypted_key: Vec<u8>,
}

struct Oaep {
    digest: Digest,
    mask: Digest,
    label: Vec<u8>,
}

impl<'a> Recipient<'a> {
    /// Searches all the recipients in `before`, the fields that precede the content.
    pub(crate) fn find(before: &[u8], identities: &'a [Identity]) -> Result<Self, Error> {
        let mut fields = Elements(before);
        let (_version, _originator) = (fields.expect(INTEGER)?, fields.optional(context(0))?);
        let mut entries = fields.enter(SET)?;
        let mut others = Vec::new();
        while !entries.is_empty() {
            let entry = entries.any()?;
            if entry.tag != SEQUENCE {
                continue;
            }
            let mut entry = entry.children();
            entry.expect(INTEGER)?;
            let id = CertificateId::read(&mut entry)?;
            // A certificate that was renewed for the same key has the same key identifier.
            let named = identities.iter().filter(|identity| id.names(identity.certificate()));
            match named.max_by_key(|identity| identity.certificate().not_after()) {
                Some(identity) => return Self::read(identity, entry),
                None if others.len() < RECIPIENTS_SHOWN_MAX => others.push(id),
                None => {}
            }
        }
        let others: Vec<_> = others.iter().map(CertificateId::to_string).collect();
        Err(Error::UnknownRecipient(match others.is_empty() {
            true => "a key that is not RSA".to_owned(),
            false => others.join(" and "),
        }))
    }

    fn read(identity: &'a Identity, mut fields: Elements<'_>) -> Result<Self, Error> {
        let oaep = match fields.algorithm()? {
            (oid::RSA, _) => None,
            (oid::RSA_OAEP, mut parameters) => Some(Oaep::read(parameters.parameters()?)?),
            (other, _) => return Err(oid::unsupported("key transport", other)),
        };
        Ok(Self { identity, oaep, encrypted_key: fields.octets()? })
    }

    pub(crate) fn key_transport(&self) -> KeyTransport {
        match &self.oaep {
            None => KeyTransport::Pkcs1,
            Some(Oaep { digest: Digest::Sha256, .. }) => KeyTransport::OaepSha256,
            Some(_) => KeyTransport::Oaep,
        }
    }

    /// A content key of `length` bytes, and whether it is the real one.
    ///
    /// When the real one cannot be had, a random one takes its place, so that the sender sees the
    /// same work done either way (RFC 3218 §2.3).
    pub(crate) fn content_key(&self, length: usize) -> Result<(Vec<u8>, bool), Error> {
        let mut random = vec![0; length];
        openssl::rand::rand_bytes(&mut random)?;
        let mut context = PkeyCtx::new(self.identity.private_key())?;
        context.decrypt_init()?;
        if let Some(oaep) = &self.oaep {
            oaep.configure(&mut context)?;
        }
        let mut key = Vec::new();
        let is_real =
            context.decrypt_to_vec(&self.encrypted_key, &mut key).is_ok_and(|got| got == length);
        Ok((if is_real { key } else { random }, is_real))
    }
}

impl Oaep {
    fn read(mut fields: Elements<'_>) -> Result<Self, Error> {
        let (digest, mask) = fields.rsa_digests()?;
        let label = match fields.optional(context(2))? {
            Some(source) => source.children().algorithm()?.1.octets()?,
            None => Vec::new(),
        };
        Ok(Self { digest, mask, label })
    }

    fn configure<T>(&self, context: &mut PkeyCtxRef<T>) -> Result<(), Error> {
        context.set_rsa_padding(Padding::PKCS1_OAEP)?;
        context.set_rsa_oaep_md(self.digest.openssl()?)?;
        context.set_rsa_mgf1_md(self.mask.openssl()?)?;
        if !self.label.is_empty() {
            context.set_rsa_oaep_label(&self.label)?;
        }
        Ok(())
    }
}

/// The SET of recipients that holds `key` for `recipient` alone.
pub(crate) fn recipients(
    recipient: &Certificate,
    key_transport: KeyTransport,
    key: &[u8],
) -> Result<Vec<u8>, Error> {
    if !recipient.can_encrypt() {
        return Err(Error::CannotEncryptFor(recipient.to_string()));
    }
    let mut context = PkeyCtx::new(recipient.public_key())?;
    context.encrypt_init()?;
    let oaep_digest = match key_transport {
        KeyTransport::Pkcs1 => None,
        KeyTransport::Oaep => Some(Digest::Sha1),
        KeyTransport::OaepSha256 => Some(Digest::Sha256),
    };
    let algorithm = match oaep_digest {
        None => der::algorithm(oid::RSA, der::NULL),
        Some(digest) => {
            Oaep { digest, mask: digest, label: Vec::new() }.configure(&mut context)?;
            der::algorithm(oid::RSA_OAEP, &der::element(SEQUENCE, &[&der::rsa_digests(digest)]))
        }
    };
    let mut encrypted_key = Vec::new();
    context.encrypt_to_vec(key, &mut encrypted_key)?;
    let id = &recipient.identifiers().issuer_and_serial;
    let encrypted_key = der::element(OCTET_STRING, &[&encrypted_key]);
    let entry = der::element(SEQUENCE, &[&der::small_integer(0), id, &algorithm, &encrypted_key]);
    Ok(der::element(SET, &[&entry]))
}
