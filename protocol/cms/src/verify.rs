//! Reads a SignedData and checks its signatures against certificates that the caller trusts.

use openssl::pkey::Id;
use openssl::pkey_ctx::PkeyCtx;
use openssl::rsa::Padding;
use openssl::sign::RsaPssSaltlen;

use crate::ber::{Element, Elements, INTEGER, OID, SEQUENCE, SET, context};
use crate::certificate_id::CertificateId;
use crate::limits::SIGNERS_MAX;
use crate::{Certificate, Digest, Error, Frame, Kind, der, oid};

const PSS_SALT_BYTES_DEFAULT: u16 = 20;

/// A SignedData without its content.
#[derive(Debug, Clone)]
pub struct SignedData {
    frame: Frame,
    signers: Vec<Signer>,
}

/// One SignerInfo.
#[derive(Debug, Clone)]
pub struct Signer {
    id: CertificateId,
    digest: Digest,
    attributes: Option<Attributes>,
    scheme: Scheme,
    signature: Vec<u8>,
}

#[derive(Debug, Clone)]
struct Attributes {
    /// As they came, but tagged as a SET: the bytes that are usually signed.
    signed_bytes: Vec<u8>,
    /// Only if they did not come as DER has them.
    der_form: Option<Box<DerForm>>,
    content_digest: Vec<u8>,
}

/// RFC 5652 §5.4 signs the attributes in DER, which sorts them. Some libraries do that, and then
/// write them in another order.
#[derive(Debug, Clone)]
struct DerForm {
    signed_bytes: Vec<u8>,
    /// The whole SignerInfo, with the attributes in this form.
    signer_info: Vec<u8>,
}

#[derive(Debug, Clone, Copy)]
enum Scheme {
    Pkcs1,
    Pss { digest: Digest, mask: Digest, salt_bytes: Option<u16> },
    Ecdsa,
}

/// Why a signature does not hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mismatch {
    /// Other content was signed. Without signed attributes this also covers a wrong key.
    Content,
    /// The certificate's key did not make the signature.
    Key,
}

impl Frame {
    /// The digests that a SignedData announces ahead of its content, as far as they are supported.
    pub fn announced_digests(&self) -> Result<Vec<Digest>, Error> {
        let mut fields = Elements(&self.before);
        fields.expect(INTEGER)?;
        let (mut algorithms, mut digests) = (fields.enter(SET)?, Vec::new());
        while !algorithms.is_empty() {
            let algorithm = algorithms.algorithm()?.0;
            digests.extend(
                Digest::ALL.into_iter().find(|&digest| oid::of_digest(digest) == algorithm),
            );
        }
        Ok(digests)
    }
}

impl SignedData {
    /// Reads the signers, of which there must be at least one.
    pub fn new(frame: Frame) -> Result<Self, Error> {
        if frame.kind()? != Kind::Signed {
            return Err(Error::Malformed("the signature is not a SignedData"));
        }
        let content_type = Elements(&frame.beside).expect(OID)?.content;
        let mut fields = Elements(&frame.after);
        let (_certificates, _crls) = (fields.optional(context(0))?, fields.optional(context(1))?);
        let (mut entries, mut signers) = (fields.enter(SET)?, Vec::new());
        while !entries.is_empty() {
            if signers.len() == SIGNERS_MAX {
                return Err(Error::TooManySigners);
            }
            signers.push(Signer::read(entries.enter(SEQUENCE)?, content_type)?);
        }
        if signers.is_empty() {
            return Err(Error::Malformed("the signature has no signer"));
        }
        Ok(Self { frame, signers })
    }

    /// Who claims to have signed.
    pub fn signers(&self) -> &[Signer] {
        &self.signers
    }

    /// Names a signer for a diagnosis, by the certificate it carries if it does. That proves nothing.
    pub fn describe(&self, signer: &Signer) -> String {
        /// Parsing a certificate is slow, and a real chain is short.
        const CARRIED_SEARCHED_MAX: usize = 8;
        let mut carried = Elements(&self.frame.after).enter(context(0)).unwrap_or(Elements(&[]));
        std::iter::from_fn(|| carried.any().ok())
            .take(CARRIED_SEARCHED_MAX)
            .filter_map(|element| Certificate::from_der(element.raw).ok())
            .find(|certificate| signer.names(certificate))
            .map_or_else(
                || signer.id.to_string(),
                |certificate| format!("certificate {certificate}"),
            )
    }

