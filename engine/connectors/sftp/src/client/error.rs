//! What can go wrong with an SFTP server.

use consign_model::Fault;
use russh_sftp::protocol::{Status, StatusCode};

/// A server's own words are cut off after so many characters.
const QUOTED_CHARS_MAX: usize = 200;

/// The cause and the remedy.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{text}")]
pub struct SftpError {
    pub cause: Cause,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    NameNotResolved,
    ConnectFailed,
    ConnectTimeout,
    HandshakeFailed,
    HostKeyUnknown,
    HostKeyChanged,
    LoginRefused,
    /// The server may have carried the request out.
    ConnectionLost,
    /// The server may yet carry the request out.
    Timeout,
    /// The server answered that there is no such file.
    Missing,
    /// The server answered that it does not allow the request, or does not know it.
    Denied,
    /// The server answered with any other error.
    Failed,
}

impl Cause {
    pub fn code(self) -> &'static str {
        match self {
            Cause::NameNotResolved => "name_not_resolved",
            Cause::ConnectFailed => "connect_failed",
            Cause::ConnectTimeout => "connect_timeout",
            Cause::HandshakeFailed => "ssh_handshake_failed",
            Cause::HostKeyUnknown => "host_key_unknown",
            Cause::HostKeyChanged => "host_key_changed",
            Cause::LoginRefused => "login_refused",
            Cause::ConnectionLost => "answer_missing",
            Cause::Timeout => "answer_timeout",
            Cause::Missing => "directory_missing",
            Cause::Denied => "sftp_denied",
            Cause::Failed => "sftp_failed",
        }
    }
}

impl SftpError {
    pub fn new(cause: Cause, text: impl Into<String>) -> Self {
        Self { cause, text: text.into() }
    }

    /// `action` is what was asked, such as "open /in/a.edi".
    pub(super) fn of_status(status: &Status, server: &str, action: &str) -> Self {
        let (cause, remedy) = match status.status_code {
            StatusCode::NoSuchFile => (Cause::Missing, "check the folder in `url`"),
            StatusCode::PermissionDenied | StatusCode::OpUnsupported => {
                (Cause::Denied, "check the folder in `url`, or ask its operator to allow that")
            }
            _ => (Cause::Failed, "if that lasts, ask its operator whether it is full"),
        };
        let answer = match quote(&status.error_message) {
            words if words.is_empty() => status.status_code.to_string(),
            words => words,
        };
        Self::new(cause, format!("cannot {action} on {server}: {answer}; {remedy}"))
    }

    /// The server has answered, so the request is over and the connection is sound.
    pub fn is_answer(&self) -> bool {
        matches!(self.cause, Cause::Missing | Cause::Denied | Cause::Failed)
    }

    /// Connecting again would not help until someone changes the settings or the server.
    pub fn needs_a_person(&self) -> bool {
        matches!(self.cause, Cause::HostKeyUnknown | Cause::HostKeyChanged | Cause::LoginRefused)
    }
}

impl From<SftpError> for Fault {
    fn from(error: SftpError) -> Self {
        Fault::new(error.cause.code(), error.text)
    }
}

/// A server's words, fit for one line of a history.
pub(super) fn quote(words: &str) -> String {
    let shown = words.trim().chars().take(QUOTED_CHARS_MAX);
    shown.map(|it| if it.is_control() { ' ' } else { it }).collect()
}
