//! The kinds of finding, each with its cause and its repair.

use std::hash::{DefaultHasher, Hash, Hasher};

use consign_answers::FindingKind;
use consign_hub::split::UNKNOWN_EDI_RECEIVER;
use consign_model::{MessageId, SmolStr, Status};

/// What the members of one finding have in common.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum FindingCause {
    NowRouted,
    NowAddressed,
    ReceiptNowFits,
    Unaddressed { error: ErrorKey },
    Incomplete { target: SmolStr, error: ErrorKey },
    Failed { target: SmolStr, error: ErrorKey },
    TargetGone { target: SmolStr },
    PartnerGone { target: SmolStr, partner: SmolStr },
    StrayReceipt,
    LeftByCrash,
}

/// A fault's code and subject.
pub(crate) type ErrorKey = (SmolStr, Option<SmolStr>);

pub(crate) struct Members {
    /// The cause in full, as the first member has it.
    pub text: String,
    pub messages: Vec<FindingMember>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FindingMember {
    pub id: MessageId,
    pub revision: u32,
    pub status: Option<Status>,
    /// If the cause concerns one delivery.
    pub delivery: Option<u16>,
}

pub(crate) fn id_of(identity: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

impl FindingCause {
    pub fn kind(&self) -> FindingKind {
        match self {
            FindingCause::NowRouted | FindingCause::NowAddressed | FindingCause::ReceiptNowFits => {
                FindingKind::Ready
            }
            FindingCause::Incomplete { .. } | FindingCause::Unaddressed { .. } => {
                FindingKind::Incomplete
            }
            FindingCause::Failed { .. } => FindingKind::FailedOperation,
            FindingCause::TargetGone { .. }
            | FindingCause::PartnerGone { .. }
            | FindingCause::StrayReceipt
            | FindingCause::LeftByCrash => FindingKind::Orphan,
        }
    }

    pub fn target(&self) -> Option<&SmolStr> {
        match self {
            FindingCause::Incomplete { target, .. }
            | FindingCause::Failed { target, .. }
            | FindingCause::TargetGone { target }
            | FindingCause::PartnerGone { target, .. } => Some(target),
            _ => None,
        }
    }

    pub fn partner(&self) -> Option<&SmolStr> {
        match self {
            FindingCause::PartnerGone { partner, .. } => Some(partner),
            _ => None,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            FindingCause::NowRouted => "not routed, and a route now matches".into(),
            FindingCause::NowAddressed => {
                "its EDI receiver was unknown, and a partner now has that ID".into()
            }
            FindingCause::ReceiptNowFits => {
                "a stored receipt now matches a delivery and verifies".into()
            }
            FindingCause::Incomplete { error: (code, _), .. }
            | FindingCause::Unaddressed { error: (code, _) }
            | FindingCause::Failed { error: (code, _), .. } => code.to_string(),
            FindingCause::TargetGone { target } => {
                format!("target {target} is no longer configured")
            }
            FindingCause::PartnerGone { partner, .. } => {
                format!("partner {partner} is no longer configured")
            }
            FindingCause::StrayReceipt => {
                "a stored receipt matches nothing we sent, or does not verify".into()
            }
            FindingCause::LeftByCrash => {
                "left as Received by a crash; its sender got no receipt".into()
            }
        }
    }

    pub fn repair(&self) -> &'static str {
        match self {
            FindingCause::NowRouted | FindingCause::NowAddressed => "dispatch it",
            FindingCause::Unaddressed { error: (code, _) } if code == UNKNOWN_EDI_RECEIVER => {
                "add the ID to a partner's `edi_ids`; the finding is then ready to dispatch"
            }
            FindingCause::Unaddressed { .. } => "submit the content again, and discard the message",
            FindingCause::ReceiptNowFits => "apply the receipt",
            FindingCause::Incomplete { .. } => {
                "mend the target and give `retry`, supply `from`, `to` or `file_name`, or choose another target with `to_target`"
            }
            FindingCause::Failed { .. } => "redeliver the group",
            FindingCause::TargetGone { .. } => {
                "move the delivery to another target with `to_target`, or else discard it and keep its message"
            }
            FindingCause::PartnerGone { .. } => {
                "give the partner's new name in `to`, move the delivery with `to_target`, or else discard it and keep its message"
            }
            FindingCause::StrayReceipt | FindingCause::LeftByCrash => "purge: remove it",
        }
    }
}
