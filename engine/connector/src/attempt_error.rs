//! The ways in which an attempt ends without a delivery.

use std::time::Duration;

use consign_core::{AttemptReport, Outcome};
use consign_hub::{HubError, SpoolError, StorageError, StorageErrorKind};
use consign_model::Fault;

#[derive(Debug)]
pub struct AttemptError(Box<AttemptReport>);

impl AttemptError {
    /// The delivery is tried again, as its retry policy allows.
    pub fn temporary(fault: Fault) -> Self {
        Self::retry_after(fault, None)
    }

    /// As [`AttemptError::temporary`], and no sooner than the other side has asked for.
    pub fn retry_after(fault: Fault, retry_after: Option<Duration>) -> Self {
        Self(Box::new(AttemptReport::new(Outcome::Transient { fault, retry_after })))
    }

    /// Trying again would not help, so the delivery fails and needs a person.
    pub fn permanent(fault: Fault) -> Self {
        Self(Box::new(AttemptReport::new(Outcome::Failed(fault))))
    }

    /// Say so whenever the other side may have the message: it guards against a second copy.
    pub fn may_have_arrived(mut self, may_have_arrived: bool) -> Self {
        self.0.may_have_arrived = may_have_arrived;
        self
    }

    /// The fault says nothing about the other side, which therefore does not count as down.
    pub fn own_fault(mut self, is_own_fault: bool) -> Self {
        self.0.is_own_fault = is_own_fault;
        self
    }
}

impl From<AttemptError> for AttemptReport {
    fn from(error: AttemptError) -> Self {
        *error.0
    }
}

impl From<StorageError> for AttemptError {
    fn from(error: StorageError) -> Self {
        match error.kind {
            StorageErrorKind::Damaged => Self::permanent(Fault::new("storage_damaged", error)),
            _ => HubError::from(error).into(),
        }
    }
}

impl From<HubError> for AttemptError {
    fn from(error: HubError) -> Self {
        Self::temporary(Fault::new("storage_failed", error)).own_fault(true)
    }
}

impl From<SpoolError> for AttemptError {
    fn from(error: SpoolError) -> Self {
        match error {
            SpoolError::LowSpace => Self::temporary(Fault::new("disk_low", error)).own_fault(true),
            SpoolError::Hub(error) => error.into(),
        }
    }
}
