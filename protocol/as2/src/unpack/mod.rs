//! Takes a message apart as it arrives, in bounded memory.
//!
//! Each layer passes its content to the [`Entity`] inside it. An entity that fails keeps its
//! problem and lets the layers around it run on. So the outermost fault is the one reported, and a
//! damaged ciphertext is decrypted to its end like a sound one.

mod authenticate;
mod cms_layer;
mod context;
mod entity;
mod outcome;
mod parts;
mod signed_digests;
mod signed_layer;
mod transfer;

use consign_cms::{Certificate, Digest, Identity};
use jiff::Timestamp;

use self::context::Context;
pub(crate) use self::context::{Findings, Purpose};
use self::entity::{Entity, EntityRole};
use self::outcome::Problem;
pub use self::outcome::{Failure, Layer, Signature, Unpacked};
use crate::{Headers, Mic, Part, Reason, ReceiptRequest, Request, Sink, Tracer};

/// Input is taken in steps. zlib can make 1,032 bytes of one, so they are short where it may be at work.
const INFLATING_STEP_BYTES: usize = 512;
const STEP_BYTES: usize = 64 << 10;
/// A call takes no further step once it has given this much, which keeps it within `PUSH_OUTPUT_MAX`.
const PUSH_OUTPUT_ENOUGH: u64 = 256 << 10;

/// What is accepted from one partner.
#[derive(Debug, Clone)]
pub struct Policy {
    /// Our keys, any of which may decrypt.
    pub identities: Vec<Identity>,
    /// The partner's certificates, any of which may have signed.
    pub certificates: Vec<Certificate>,
    pub require_signature: bool,
    pub require_encryption: bool,
    /// Whether the signer's certificate, and ours that a message is encrypted for, may have expired.
    pub allow_expired: bool,
    /// Whether RC2 and MD5 are accepted.
    pub allow_weak: bool,
    /// Whether the MIC of a signed message takes the digest that the sender asks for, and not the
    /// signature's.
    pub mic_as_requested: bool,
    /// The most that compressed content may inflate to.
    pub inflated_bytes_max: u64,
    pub now: Timestamp,
}

impl Policy {
    /// No keys, no layer required, nothing expired or weak allowed, and no limit on size.
    pub fn new(now: Timestamp) -> Self {
        Self {
            identities: Vec::new(),
            certificates: Vec::new(),
            require_signature: false,
            require_encryption: false,
            allow_expired: false,
            allow_weak: false,
            mic_as_requested: false,
            inflated_bytes_max: u64::MAX,
            now,
        }
    }
}

/// Unpacks one message: [`push`](Self::push) the whole body, then [`finish`](Self::finish).
pub struct Unpacker {
    policy: Policy,
    receipt: ReceiptRequest,
    findings: Findings,
    entity: Entity,
}

impl Unpacker {
    /// Starts on the body that follows `request`'s headers.
    pub fn new(request: &Request, policy: Policy) -> Self {
        let receipt = request.receipt.clone().unwrap_or_default();
        let requested = receipt.digest(policy.allow_weak);
        let mic_digest = requested.unwrap_or(Digest::Sha1);
        let mut unpacker = Self::start(&request.headers, policy, Purpose::Message { mic_digest });
        unpacker.findings.requested_digest = requested;
        if let Err(problem) = check_request(request, &receipt, &unpacker.policy) {
            unpacker.entity = Entity::failed(problem);
            unpacker.findings.has_failed = true;
        }
        Self { receipt, ..unpacker }
    }

    pub(crate) fn start(headers: &Headers, policy: Policy, purpose: Purpose) -> Self {
        let (findings, entity) = (Findings::new(headers, purpose), Entity::http(headers.clone()));
        Self { policy, receipt: ReceiptRequest::default(), findings, entity }
    }

    /// Starts on what a signature or a MIC covers: the body under `http`, or else an entity.
    pub fn of_content(
        http: Option<&Headers>,
        is_signed: bool,
        mic_digest: Digest,
        policy: Policy,
    ) -> Self {
        let purpose = Purpose::Message { mic_digest };
        let Some(headers) = http else {
            let entity =
                Entity::new(if is_signed { EntityRole::SignedPart } else { EntityRole::Whole });
            return Self { entity, ..Self::start(&Headers::new(), policy, purpose) };
        };
        Self::start(headers, policy, purpose)
    }

    /// Also makes an [`Unpacked::trace`]. Call [`spill`](Self::spill) after each push.
    #[must_use]
    pub fn traced(mut self) -> Self {
        self.findings.tracer = Some(Tracer::default());
        self
    }

