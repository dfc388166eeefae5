//! An alert about one message.

use rkyv::{Archive, Deserialize, Serialize};
use smol_str::SmolStr;

use crate::Time;

named! {
    AlertKind {
        MessageFailed = "message_failed",
        DeliveryStalled = "delivery_stalled",
        MessageNotRouted = "message_not_routed",
        ReceiptUndelivered = "receipt_undelivered",
    }
}

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Alert {
    pub kind: AlertKind,
    pub delivery: Option<u16>,
    /// The revision that raised it.
    pub revision: u32,
    pub raised_at: Time,
    pub acknowledged: Option<(SmolStr, Time)>,
}
