//! The kinds of finding, each with its cause and its repair.

use std::hash::{DefaultHasher, Hash, Hasher};

use consign_log::{MessageId, SmolStr, Status};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FindingKind {
    Ready,
    Incomplete,
    FailedOperation,
    Orphan,
    Duplicate,
}

/// What the members of one finding have in common.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Cause {
    NowRouted,
    ReceiptNowFits,
    Incomplete { target: SmolStr, pattern: String },
    Failed { target: SmolStr, pattern: String },
    TargetGone { target: SmolStr },
    PartnerGone { target: SmolStr, partner: SmolStr },
    StrayReceipt,
    LeftByCrash,
}

pub(super) struct Members {
    /// The cause in full, as the first member has it.
    pub text: String,
    pub messages: Vec<Member>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Member {
    pub id: MessageId,
    pub revision: u32,
    pub status: Option<Status>,
    /// If the cause concerns one delivery.
    pub delivery: Option<u16>,
}

pub(super) fn id_of(identity: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

impl Cause {
    pub fn kind(&self) -> FindingKind {
        match self {
            Cause::NowRouted | Cause::ReceiptNowFits => FindingKind::Ready,
            Cause::Incomplete { .. } => FindingKind::Incomplete,
            Cause::Failed { .. } => FindingKind::FailedOperation,
            Cause::TargetGone { .. }
            | Cause::PartnerGone { .. }
            | Cause::StrayReceipt
            | Cause::LeftByCrash => FindingKind::Orphan,
        }
    }

    pub fn target(&self) -> Option<&SmolStr> {
        match self {
            Cause::Incomplete { target, .. }
            | Cause::Failed { target, .. }
            | Cause::TargetGone { target }
            | Cause::PartnerGone { target, .. } => Some(target),
            _ => None,
        }
    }

    pub fn partner(&self) -> Option<&SmolStr> {
        match self {
            Cause::PartnerGone { partner, .. } => Some(partner),
            _ => None,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Cause::NowRouted => "not routed, and a route now matches".into(),
            Cause::ReceiptNowFits => "a stored receipt now matches a delivery and verifies".into(),
            Cause::Incomplete { pattern, .. } | Cause::Failed { pattern, .. } => pattern.clone(),
            Cause::TargetGone { target } => format!("target {target} is no longer configured"),
            Cause::PartnerGone { partner, .. } => {
                format!("partner {partner} is no longer configured")
            }
            Cause::StrayReceipt => {
                "a stored receipt matches nothing we sent, or does not verify".into()
            }
            Cause::LeftByCrash => "left as Received by a crash; its sender got no receipt".into(),
        }
    }

    pub fn repair(&self) -> &'static str {
        match self {
            Cause::NowRouted => "dispatch it",
            Cause::ReceiptNowFits => "apply the receipt",
            Cause::Incomplete { .. } => {
                "mend the target and give `retry`, supply `from`, `to` or `file_name`, or choose another target with `to_target`"
            }
            Cause::Failed { .. } => "redeliver the group",
            Cause::TargetGone { .. } => {
                "move the delivery to another target with `to_target`, or else discard it and keep its message"
            }
            Cause::PartnerGone { .. } => {
                "give the partner's new name in `to`, move the delivery with `to_target`, or else discard it and keep its message"
            }
            Cause::StrayReceipt | Cause::LeftByCrash => "purge: remove it",
        }
    }
}
