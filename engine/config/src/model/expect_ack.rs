//! A partner's `expect_ack`: which documents it must acknowledge, and how soon.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;

use super::conditions::DocumentType;
use crate::define_formats;
use crate::formats::{self, Format, List};
use crate::read::Setting;

/// Nobody acknowledges these.
const ACKNOWLEDGEMENTS: [&str; 4] = ["997", "999", "TA1", "CONTRL"];

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct ExpectAck {
    /// From delivery until a missing 997, 999 or CONTRL raises an alert.
    #[serde(with = "formats::Duration")]
    #[schemars(example = &"4h")]
    pub within: Duration,
    /// Without it, every EDI document but an acknowledgement.
    #[serde(default, with = "List::<AcknowledgedType>")]
    #[schemars(example = &["810", "INVOIC"])]
    pub document_type: Vec<SmolStr>,
}

define_formats! {
    pub(super) ExpectAckTable: ExpectAck = Setting::read, written as ExpectAck {};
    AcknowledgedType: SmolStr = acknowledged_type, written as formats::Text {};
}

fn is_acknowledgement(document_type: &str) -> bool {
    ACKNOWLEDGEMENTS.iter().any(|it| it.eq_ignore_ascii_case(document_type))
}

fn acknowledged_type(setting: &Setting) -> Option<SmolStr> {
    let text = DocumentType::read(setting)?;
    if !is_acknowledgement(&text) {
        return Some(text);
    }
    setting.refuse(format!(
        "a {text} is itself an acknowledgement; name the documents that you send, such as \"810\""
    ))
}

impl ExpectAck {
    pub fn covers(&self, document_type: &str) -> bool {
        let is_listed = self.document_type.iter().any(|it| it.eq_ignore_ascii_case(document_type));
        is_listed || self.document_type.is_empty() && !is_acknowledgement(document_type)
    }
}
