//! The settings of an `as2-sender`.

use consign_model::SmolStr;
use schemars::JsonSchema;
use serde::Deserialize;

use consign_config::{As2Overrides, TargetSettings, formats};

/// Sends each message to a partner over AS2, with one queue for each partner.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct As2Sender {
    /// In place of the message's From.
    #[serde(default, with = "formats::StationName")]
    #[schemars(title = "Send as", extend("x-group" = "Relaying"))]
    pub station: Option<SmolStr>,
    /// In place of the message's To.
    #[serde(default, with = "formats::PartnerName")]
    #[schemars(title = "Send to")]
    pub partner: Option<SmolStr>,
}

impl TargetSettings for As2Sender {
    fn as2_overrides(&self) -> Option<As2Overrides<'_>> {
        Some(self.overrides())
    }
}

impl As2Sender {
    pub(crate) fn overrides(&self) -> As2Overrides<'_> {
        As2Overrides { station: self.station.as_ref(), partner: self.partner.as_ref() }
    }
}
