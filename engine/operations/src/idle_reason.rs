//! Why a target makes no attempts, and the remedy for each reason.

use consign_answers::{Remedy, RemedyAction};
use consign_hub::{Hub, Service, ServiceRole, ServiceState};
use consign_model::QueueKey;

/// Each names the target, except for `PartnerRemoved`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IdleReason<'a> {
    TargetRemoved(&'a str),
    PartnerRemoved(&'a str),
    Held(&'a str),
    Stopped(&'a str),
    Failed(&'a str),
    Busy(&'a str),
}

impl IdleReason<'_> {
    /// `None` for the receipts that we owe, which have no target.
    pub fn of<'a>(hub: &Hub, services: &[Service], queue: &'a QueueKey) -> Option<IdleReason<'a>> {
        let target = queue.target()?;
        let is_it = |it: &&Service| it.role == ServiceRole::Target && it.name == *target;
        let removed_partner = queue.partner().filter(|it| !hub.config().partners.contains_key(*it));
        Some(match (services.iter().find(is_it), removed_partner) {
            (None, _) => IdleReason::TargetRemoved(target),
            (_, Some(partner)) => IdleReason::PartnerRemoved(partner),
            (Some(service), _) if service.is_held => IdleReason::Held(target),
            (Some(service), _) => match service.state {
                ServiceState::Stopped => IdleReason::Stopped(target),
                ServiceState::Failed => IdleReason::Failed(target),
                ServiceState::Running => IdleReason::Busy(target),
            },
        })
    }

    pub fn is_removed(self) -> bool {
        matches!(self, IdleReason::TargetRemoved(_) | IdleReason::PartnerRemoved(_))
    }

    pub fn describe(self) -> String {
        match self {
            IdleReason::TargetRemoved(target) => format!(
                "target {target} is no longer configured; put it back, or move or discard what waits"
            ),
            IdleReason::PartnerRemoved(partner) => format!(
                "partner {partner} is no longer configured; put it back, or give its new name in \
                 reconciliation"
            ),
            IdleReason::Held(target) => {
                format!("target {target} is held since a restore; release it")
            }
            IdleReason::Stopped(target) => {
                format!("target {target} is stopped; start it, and what waits goes on by itself")
            }
            IdleReason::Failed(target) => {
                format!("target {target} cannot work; its service says why")
            }
            IdleReason::Busy(target) => {
                format!("target {target} cannot keep up; wait, or raise its concurrency")
            }
        }
    }

    pub fn remedy(self) -> Remedy {
        match self {
            IdleReason::TargetRemoved(_) | IdleReason::PartnerRemoved(_) => {
                Remedy::new(RemedyAction::SeeReconciliation)
            }
            IdleReason::Held(_) | IdleReason::Failed(_) => Remedy::new(RemedyAction::SeeServices),
            IdleReason::Stopped(target) => Remedy::of(RemedyAction::StartTarget, target),
            IdleReason::Busy(target) => Remedy::of(RemedyAction::EditTarget, target),
        }
    }
}
