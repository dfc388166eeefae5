//! What a receipt says became of a message (RFC 4130 §7.4.3 and §7.5).

use std::fmt;

use consign_mime::{mark_comments, without_comments};

use crate::Mic;

/// The four outcomes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DispositionKind {
    /// Taken.
    Processed,
    /// Taken, with a remark.
    Warning,
    /// Not taken, because of the message.
    Error,
    /// Not taken, because of the request for a receipt.
    Failed,
}

/// An outcome and its open-ended detail. Displays as in `processed/error: decryption-failed`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Disposition {
    pub kind: DispositionKind,
    /// May be empty.
    pub detail: String,
}

impl Disposition {
    /// Whether the message was taken.
    pub fn is_positive(&self) -> bool {
        matches!(self.kind, DispositionKind::Processed | DispositionKind::Warning)
    }

    /// Reads a `Disposition` field. What is not known to mean "taken" is negative.
    pub(crate) fn parse(field: &str) -> Self {
        let colon = mark_comments(field).find(|&(_, c, is_comment)| c == ':' && !is_comment);
        let (head, detail) = colon.map_or((field, ""), |(at, ..)| (&field[..at], &field[at + 1..]));
        let outcome = without_comments(head).to_ascii_lowercase();
        let outcome = outcome.trim_end_matches([';', ' ', '\t']);
        let outcome = outcome.split_once(';').map_or(outcome, |(_mode, outcome)| outcome);
        let outcome = outcome.replace(|c: char| c.is_whitespace() || ";\".".contains(c), "");
        let (kind, fallback) = match outcome.split_once('/').unwrap_or((&outcome, "")) {
            ("processed", "" | "warning") if has_error_comment(head) => {
                (DispositionKind::Error, head)
            }
            ("processed", "") => (DispositionKind::Processed, ""),
            ("processed", "warning") => (DispositionKind::Warning, ""),
            ("processed", "error") => (DispositionKind::Error, ""),
            ("processed", other) => (DispositionKind::Error, other),
            ("failed", _) => (DispositionKind::Failed, ""),
            (other, _) => (DispositionKind::Failed, other),
        };
        let detail = Some(detail.trim()).filter(|detail| !detail.is_empty());
        Self { kind, detail: detail.unwrap_or(fallback).to_owned() }
    }
}

/// A comment has no meaning by the RFC, but `processed (error: disk full)` is no confirmation.
fn has_error_comment(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let mut comments = text.split('(').skip(1).map(str::trim_start);
    comments.any(|comment| comment.starts_with("error") || comment.starts_with("fail"))
}

impl fmt::Display for Disposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            DispositionKind::Processed => "processed",
            DispositionKind::Warning => "processed/warning",
            DispositionKind::Error => "processed/error",
            // The RFC spells it both ways, and peers compare whole strings.
            DispositionKind::Failed if self.detail.starts_with("unsupported") => "failed/Failure",
            DispositionKind::Failed => "failed/failure",
        })?;
        if self.detail.is_empty() { Ok(()) } else { write!(f, ": {}", self.detail) }
    }
}

/// Why a message is refused, in the terms of a receipt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    DecryptionFailed,
    AuthenticationFailed,
    IntegrityCheckFailed,
    InsufficientMessageSecurity,
    DecompressionFailed,
    UnexpectedProcessingError,
    UnknownTradingPartner,
    UnsupportedFormat,
    UnsupportedMicAlgorithms,
    SenderEqualsReceiver,
}

impl From<Reason> for Disposition {
    fn from(reason: Reason) -> Self {
        use DispositionKind::{Error, Failed};
        let (kind, detail) = match reason {
            Reason::DecryptionFailed => (Error, "decryption-failed"),
            Reason::AuthenticationFailed => (Error, "authentication-failed"),
            Reason::IntegrityCheckFailed => (Error, "integrity-check-failed"),
            Reason::InsufficientMessageSecurity => (Error, "insufficient-message-security"),
            Reason::DecompressionFailed => (Error, "decompression-failed"),
            Reason::UnexpectedProcessingError => (Error, "unexpected-processing-error"),
            Reason::UnknownTradingPartner => (Error, "unknown-trading-partner"),
            Reason::UnsupportedFormat => (Failed, "unsupported format"),
            Reason::UnsupportedMicAlgorithms => (Failed, "unsupported MIC-algorithms"),
            Reason::SenderEqualsReceiver => (Failed, "sender-equals-receiver"),
        };
        Self { kind, detail: detail.to_owned() }
    }
}

/// What our receipt is to say.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Answer {
    pub disposition: Disposition,
    /// For the people at the other end.
    pub text: String,
    pub mic: Option<Mic>,
}

impl Answer {
    /// The message is stored.
    pub fn processed(mic: Mic) -> Self {
        Self {
            disposition: Disposition { kind: DispositionKind::Processed, detail: String::new() },
            text: "The message was received and stored. Its content has not been read yet.".into(),
            mic: Some(mic),
        }
    }

    /// The message was stored before.
    pub fn duplicate(mic: Mic) -> Self {
        Self {
            disposition: Disposition {
                kind: DispositionKind::Warning,
                detail: "duplicate-document".into(),
            },
            text: "The message had been received before, and was not stored again.".into(),
            mic: Some(mic),
        }
    }

    /// The message is refused.
    pub fn error(reason: Reason, text: impl Into<String>) -> Self {
        Self { disposition: reason.into(), text: text.into(), mic: None }
    }
}

#[cfg(test)]
mod tests {
    use super::DispositionKind::*;
    use super::*;

    #[test]
    fn dispositions_are_classified_by_type_and_modifier() {
        for (field, kind, detail) in [
            ("automatic-action/MDN-sent-automatically; processed", Processed, ""),
            ("Manual-Action/MDN-sent-manually;PROCESSED ", Processed, ""),
            ("a/b; processed / Warning : duplicate-document", Warning, "duplicate-document"),
            ("a/b; processed/error:x; processed", Error, "x; processed"),
            ("a/b; processed/warning,error", Error, "warning,error"),
            ("a/b; failed/Failure: unsupported format", Failed, "unsupported format"),
            ("a/b; processed (stored)", Processed, ""),
            ("a/b (x; y); processed(at 12:00; no errors).", Processed, ""),
            ("processed;", Processed, ""),
            ("a/b; processed (ok)/warning (a): late (very)", Warning, "late (very)"),
            ("a/b; processed/error (processed)", Error, ""),
            ("processed (Error: disk full)", Error, "processed (Error: disk full)"),
            ("a/b; processed (/error", Failed, "processed("),
            ("a/b; (processed)", Failed, "a"),
            ("a/b; deleted", Failed, "deleted"),
            ("", Failed, ""),
        ] {
            assert_eq!(
                Disposition::parse(field),
                Disposition { kind, detail: detail.into() },
                "{field}"
            );
        }
    }
}
