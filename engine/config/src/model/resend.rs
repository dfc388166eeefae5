//! A partner's `resend`: sending a request again when its asynchronous receipt is overdue.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::partner::{Partner, Receipt};
use crate::define_formats;
use crate::formats::{self, Format};
use crate::read::Setting;

/// Each resend adds lines to the message's history.
const TIMES_MAX: u32 = 100;

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Resend {
    /// How long to wait for the receipt before each resend. Only for a partner that detects repeats.
    #[serde(with = "formats::Duration")]
    #[schemars(example = &"2h")]
    pub after: Duration,
    /// The most resends of one message.
    #[serde(with = "Times")]
    #[schemars(extend("default" = 1))]
    pub times: u32,
}

define_formats! {
    pub(super) ResendTable: Resend = Setting::read, written as Resend {};
    Times: u32 = times, written as u32 { "minimum": 1, "maximum": TIMES_MAX };
}

fn times(setting: &Setting) -> Option<u32> {
    let times = Some(formats::Count::read(setting)?).filter(|times| *times <= TIMES_MAX);
    times.or_else(|| setting.refuse(format!("is too many; use 1 to {TIMES_MAX}")))
}

/// Reports a `resend` that could never happen.
pub(super) fn check(partner: &Partner, table: &Setting) {
    let Some(resend) = &partner.resend else { return };
    if table.has_refused("receipt") || table.has_refused("receipt_timeout") {
        return;
    }
    if partner.receipt != Receipt::Async {
        table.at("resend").error(
            "is only for asynchronous receipts; set receipt = \"async\", or remove `resend`",
        );
    } else if resend.after >= partner.receipt_timeout.duration {
        table.at("resend").at("after").error(format!(
            "is not shorter than `receipt_timeout`, {}, so the delivery would fail first; shorten \
             it, or lengthen that",
            partner.receipt_timeout.text
        ));
    }
}
