//! A duration that remembers its spelling.

use std::fmt;
use std::time::Duration;

use smol_str::SmolStr;

/// A duration that displays as it was written, for messages that quote the setting.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WrittenDuration {
    pub duration: Duration,
    pub text: SmolStr,
}

impl fmt::Display for WrittenDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