    /// A copy whose attributes stand as `certificate` signed them, which is what OpenSSL verifies.
    #[must_use]
    pub fn as_signed_by(&self, signer: &Signer, certificate: &Certificate) -> Self {
        let mut copy = self.clone();
        if let Some(form) = signer.der_form_signed_by(certificate) {
            let carried = Elements(&self.frame.after).optional(context(0)).ok().flatten();
            let carried = carried.map_or(&[][..], |element| element.raw);
            copy.frame.after = [carried, &der::element(SET, &[&form.signer_info])].concat();
            copy.signers = vec![signer.clone()];
        }
        copy
    }

    /// The structure as a detached signature, such as `openssl cms -verify -content` reads.
    pub fn to_detached(&self) -> Vec<u8> {
        let Frame { before, beside, after, .. } = &self.frame;
        der::content_info(oid::SIGNED_DATA, &[before, &der::element(SEQUENCE, &[beside]), after])
    }
}

impl Signer {
    fn read(mut fields: Elements<'_>, content_type: &[u8]) -> Result<Self, Error> {
        let whole = fields.0;
        fields.expect(INTEGER)?;
        let id = CertificateId::read(&mut fields)?;
        let digest = oid::to_digest(fields.algorithm()?.0)?;
        let before = &whole[..whole.len() - fields.0.len()];
        let attributes = fields.optional(context(0))?;
        let read = |set| Attributes::read(set, content_type, before, fields.0);
        let attributes = attributes.map(read).transpose()?;
        let scheme = Scheme::read(&mut fields, digest)?;
        Ok(Self { id, digest, attributes, scheme, signature: fields.octets()? })
    }

    /// Whether it claims to be `certificate`.
    pub fn names(&self, certificate: &Certificate) -> bool {
        self.id.names(certificate)
    }

    /// The digest of the content.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// `RSA`, `RSA-PSS` or `ECDSA`.
    pub fn scheme_name(&self) -> &'static str {
        match self.scheme {
            Scheme::Pkcs1 => "RSA",
            Scheme::Pss { .. } => "RSA-PSS",
            Scheme::Ecdsa => "ECDSA",
        }
    }

    /// Checks that `certificate`'s key signed content with this digest.
    pub fn verify(&self, certificate: &Certificate, content_digest: &[u8]) -> Result<(), Mismatch> {
        match &self.attributes {
            None if self.holds(certificate, content_digest).unwrap_or(false) => Ok(()),
            Some(attributes) if attributes.content_digest == content_digest => {
                let holds = self.holds_over(certificate, &attributes.signed_bytes)
                    || self.der_form_signed_by(certificate).is_some();
                if holds { Ok(()) } else { Err(Mismatch::Key) }
            }
            _ => Err(Mismatch::Content),
        }
    }

    fn der_form_signed_by(&self, certificate: &Certificate) -> Option<&DerForm> {
        let form = self.attributes.as_ref()?.der_form.as_deref()?;
        self.holds_over(certificate, &form.signed_bytes).then_some(form)
    }

    fn signature_digest(&self) -> Digest {
        match self.scheme {
            Scheme::Pss { digest, .. } => digest,
            _ => self.digest,
        }
    }

    fn holds_over(&self, certificate: &Certificate, bytes: &[u8]) -> bool {
        self.holds(certificate, &self.signature_digest().of(bytes)).unwrap_or(false)
    }

    fn holds(&self, certificate: &Certificate, value: &[u8]) -> Result<bool, Error> {
        let key = certificate.public_key();
        let mut verifier = PkeyCtx::new(key)?;
        verifier.verify_init()?;
        verifier.set_signature_md(self.signature_digest().openssl()?)?;
        match (self.scheme, key.id()) {
            (Scheme::Pkcs1, Id::RSA) | (Scheme::Ecdsa, Id::EC) => {}
            (Scheme::Pss { mask, salt_bytes, .. }, Id::RSA | Id::RSA_PSS) => {
                verifier.set_rsa_padding(Padding::PKCS1_PSS)?;
                verifier.set_rsa_mgf1_md(mask.openssl()?)?;
                // When verifying, OpenSSL reads "maximum" as "find it in the signature".
                let exact = salt_bytes.map(|bytes| RsaPssSaltlen::custom(bytes.into()));
                verifier.set_rsa_pss_saltlen(exact.unwrap_or(RsaPssSaltlen::MAXIMUM_LENGTH))?;
            }
            _ => return Ok(false),
        }
        Ok(verifier.verify(value, &self.signature)?)
    }
}

