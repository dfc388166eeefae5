//! Hashes an outgoing message at each point where some peer takes its MIC.
//!
//! A small message gets every variant. A large one keeps only SHA-1 and what peers are known to
//! return for its layers, so that it costs about two passes and not six.

use consign_cms::Digest;

use super::{Compression, Outbound};
use crate::forms::FormDigests;
use crate::mic::Deviation;
use crate::{ALL_MIC_VARIANTS_BYTES_MAX, ExpectedMic, SignedForm, Tracer};

/// The streams of a message that can be hashed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    /// The documents' entity without its headers.
    Body,
    /// The documents' entity.
    Entity,
    /// The compressed entity.
    Compressed,
}

const VIEWS: [View; 3] = [View::Body, View::Entity, View::Compressed];

pub(super) struct MicTaps {
    views: [FormDigests; VIEWS.len()],
    exact: View,
    digest: Digest,
    /// The other view that a known peer hashes for these layers.
    usual_mistake: Option<View>,
    is_required: bool,
    payload_bytes: u64,
    pub(super) tracer: Option<Tracer>,
    pub(super) signature: Option<Vec<u8>>,
}

impl MicTaps {
    pub(super) fn new(outbound: &Outbound) -> Self {
        let (is_signed, is_encrypted) = (outbound.sign.is_some(), outbound.encrypt.is_some());
        let (exact, usual_mistake) = match (outbound.compress, is_signed, is_encrypted) {
            (Compression::None, false, false) => (View::Body, None),
            // phase2 has hashed the uncompressed entity, and OpenAS2 leaves out the headers.
            (Compression::BeforeSigning, true, _) => (View::Compressed, Some(View::Entity)),
            (_, false, false) => (View::Entity, Some(View::Body)),
            _ => (View::Entity, None),
        };
        let mut taps = Self {
            views: Default::default(),
            exact,
            digest: outbound.mic_digest(),
            usual_mistake,
            is_required: is_signed && outbound.wants_signed_receipt(),
            payload_bytes: 0,
            tracer: None,
            signature: None,
        };
        taps.add(exact, SignedForm::Exact, taps.digest);
        if outbound.receipt.is_some() {
            taps.add_variants(outbound);
        }
        taps
    }

    fn add_variants(&mut self, outbound: &Outbound) {
        for digest in [Digest::Sha1, Digest::Sha256, Digest::Sha384, Digest::Sha512] {
            self.add(self.exact, SignedForm::Exact, digest);
        }
        let is_plain = self.exact == View::Body;
        let is_compressed = outbound.compress != Compression::None;
        for (view, arises) in VIEWS.into_iter().zip([true, !is_plain, is_compressed]) {
            if arises {
                self.add(view, SignedForm::Exact, self.digest);
            }
            // Without a signature to follow, peers fall back on SHA-1.
            if arises && outbound.sign.is_none() {
                self.add(view, SignedForm::Exact, Digest::Sha1);
            }
        }
        self.add(self.exact, SignedForm::CrlfThroughout, self.digest);
    }

    fn add(&mut self, view: View, form: SignedForm, digest: Digest) {
        self.views[view as usize].add(form, digest);
    }

    pub(super) fn count_payload(&mut self, bytes: usize) {
        self.payload_bytes += bytes as u64;
        if self.payload_bytes <= ALL_MIC_VARIANTS_BYTES_MAX {
            return;
        }
        for view in VIEWS {
            let (is_exact, is_usual) = (view == self.exact, Some(view) == self.usual_mistake);
            self.views[view as usize].retain(|form, digest| {
                let is_asked = digest == self.digest && (is_exact || is_usual);
                form == SignedForm::Exact && (is_asked || (is_exact && digest == Digest::Sha1))
            });
        }
    }

    pub(super) fn update(&mut self, view: View, bytes: &[u8]) {
        self.views[view as usize].update(bytes);
        if let Some(tracer) = self.tracer.as_mut().filter(|_| view == self.exact) {
            tracer.entity(bytes);
        }
    }

    /// The right MIC over what has passed so far.
    pub(super) fn exact_value(&self) -> Vec<u8> {
        let hasher = self.views[self.exact as usize].hasher(SignedForm::Exact, self.digest);
        hasher.map(|hasher| hasher.clone().finish()).unwrap_or_default()
    }

    pub(super) fn expected(&self) -> ExpectedMic {
        let mut expected = ExpectedMic::new(self.digest, self.exact_value(), self.is_required);
        for view in VIEWS {
            for (form, hasher) in self.views[view as usize].hashers() {
                let deviation = match view {
                    _ if form != SignedForm::Exact => Deviation::LineEnds,
                    _ if view == self.exact => Deviation::OnlyDigest,
                    View::Body => Deviation::HeadersLeftOut,
                    View::Entity => Deviation::BeforeCompression,
                    View::Compressed => Deviation::AfterCompression,
                };
                expected.add_variant(deviation, hasher.digest(), &hasher.clone().finish());
            }
        }
        expected
    }
}
