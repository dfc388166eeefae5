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
        AckOverdue = "ack_overdue",
        AckRejected = "ack_rejected",
    }
}

impl AlertKind {
    /// Whether it is about an EDI acknowledgement, and so about a delivery that has not failed.
    pub fn is_about_ack(self) -> bool {
        matches!(self, AlertKind::AckOverdue | AlertKind::AckRejected)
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