impl Attributes {
    /// `before` and `after` are the SignerInfo's other fields.
    fn read(
        set: Element<'_>,
        content_type: &[u8],
        before: &[u8],
        after: &[u8],
    ) -> Result<Self, Error> {
        let (mut attributes, mut content_digest, mut type_matches) = (set.children(), None, false);
        let mut sorted = Vec::new();
        while !attributes.is_empty() {
            let attribute = attributes.expect(SEQUENCE)?;
            sorted.push(attribute.raw);
            let mut attribute = attribute.children();
            let (name, mut values) = (attribute.expect(OID)?.content, attribute.enter(SET)?);
            match name {
                // With two, their order would choose the content, and the order may not be signed.
                oid::MESSAGE_DIGEST if content_digest.is_some() => {
                    return Err(Error::Malformed("the signed attributes have two digests"));
                }
                oid::MESSAGE_DIGEST => content_digest = Some(values.octets()?),
                oid::CONTENT_TYPE => type_matches = values.expect(OID)?.content == content_type,
                _ => {}
            }
        }
        let content_digest = content_digest.filter(|_| type_matches);
        sorted.sort_unstable();
        let signed_bytes = [&[SET], &set.raw[1..]].concat();
        let der_bytes = der::element(SET, &sorted);
        let der_form = (der_bytes != signed_bytes).then(|| {
            let attributes = der::element(context(0), &sorted);
            let signer_info = der::element(SEQUENCE, &[before, &attributes, after]);
            Box::new(DerForm { signed_bytes: der_bytes, signer_info })
        });
        Ok(Self {
            signed_bytes,
            der_form,
            content_digest: content_digest.ok_or(Error::Malformed(
                "the signed attributes lack the content's digest or type",
            ))?,
        })
    }
}

impl Scheme {
    fn read(fields: &mut Elements<'_>, digest: Digest) -> Result<Self, Error> {
        let (algorithm, mut parameters) = fields.algorithm()?;
        let is_rsa = |digest| oid::rsa_with(digest) == algorithm;
        let is_ecdsa = |digest| oid::ecdsa_with(digest) == Some(algorithm);
        match algorithm {
            oid::RSA | oid::OIW_SHA1_WITH_RSA => Ok(Self::Pkcs1),
            // RFC 4056 demands the parameters. pyas2lib leaves them out, and its salt varies.
            oid::RSA_PSS if parameters.is_empty() && !digest.is_weak() => {
                Ok(Self::Pss { digest, mask: digest, salt_bytes: None })
            }
            oid::RSA_PSS => Self::read_pss(parameters.parameters()?),
            oid::EC_PUBLIC_KEY => Ok(Self::Ecdsa),
            _ if Digest::ALL.into_iter().any(is_rsa) => Ok(Self::Pkcs1),
            _ if Digest::ALL.into_iter().any(is_ecdsa) => Ok(Self::Ecdsa),
            _ => Err(oid::unsupported("signature algorithm", algorithm)),
        }
    }

    fn read_pss(mut fields: Elements<'_>) -> Result<Self, Error> {
        let (digest, mask) = fields.rsa_digests()?;
        if digest.is_weak() {
            return Err(oid::unsupported("PSS digest", oid::of_digest(digest)));
        }
        let salt_bytes = match fields.optional(context(2))? {
            Some(salt) => salt.children().small_integer()?,
            None => PSS_SALT_BYTES_DEFAULT,
        };
        Ok(Self::Pss { digest, mask, salt_bytes: Some(salt_bytes) })
    }
}
