//! Why a delivery, or one attempt at it, failed.

use std::fmt;

use rkyv::{Archive, Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Stage, Text};

named! {
    FaultKind {
        /// The message is whole and the target's work failed.
        Operation = "failed_operation",
        /// The message lacks what its target needs.
        Incomplete = "incomplete",
    }
}

/// Faults with the same `code` and `subject` have one cause, and are shown and repaired together.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// Stable, such as `connect_failed` or `http_503`. It is text, so that a connector can bring its
    /// own.
    pub code: SmolStr,
    /// The server, directory or name that it is about, if the code can be about several.
    pub subject: Option<SmolStr>,
    /// The cause and the remedy.
    pub text: Text,
}

impl Fault {
    /// The message is whole, and the target's work failed.
    pub fn new(code: impl Into<SmolStr>, text: impl ToString) -> Fault {
        let text = Text::from(text.to_string());
        Fault { kind: FaultKind::Operation, code: code.into(), subject: None, text }
    }

    /// The message lacks what its target needs.
    pub fn incomplete(code: impl Into<SmolStr>, text: impl ToString) -> Fault {
        Fault { kind: FaultKind::Incomplete, ..Fault::new(code, text) }
    }

    /// The message, which came from `source`, lacks the stage that its target delivers.
    pub fn stage_missing(stage: Stage, source: &str) -> Fault {
        let text = format!(
            "the message has no `{stage}` stage, which only an AS2 receiver makes, and it came \
             from {source}; set the target's `stage` to \"unpacked\", or route the message elsewhere"
        );
        Fault::incomplete("stage_missing", text).about(source)
    }

    pub fn about(self, subject: impl AsRef<str>) -> Fault {
        Fault { subject: Some(SmolStr::new(subject)), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
