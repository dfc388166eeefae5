//! How unpacking ends, and what the sender may be told of it.

use std::fmt;

use consign_cms::{Certificate, Cipher, Digest, KeyTransport, SignedData};

use crate::{Answer, Mic, Reason, SignedForm};

/// The one answer for whatever fails in an encrypted message before its signature has verified.
/// Any finer one would let a stranger decrypt a captured message by sending altered copies.
const CONCEALED_TEXT: &str = "The message could not be decrypted and authenticated. Check that it is \
    encrypted for our current certificate, and signed with the certificate and the algorithms that we \
    agreed. Our operators can see the exact cause.";

/// One wrapping of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    Encrypted { cipher: Cipher, key_transport: KeyTransport },
    Signed,
    Compressed,
}

impl Layer {
    /// `encrypted`, `signed` or `compressed`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Encrypted { .. } => "encrypted",
            Self::Signed => "signed",
            Self::Compressed => "compressed",
        }
    }
}

/// A signature that has verified.
#[derive(Debug, Clone)]
pub struct Signature {
    /// Which of the partner's certificates made it.
    pub signer: Certificate,
    pub digest: Digest,
    /// `RSA`, `RSA-PSS` or `ECDSA`.
    pub scheme: &'static str,
    /// The form of [`Sink::signed_bytes`](crate::Sink::signed_bytes) that it covers.
    pub form: SignedForm,
    pub(super) signed_data: Box<SignedData>,
}

impl Signature {
    /// The signature as a detached CMS structure, even if it came wrapped around its content.
    pub fn to_detached(&self) -> Vec<u8> {
        self.signed_data.to_detached()
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "signed ({}, {}) by {}", self.digest, self.scheme, self.signer)?;
        f.write_str(match self.form {
            SignedForm::Exact => "",
            SignedForm::CrlfHeaders => " over CRLF in the part's headers",
            SignedForm::CrlfThroughout => " over CRLF line ends",
            SignedForm::CrlfForEveryBreak => " over CRLF for each CR and LF",
        })
    }
}

/// A message that meets the policy.
#[derive(Debug, Clone)]
pub struct Unpacked {
    pub mic: Mic,
    /// The first usable digest that the sender asks for in its receipt.
    pub requested_digest: Option<Digest>,
    /// Outermost first.
    pub layers: Vec<Layer>,
    pub signature: Option<Signature>,
    /// Our certificate that it was encrypted for.
    pub recipient: Option<Certificate>,
    /// From a [`traced`](super::Unpacker::traced) unpacker, if the message has layers.
    pub trace: Option<crate::Trace>,
}

impl Unpacked {
    /// The layers, algorithms and certificates in one line, for the history.
    pub fn summary(&self) -> String {
        let describe = |layer: &Layer| match (layer, &self.recipient, &self.signature) {
            (Layer::Encrypted { cipher, key_transport }, Some(recipient), _) => {
                format!("encrypted ({cipher}, {key_transport}) for {recipient}")
            }
            (Layer::Signed, _, Some(signature)) => signature.to_string(),
            _ => layer.name().to_owned(),
        };
        if self.layers.is_empty() {
            return "not signed or encrypted".to_owned();
        }
        self.layers.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    /// For the history, if the sender signs with one digest and asks for another. Products differ on
    /// which the MIC then takes, and the sender may reject a receipt with the other.
    pub fn mic_remark(&self) -> Option<String> {
        let (signed, requested) = (self.signature.as_ref()?.digest, self.requested_digest?);
        if signed == requested {
            return None;
        }
        Some(if self.mic.digest() == requested {
            format!("the MIC is {requested} as requested, and not the signature's {signed}")
        } else {
            format!(
                "the MIC is the signature's {signed}, and not {requested} as requested (if the partner \
                 reports a wrong MIC, set mic_digest = \"requested\" for them)"
            )
        })
    }

    /// What to answer once the message is stored.
    pub fn answer(&self) -> Answer {
        Answer::processed(self.mic.clone())
    }
}

/// A message that is refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    /// The exact cause and its remedy. It is for the history, and must never reach the sender.
    pub cause: String,
    /// What the sender may be told.
    pub answer: Answer,
    /// Set if a large message was signed with another digest than it announced. Unpacking it again
    /// [`with_digest`](crate::Unpacker::with_digest) can then succeed.
    pub retry_with: Option<Digest>,
}

/// A fault as the layer that found it sees it.
#[derive(Debug)]
pub(super) struct Problem {
    reason: Reason,
    cause: String,
    /// For our operator alone: it may name our settings and the certificates we hold.
    remedy: String,
}

impl Problem {
    pub(super) fn new(reason: Reason, cause: impl Into<String>) -> Self {
        Self {
            reason,
            cause: cause.into(),
            remedy: "ask the sender to check what they send".to_owned(),
        }
    }

    pub(super) fn unexpected(cause: impl Into<String>) -> Self {
        Self::new(Reason::UnexpectedProcessingError, cause)
    }

    pub(super) fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: remedy.into(), ..self }
    }

    pub(super) fn into_failure(
        self,
        is_unverified_ciphertext: bool,
        retry_with: Option<Digest>,
    ) -> Failure {
        let is_concealed = self.reason == Reason::DecryptionFailed || is_unverified_ciphertext;
        let answer = if is_concealed {
            Answer::error(Reason::DecryptionFailed, CONCEALED_TEXT)
        } else {
            Answer::error(self.reason, format!("The message was refused: {}.", self.cause))
        };
        Failure { cause: self.to_string(), answer, retry_with }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.cause, self.remedy)
    }
}

impl From<consign_mime::Error> for Problem {
    fn from(error: consign_mime::Error) -> Self {
        Self::unexpected(error.to_string())
    }
}

/// Lists certificates for a diagnosis.
pub(super) fn listed<'a>(certificates: impl IntoIterator<Item = &'a Certificate>) -> String {
    let names: Vec<_> = certificates.into_iter().map(Certificate::to_string).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(" and ") }
}
