//! What the layers of one message share.

use consign_cms::{Certificate, Digest};

use super::outcome::{Failure, Problem};
use super::{Layer, Policy, Signature};
use crate::{Headers, PartInfo, Reason, Sink, Tracer, media_type};

/// What is being unpacked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A message, whose MIC takes this digest unless it is signed.
    Message { mic_digest: Digest },
    /// A receipt, which is read even if its signature fails.
    Receipt,
}

/// What has been found so far.
pub(crate) struct Findings {
    pub(super) purpose: Purpose,
    /// From the HTTP headers, for a document that has no name of its own.
    outer_file_name: Option<String>,
    /// The first usable one that the sender asks for in its receipt.
    pub(super) requested_digest: Option<Digest>,
    pub(super) extra_digest: Option<Digest>,
    pub(super) retry_with: Option<Digest>,
    pub(super) layers: Vec<Layer>,
    pub(super) recipient: Option<Certificate>,
    pub(super) mic: Option<(Digest, Vec<u8>)>,
    /// A partner's key signed the content, though its certificate may still be unacceptable.
    pub(super) is_authentic: bool,
    pub(crate) signature: Option<Signature>,
    /// Why a receipt's signature failed.
    pub(crate) signature_fault: Option<String>,
    /// Whether the entity inside all layers is a receipt, once that is known.
    pub(crate) content_is_receipt: Option<bool>,
    pub(super) has_failed: bool,
    pub(super) output_bytes: u64,
    pub(super) tracer: Option<Tracer>,
}

impl Findings {
    pub(super) fn new(headers: &Headers, purpose: Purpose) -> Self {
        let is_wrapper = |name: &str| name.to_ascii_lowercase().starts_with("smime.p7");
        Self {
            purpose,
            outer_file_name: headers.file_name().filter(|name| !is_wrapper(name)),
            requested_digest: None,
            extra_digest: None,
            retry_with: None,
            layers: Vec::new(),
            recipient: None,
            mic: None,
            is_authentic: false,
            signature: None,
            signature_fault: None,
            content_is_receipt: None,
            has_failed: false,
            output_bytes: 0,
            tracer: None,
        }
    }

    pub(super) fn is_encrypted(&self) -> bool {
        self.layers.iter().any(|layer| matches!(layer, Layer::Encrypted { .. }))
    }

    pub(super) fn failure(&self, problem: Problem) -> Failure {
        problem.into_failure(self.is_encrypted() && !self.is_authentic, self.retry_with)
    }

    pub(super) fn is_signed(&self) -> bool {
        self.layers.contains(&Layer::Signed)
    }

    pub(super) fn may_inflate(&self) -> bool {
        self.content_is_receipt.is_none() || self.layers.contains(&Layer::Compressed)
    }
}

pub(super) struct Context<'a> {
    pub(super) policy: &'a Policy,
    pub(super) findings: &'a mut Findings,
    pub(super) sink: &'a mut dyn Sink,
}

impl Context<'_> {
    /// Each kind of layer may come once. That bounds nesting, and with it what one byte inflates to.
    pub(super) fn enter(&mut self, layer: Layer) -> Result<(), Problem> {
        if self.findings.layers.iter().any(|seen| seen.name() == layer.name()) {
            let problem = Problem::unexpected(format!("the message is {} twice", layer.name()));
            return Err(problem.remedy("ask the sender to apply each layer once"));
        }
        self.findings.layers.push(layer);
        Ok(())
    }

    /// The digest of a signed message's MIC, if that is not to be the signature's.
    pub(super) fn overriding_mic_digest(&self) -> Option<Digest> {
        self.findings.requested_digest.filter(|_| self.policy.mic_as_requested)
    }

    /// All layers are known now, so a message that lacks one is refused before any of it is kept.
    pub(super) fn reach_content(&mut self, is_receipt: bool) -> Result<(), Problem> {
        self.findings.content_is_receipt = Some(is_receipt);
        if self.findings.purpose == Purpose::Receipt {
            return Ok(());
        }
        if is_receipt {
            return Err(Problem::unexpected("the content is a receipt, not a document"));
        }
        let lacks = |layer: &str, setting: &str| {
            let cause = format!("the message is not {layer}, and must be");
            let remedy =
                format!("ask the partner to send it {layer}, or set {setting} = false for them");
            Err(Problem::new(Reason::InsufficientMessageSecurity, cause).remedy(remedy))
        };
        if self.policy.require_encryption && !self.findings.is_encrypted() {
            return lacks("encrypted", "require_encryption");
        }
        if self.policy.require_signature && !self.findings.is_signed() {
            return lacks("signed", "require_signature");
        }
        Ok(())
    }

    pub(super) fn start_part(&mut self, headers: &Headers, is_only_part: bool) {
        let content_type = headers.get("Content-Type").filter(|value| !value.is_empty());
        let outer_name = || self.findings.outer_file_name.clone().filter(|_| is_only_part);
        self.sink.start_part(PartInfo {
            content_type: content_type.unwrap_or(media_type::OCTET_STREAM).to_owned(),
            file_name: headers.file_name().or_else(outer_name),
        });
        self.trace(Tracer::start_part);
    }

    pub(super) fn payload(&mut self, bytes: &[u8]) {
        self.findings.output_bytes += bytes.len() as u64;
        self.sink.payload(bytes);
        self.trace(|tracer| tracer.payload(bytes));
    }

    pub(super) fn signed_bytes(&mut self, bytes: &[u8]) {
        self.findings.output_bytes += bytes.len() as u64;
        self.sink.signed_bytes(bytes);
        self.trace(|tracer| tracer.entity(bytes));
    }

    /// Without layers the MIC covers the HTTP body, which needs no trace.
    pub(super) fn trace(&mut self, step: impl FnOnce(&mut Tracer)) {
        if let Some(tracer) = &mut self.findings.tracer
            && !self.findings.layers.is_empty()
        {
            step(tracer);
        }
    }

    /// A failed signature ends a message. A receipt is read on, since its text may explain why.
    pub(super) fn signature_failed(&mut self, problem: Problem) -> Result<(), Problem> {
        if self.findings.purpose != Purpose::Receipt {
            return Err(problem);
        }
        self.findings.signature_fault = Some(problem.to_string());
        Ok(())
    }
}
