//! What a receipt means for the delivery that it answers.

use super::{Receipt, ReceiptSignature, excerpt};
use crate::{DispositionKind, ExpectedMic, MicCheck};

/// Each holds a line for the history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// The partner has what we sent.
    Confirmed(String),
    /// The partner refused the message, or got something else.
    Rejected(String),
    /// The receipt lacks the partner's signature that we asked for. In the response to our own
    /// request that fails the delivery; posted to us later it must change nothing.
    Untrusted(String),
}

impl Receipt {
    /// Judges a receipt that [`answers`](Self::answers) our message.
    pub fn judge(&self, expected: &ExpectedMic, signed_requested: bool) -> Verdict {
        let says = self.says();
        let origin = match (&self.signature, signed_requested) {
            (ReceiptSignature::Unsigned, true) => {
                return Verdict::Untrusted(format!(
                    "the receipt is unsigned, though a signed one was asked for; it says {says}"
                ));
            }
            (ReceiptSignature::Failed(why), true) => {
                return Verdict::Untrusted(format!(
                    "the receipt's signature does not verify: {why}; it says {says}"
                ));
            }
            (ReceiptSignature::Verified(signature), _) => format!("receipt {signature}"),
            (ReceiptSignature::Unsigned, false) => "unsigned receipt".to_owned(),
            (ReceiptSignature::Failed(why), false) => format!("receipt taken as unsigned ({why})"),
        };
        if !self.disposition.is_positive() {
            return Verdict::Rejected(format!("the partner refused the message: {says}; {origin}"));
        }
        // A warning about a repeat comes without the content having been read again.
        let may_lack_mic = self.disposition.kind == DispositionKind::Warning && self.mic.is_none();
        let mic = match expected.check(self.mic.as_deref()) {
            MicCheck::Exact => "the MIC matches".to_owned(),
            MicCheck::Variant(name) => format!("the MIC matches as a variant ({name})"),
            MicCheck::Mismatch { expected, received } if !may_lack_mic => {
                return Verdict::Rejected(format!(
                    "the receipt's MIC does not match what was sent: expected {expected}, received {received}; \
                     ask the partner what arrived, and try base64 if their software alters line ends"
                ));
            }
            MicCheck::Absent | MicCheck::Mismatch { .. } => "it has no MIC".to_owned(),
        };
        Verdict::Confirmed(format!("{origin}: {says}; {mic}"))
    }

    /// The disposition, with the partner's own words unless all is well.
    fn says(&self) -> String {
        let disposition = excerpt(&self.disposition.to_string());
        if self.disposition.kind == DispositionKind::Processed || self.text.is_empty() {
            return disposition;
        }
        format!("{disposition} (\"{}\")", excerpt(&self.text))
    }
}
