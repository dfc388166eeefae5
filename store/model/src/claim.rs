//! An application's claim on a delivery in a mailbox, and the lease that proves it.

use std::fmt;
use std::str::FromStr;

use rkyv::{Archive, Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{BadId, DeliveryId, Time};

named! {
    /// How the holder of a lease has ended it.
    ClaimEnd {
        Acknowledged = "acknowledged",
        Released = "released",
        Failed = "failed",
    }
}

/// The latest claim on a delivery. It outlasts its lease, so that its holder can repeat a request
/// whose answer was lost.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    /// The user or token that made it.
    pub holder: SmolStr,
    /// Random. A count of the claims would come again after a restore.
    pub nonce: u64,
    pub made_at: Time,
    /// `None` while the lease runs, and after it has expired.
    pub end: Option<ClaimEnd>,
}

/// Names one claim. As text, it is the `lease` of the API.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LeaseId {
    pub delivery: DeliveryId,
    pub nonce: u64,
}

impl fmt::Display for LeaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:016x}", self.delivery, self.nonce)
    }
}

impl FromStr for LeaseId {
    type Err = BadId;
    fn from_str(text: &str) -> Result<LeaseId, BadId> {
        let (delivery, nonce) = text.split_once('.').ok_or(BadId)?;
        let nonce = u64::from_str_radix(nonce, 16).map_err(|_| BadId)?;
        Ok(LeaseId { delivery: delivery.parse()?, nonce })
    }
}
