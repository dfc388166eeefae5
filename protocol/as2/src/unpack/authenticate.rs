//! Decides whether signed content is the partner's.
//!
//! Only the configured certificates count. One that comes with the signature proves nothing, and
//! serves only to say who signed instead.

use std::fmt::Display;

use consign_cms::{Certificate, Digest, Mismatch, SignedData, Signer};

use super::context::Context;
use super::entity::{Entity, EntityRole};
use super::outcome::{Problem, listed};
use super::signed_digests::SignedDigests;
use super::{Policy, Signature};
use crate::{Reason, SignedForm};

/// What a signature covers, on its way to the entity inside.
pub(super) struct SignedContent {
    entity: Entity,
    digests: SignedDigests,
    /// A CR was held back from the end, and the signature is to say whether it is content.
    pub(super) doubtful_cr: bool,
}

/// The reading of the content under which a signature holds.
struct Reading {
    form: SignedForm,
    ends_in_cr: bool,
    digest_value: Vec<u8>,
}

impl SignedContent {
    pub(super) fn new(role: EntityRole, mut announced: Vec<Digest>, context: &Context<'_>) -> Self {
        if announced.is_empty() {
            announced = Digest::ALL.to_vec();
        }
        announced.extend(context.findings.extra_digest);
        announced.extend(context.overriding_mic_digest());
        let digests = SignedDigests::new(announced, role == EntityRole::SignedPart);
        Self { entity: Entity::new(role), digests, doubtful_cr: false }
    }

    pub(super) fn push(&mut self, bytes: &[u8], context: &mut Context<'_>) {
        self.digests.update(bytes);
        self.pass_on(bytes, context);
    }

    fn pass_on(&mut self, bytes: &[u8], context: &mut Context<'_>) {
        context.signed_bytes(bytes);
        self.entity.push(bytes, context);
    }

    /// A failed signature is reported before any fault inside it, which it would explain.
    pub(super) fn finish(
        mut self,
        signed_data: Result<SignedData, Problem>,
        context: &mut Context<'_>,
    ) -> Result<(), Problem> {
        match signed_data.and_then(|signed_data| self.authenticate(&signed_data, context)) {
            Ok((signature, reading)) => {
                if reading.ends_in_cr {
                    self.pass_on(b"\r", context);
                }
                let other = context.overriding_mic_digest().filter(|it| *it != signature.digest);
                let requested = other.and_then(|digest| {
                    Some((digest, self.digest_value(digest, reading.form, reading.ends_in_cr)?))
                });
                context.findings.mic = requested.or(Some((signature.digest, reading.digest_value)));
                context.findings.signature = Some(signature);
            }
            Err(problem) => context.signature_failed(problem)?,
        }
        self.entity.finish(context)
    }

    fn authenticate(
        &self,
        signed_data: &SignedData,
        context: &mut Context<'_>,
    ) -> Result<(Signature, Reading), Problem> {
        let (policy, mut first_problem) = (context.policy, None);
        for signer in signed_data.signers() {
            for certificate in policy.certificates.iter().filter(|known| signer.names(known)) {
                match self.accept(signer, certificate, context) {
                    Ok(reading) => {
                        let signature = Signature {
                            signer: certificate.clone(),
                            digest: signer.digest(),
                            scheme: signer.scheme_name(),
                            form: reading.form,
                            signed_data: Box::new(signed_data.as_signed_by(signer, certificate)),
                        };
                        return Ok((signature, reading));
                    }
                    Err(problem) => drop(first_problem.get_or_insert(problem)),
                }
            }
        }
        Err(first_problem.unwrap_or_else(|| unknown_signer(signed_data, policy)))
    }

    fn accept(
        &self,
        signer: &Signer,
        certificate: &Certificate,
        context: &mut Context<'_>,
    ) -> Result<Reading, Problem> {
        let digest = signer.digest();
        if digest.is_weak() && !context.policy.allow_weak {
            let cause = format!("it is signed with {digest}, which is too weak");
            return Err(Problem::new(Reason::InsufficientMessageSecurity, cause).remedy(
                "ask the partner for sha256, or set allow_weak_algorithms = true for them",
            ));
        }
        let reading = self.verify(signer, certificate).map_err(|mismatch| match mismatch {
            Some(mismatch) => mismatched(mismatch, certificate),
            None => {
                context.findings.retry_with = Some(digest);
                let cause = format!("it is signed with {digest}, but announces another digest");
                Problem::new(Reason::IntegrityCheckFailed, cause)
                    .remedy("ask the partner to name the signature's digest in micalg")
            }
        })?;
        context.findings.is_authentic = true;
        if certificate.not_after() < context.policy.now && !context.policy.allow_expired {
            let expiry = certificate.not_after();
            let cause =
                format!("it is signed with certificate {certificate}, which expired at {expiry}");
            return Err(Problem::new(Reason::AuthenticationFailed, cause).remedy(
                "ask the partner for a current one, or set allow_expired_certificates = true for them",
            ));
        }
        Ok(reading)
    }

    /// Fails with `None` if the content was not hashed with the signer's digest.
    fn verify(
        &self,
        signer: &Signer,
        certificate: &Certificate,
    ) -> Result<Reading, Option<Mismatch>> {
        let endings: &[bool] = if self.doubtful_cr { &[true, false] } else { &[false] };
        let mut mismatch = None;
        for form in SignedForm::ALL {
            for &ends_in_cr in endings {
                let digest_value = self.digest_value(signer.digest(), form, ends_in_cr);
                let Some(digest_value) = digest_value else { continue };
                match signer.verify(certificate, &digest_value) {
                    Ok(()) => return Ok(Reading { form, ends_in_cr, digest_value }),
                    Err(Mismatch::Key) => return Err(Some(Mismatch::Key)),
                    Err(Mismatch::Content) => mismatch = Some(Mismatch::Content),
                }
            }
        }
        Err(mismatch)
    }

    /// `None` if that form does not arise, or that digest was not taken.
    fn digest_value(&self, digest: Digest, form: SignedForm, ends_in_cr: bool) -> Option<Vec<u8>> {
        let mut hasher = self.digests.hasher(form, digest)?;
        hasher.update(if ends_in_cr { b"\r" } else { b"" });
        Some(hasher.finish())
    }
}

fn mismatched(mismatch: Mismatch, certificate: &Certificate) -> Problem {
    match mismatch {
        Mismatch::Content => {
            let cause = format!("the content is not what certificate {certificate} signed");
            Problem::new(Reason::IntegrityCheckFailed, cause).remedy(
                "it changed after signing, as when line ends are rewritten on the way: \
                 ask the partner to send it again, in base64 if this recurs",
            )
        }
        Mismatch::Key => {
            let cause = format!(
                "the signature names certificate {certificate}, but was not made with its key, or \
                 not over the signed attributes that came with it"
            );
            Problem::new(Reason::AuthenticationFailed, cause)
                .remedy("compare that certificate's fingerprint with the partner")
        }
    }
}

fn unknown_signer(signed_data: &SignedData, policy: &Policy) -> Problem {
    let signers: Vec<_> =
        signed_data.signers().iter().map(|signer| signed_data.describe(signer)).collect();
    let cause = format!("it is signed with {}, which is not the partner's", signers.join(" and "));
    Problem::new(Reason::AuthenticationFailed, cause).remedy(format!(
        "expected {}: if the partner confirms a new certificate, add it to their certificates",
        listed(&policy.certificates),
    ))
}

pub(super) fn unreadable_signature(why: &dyn Display) -> Problem {
    Problem::new(Reason::AuthenticationFailed, format!("cannot read the signature: {why}"))
}
