//! The ways in which a test ends an attempt.

use std::time::Duration;

use consign_core::{AttemptReport, Outcome};
use consign_model::Fault;

/// An [`Outcome`] without its words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Delivered,
    AwaitingReceipt,
    Transient { retry_after: Option<Duration> },
    Failed,
}

impl Ending {
    pub fn report(self, text: &str) -> AttemptReport {
        let fault = Fault::new("test", text);
        AttemptReport::new(match self {
            Ending::Delivered => Outcome::Delivered(text.into()),
            Ending::AwaitingReceipt => Outcome::AwaitingReceipt(text.into()),
            Ending::Transient { retry_after } => Outcome::Transient { fault, retry_after },
            Ending::Failed => Outcome::Failed(fault),
        })
    }
}
