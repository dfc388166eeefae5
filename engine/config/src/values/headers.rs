//! HTTP headers that the configuration adds to requests.

use smol_str::SmolStr;

use super::secret::Secret;

/// In the order and spelling of the file. Any value may be a key, so each is a secret.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ExtraHeaders(pub(crate) Vec<(SmolStr, Secret)>);

impl ExtraHeaders {
    /// Names and values.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.expose()))
    }
}