    /// See [`Tracer::spill`].
    pub fn spill(&mut self) -> Vec<u8> {
        self.findings.tracer.as_mut().map(Tracer::spill).unwrap_or_default()
    }

    /// Also takes `digest` over signed content, whatever the message announces.
    /// For a second pass after [`Failure::retry_with`].
    #[must_use]
    pub fn with_digest(mut self, digest: Digest) -> Self {
        self.findings.extra_digest = Some(digest);
        self
    }

    /// Takes at least one byte of `body`, and returns how many. Call again with the rest.
    ///
    /// One call gives `sink` at most [`PUSH_OUTPUT_MAX`](crate::PUSH_OUTPUT_MAX) bytes of payload.
    /// Faults are reported only by `finish`, so that their timing tells the sender nothing.
    #[must_use = "the rest of the body has to be pushed again"]
    pub fn push(&mut self, body: &[u8], sink: &mut impl Sink) -> usize {
        let mut context = Context { policy: &self.policy, findings: &mut self.findings, sink };
        let enough = context.findings.output_bytes + PUSH_OUTPUT_ENOUGH;
        let mut taken = 0;
        while taken < body.len() && context.findings.output_bytes < enough {
            let step =
                if context.findings.may_inflate() { INFLATING_STEP_BYTES } else { STEP_BYTES };
            let end = body.len().min(taken + step);
            self.entity.push(&body[taken..end], &mut context);
            taken = end;
        }
        taken
    }

    pub(crate) fn push_all(&mut self, mut body: &[u8], sink: &mut impl Sink) {
        while !body.is_empty() {
            body = &body[self.push(body, sink)..];
        }
    }

    /// Whether the message is sure to be refused, so that its payload need not be kept.
    pub fn has_failed(&self) -> bool {
        self.findings.has_failed
    }

    /// How many bytes the layers have given so far, inflated ones among them.
    pub fn output_bytes(&self) -> u64 {
        self.findings.output_bytes
    }

    pub(crate) fn findings(&self) -> &Findings {
        &self.findings
    }

    /// Gives `sink` the last of the payload, and says whether what it got can be trusted.
    pub fn finish(mut self, sink: &mut impl Sink) -> Result<Unpacked, Failure> {
        let receipt = std::mem::take(&mut self.receipt);
        let findings = self.conclude(sink)?;
        let (digest, value) = findings.mic.unwrap_or_default();
        let signature = findings.signature.as_ref();
        let form = signature.map(|signature| signature.form).unwrap_or_default();
        Ok(Unpacked {
            trace: findings
                .tracer
                .and_then(|it| it.finish(form, signature.map(Signature::to_detached))),
            mic: Mic::new(digest, value, receipt.spelling(digest)),
            requested_digest: findings.requested_digest,
            layers: findings.layers,
            signature: findings.signature,
            recipient: findings.recipient,
        })
    }

    pub(crate) fn conclude(mut self, sink: &mut impl Sink) -> Result<Findings, Failure> {
        let mut context = Context { policy: &self.policy, findings: &mut self.findings, sink };
        match self.entity.finish(&mut context) {
            Ok(()) => Ok(self.findings),
            Err(problem) => Err(self.findings.failure(problem)),
        }
    }
}

fn check_request(
    request: &Request,
    receipt: &ReceiptRequest,
    policy: &Policy,
) -> Result<(), Problem> {
    if request.from == request.to {
        let problem =
            Problem::new(Reason::SenderEqualsReceiver, "AS2-From and AS2-To are the same name");
        return Err(problem.remedy("each side needs a name of its own"));
    }
    if receipt.requires_unknown_protocol {
        let cause = "the sender requires a receipt signed in a format other than pkcs7-signature";
        return Err(
            Problem::new(Reason::UnsupportedFormat, cause).remedy("ask them to request that one")
        );
    }
    if receipt.requires_unusable_digest(policy.allow_weak) {
        let cause = "the sender requires a MIC algorithm that is unknown or too weak";
        return Err(Problem::new(Reason::UnsupportedMicAlgorithms, cause)
            .remedy("ask them to request sha-256"));
    }
    Ok(())
}

/// Unpacks a message that is wholly in memory.
pub fn unpack(
    request: &Request,
    body: &[u8],
    policy: Policy,
) -> Result<(Unpacked, Vec<Part>), Failure> {
    let run = |mut unpacker: Unpacker| {
        let mut parts = Vec::new();
        unpacker.push_all(body, &mut parts);
        unpacker.finish(&mut parts).map(|unpacked| (unpacked, parts))
    };
    match run(Unpacker::new(request, policy.clone())) {
        Err(Failure { retry_with: Some(digest), .. }) => {
            run(Unpacker::new(request, policy).with_digest(digest))
        }
        result => result,
    }
}
