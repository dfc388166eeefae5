//! `application/pkcs7-mime`: content that is encrypted, compressed, or wrapped in its signature.

use consign_cms::{
    Decryptor, Error, Event, Frame, Identity, InflateLimits, Inflater, Kind, Reader, SignedData,
};
use consign_mime::Parameterized;

use super::authenticate::{SignedContent, unreadable_signature};
use super::context::Context;
use super::entity::{Entity, EntityRole};
use super::outcome::{Problem, listed};
use super::{Layer, Policy};
use crate::{INFLATE_RATIO_FREE_BYTES, INFLATE_RATIO_MAX, Reason};

pub(super) struct CmsLayer {
    reader: Reader,
    /// What `smime-type` says. It only words the error for a structure too broken to say itself.
    labelled: Kind,
    content: Option<Inner>,
}

enum Inner {
    Encrypted(Decryptor, Entity),
    Compressed(Inflater, Entity),
    Signed(SignedContent),
}

impl CmsLayer {
    pub(super) fn new(content_type: &Parameterized) -> Self {
        let labelled = match content_type.get("smime-type").map(str::to_ascii_lowercase).as_deref()
        {
            Some("signed-data") => Kind::Signed,
            Some("compressed-data") => Kind::Compressed,
            _ => Kind::Enveloped,
        };
        Self { reader: Reader::default(), labelled, content: None }
    }

    fn kind(&self) -> Kind {
        self.reader.frame().kind().unwrap_or(self.labelled)
    }

    pub(super) fn push(&mut self, bytes: &[u8], context: &mut Context<'_>) -> Result<(), Problem> {
        self.read(bytes, context).map_err(|fault| fault.explain(self.kind(), context.policy))
    }

    fn read(&mut self, mut bytes: &[u8], context: &mut Context<'_>) -> Result<(), Fault> {
        while let Some(event) = self.reader.next(&mut bytes)? {
            match (event, &mut self.content) {
                (Event::Content(bytes), Some(content)) => content.push(bytes, context)?,
                _ => self.content = Some(Inner::open(self.reader.frame(), context)?),
            }
        }
        Ok(())
    }

    pub(super) fn finish(self, context: &mut Context<'_>) -> Result<(), Problem> {
        let kind = self.kind();
        self.close(context).map_err(|fault| fault.explain(kind, context.policy))
    }

    fn close(self, context: &mut Context<'_>) -> Result<(), Fault> {
        let frame = self.reader.finish()?;
        match self.content.ok_or(Error::Malformed("it has no content"))? {
            Inner::Encrypted(decryptor, mut entity) => {
                entity.push(&decryptor.finish(&frame)?, context);
                Ok(entity.finish(context)?)
            }
            Inner::Compressed(inflater, entity) => {
                if !entity.has_failed() {
                    inflater.finish()?;
                }
                Ok(entity.finish(context)?)
            }
            Inner::Signed(content) => {
                let signed_data =
                    SignedData::new(frame).map_err(|error| unreadable_signature(&error));
                Ok(content.finish(signed_data, context)?)
            }
        }
    }
}

impl Inner {
    fn open(frame: &Frame, context: &mut Context<'_>) -> Result<Self, Fault> {
        match frame.kind()? {
            Kind::Enveloped | Kind::AuthEnveloped => {
                let decryptor = Decryptor::new(frame, &context.policy.identities)?;
                let (cipher, key_transport) = (decryptor.cipher(), decryptor.key_transport());
                context.enter(Layer::Encrypted { cipher, key_transport })?;
                check_encryption(&decryptor, context.policy)?;
                context.findings.recipient = Some(decryptor.recipient().clone());
                Ok(Self::Encrypted(decryptor, Entity::new(EntityRole::Whole)))
            }
            Kind::Compressed => {
                context.enter(Layer::Compressed)?;
                let limits = InflateLimits {
                    bytes_max: context.policy.inflated_bytes_max,
                    ratio_max: INFLATE_RATIO_MAX,
                    ratio_free_bytes: INFLATE_RATIO_FREE_BYTES,
                };
                Ok(Self::Compressed(Inflater::new(frame, limits)?, Entity::new(EntityRole::Whole)))
            }
            Kind::Signed => {
                context.enter(Layer::Signed)?;
                Ok(Self::Signed(SignedContent::new(
                    EntityRole::Whole,
                    frame.announced_digests()?,
                    context,
                )))
            }
        }
    }

    fn push(&mut self, mut bytes: &[u8], context: &mut Context<'_>) -> Result<(), Error> {
        match self {
            Self::Encrypted(decryptor, entity) => entity.push(decryptor.push(bytes)?, context),
            Self::Signed(content) => content.push(bytes, context),
            // What is already refused is not worth inflating.
            Self::Compressed(inflater, entity) => {
                while !entity.has_failed()
                    && let Some(piece) = inflater.next(&mut bytes)?
                {
                    context.findings.output_bytes += piece.len() as u64;
                    entity.push(piece, context);
                }
            }
        }
        Ok(())
    }
}

fn check_encryption(decryptor: &Decryptor, policy: &Policy) -> Result<(), Problem> {
    let (cipher, recipient) = (decryptor.cipher(), decryptor.recipient());
    if cipher.is_weak() && !policy.allow_weak {
        let cause = format!("it is encrypted with {cipher}, which is too weak");
        return Err(Problem::new(Reason::DecryptionFailed, cause)
            .remedy("ask the partner for AES, or set allow_weak_algorithms = true for them"));
    }
    if recipient.not_after() < policy.now && !policy.allow_expired {
        let expiry = recipient.not_after();
        let cause =
            format!("it is encrypted for our certificate {recipient}, which expired at {expiry}");
        return Err(Problem::new(Reason::DecryptionFailed, cause).remedy(
            "send the partner a current one, or set allow_expired_certificates = true for them",
        ));
    }
    Ok(())
}

/// An error of this layer, which still needs words, or a problem that has them.
enum Fault {
    Cms(Error),
    Explained(Problem),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Cms(error)
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self::Explained(problem)
    }
}

impl Fault {
    fn explain(self, kind: Kind, policy: &Policy) -> Problem {
        let error = match self {
            Self::Cms(error) => error,
            Self::Explained(problem) => return problem,
        };
        let problem = match kind {
            Kind::Signed => unreadable_signature(&error),
            Kind::Compressed => {
                Problem::new(Reason::DecompressionFailed, format!("cannot decompress: {error}"))
            }
            _ => Problem::new(Reason::DecryptionFailed, format!("cannot decrypt: {error}")),
        };
        match error {
            Error::UnknownRecipient(_) => problem.remedy(format!(
                "we hold the key of {}: send the partner our current certificate, or add that key to the station",
                listed(policy.identities.iter().map(Identity::certificate)),
            )),
            Error::Undecryptable => problem.remedy("send the partner our certificate again, and ask them to resend"),
            Error::Unsupported { .. } => problem.remedy("ask the partner to use another"),
            Error::InflatedTooLarge(_) => problem.remedy("raise the size limit if such messages are expected"),
            Error::InflatedTooFar(_) | Error::NotZlib => problem.remedy("ask the partner to send it uncompressed"),
            _ => problem,
        }
    }
}
