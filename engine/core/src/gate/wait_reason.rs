//! Why a delivery does not go now.

use std::fmt;

use consign_model::MessageId;

/// What a delivery waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WaitReason {
    Stopped,
    Paused,
    Concurrency,
    /// An application's claim on its mailbox.
    Claim,
    Rate,
    ReceiptCap,
    PartnerDown,
    /// The head of its group.
    Order {
        head: MessageId,
        has_failed: bool,
    },
    After,
    Then,
    NextAttempt,
    Failed,
}

impl WaitReason {
    /// A delivery that is held on purpose is not reminded and cannot stall.
    pub fn is_on_purpose(self) -> bool {
        !matches!(self, WaitReason::Stopped | WaitReason::Concurrency | WaitReason::Claim)
    }

    pub fn name(self) -> &'static str {
        match self {
            WaitReason::Stopped => "stopped",
            WaitReason::Paused => "paused",
            WaitReason::Concurrency => "concurrency",
            WaitReason::Claim => "claim",
            WaitReason::Rate => "rate",
            WaitReason::ReceiptCap => "receipt_cap",
            WaitReason::PartnerDown => "partner_down",
            WaitReason::Order { .. } => "order",
            WaitReason::After => "after",
            WaitReason::Then => "then",
            WaitReason::NextAttempt => "next_attempt",
            WaitReason::Failed => "failed",
        }
    }
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            WaitReason::Stopped => {
                "the target to run: it is stopped, or it or its partner is not configured"
            }
            WaitReason::Paused => "the end of its partner's pause",
            WaitReason::Concurrency => "its turn: the queue is at its concurrency",
            WaitReason::Rate => "its turn at the queue's rate",
            WaitReason::Claim => "an application to claim it from the mailbox",
            WaitReason::ReceiptCap => "receipts: the queue is at max_awaiting_receipt",
            WaitReason::PartnerDown => "the other side, which is down; one delivery is probing it",
            WaitReason::Order { head, has_failed } => {
                let remedy = if *has_failed {
                    " and has failed; redeliver, move or discard that one"
                } else {
                    ""
                };
                return write!(f, "message {head}, which is ahead of it in its group{remedy}");
            }
            WaitReason::After => "the message that it was sent after to be delivered",
            WaitReason::Then => "the route's first targets to have the message",
            WaitReason::NextAttempt => "its next attempt",
            WaitReason::Failed => "a person: it has failed; redeliver, move or discard it",
        })
    }
}
