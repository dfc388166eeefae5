//! Why a target makes no attempts, and the remedy for each reason.

use consign_answers::{Remedy, RemedyAction};
use consign_hub::{Hub, Rules, Service, ServiceRole, ServiceState};
use consign_model::QueueKey;

/// Each names the target, or the partner where its own name says so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IdleReason<'a> {
    TargetRemoved(&'a str),
    PartnerRemoved(&'a str),
    PartnerPaused(&'a str),
    Held(&'a str),
    Stopped(&'a str),
    Failed(&'a str),
    Busy(&'a str),
    /// As `Busy`, where the partner sets the concurrency.
    PartnerBusy(&'a str),
    Unclaimed(&'a str),
}

impl IdleReason<'_> {
    /// `None` for the receipts that we owe, which have no target.
    pub fn of<'a>(hub: &Hub, services: &[Service], queue: &'a QueueKey) -> Option<IdleReason<'a>> {
        let target = queue.target()?;
        let is_it = |it: &&Service| it.role == ServiceRole::Target && it.name == *target;
        let removed_partner = queue.partner().filter(|it| !hub.config().partners.contains_key(*it));
        let partner = queue.partner().and_then(|name| hub.config().partners.get(name).cloned());
        let has_own_concurrency = partner.is_some_and(|partner| partner.concurrency.is_some());
        Some(match (services.iter().find(is_it), removed_partner) {
            (None, _) => IdleReason::TargetRemoved(target),
            (_, Some(partner)) => IdleReason::PartnerRemoved(partner),
            _ if hub.rules().pause_of(queue).is_some() => {
                IdleReason::PartnerPaused(queue.recipient())
            }
            (Some(service), _) if service.is_held => IdleReason::Held(target),
            (Some(service), _) => match service.state {
                ServiceState::Stopped => IdleReason::Stopped(target),
                ServiceState::Failed => IdleReason::Failed(target),
                ServiceState::Running if hub.rules().queue(queue).is_mailbox => {
                    IdleReason::Unclaimed(target)
                }
                ServiceState::Running if has_own_concurrency => {
                    IdleReason::PartnerBusy(queue.recipient())
                }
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
            IdleReason::PartnerPaused(partner) => {
                format!(
                    "partner {partner} is paused; what waits goes on by itself when the pause ends"
                )
            }
            IdleReason::PartnerBusy(partner) => {
                format!(
                    "the queue of partner {partner} cannot keep up; wait, or raise the partner's concurrency"
                )
            }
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
            IdleReason::Unclaimed(target) => format!(
                "no application has claimed it from mailbox {target}; check that one runs and keeps up"
            ),
        }
    }

    pub fn remedy(self) -> Remedy {
        match self {
            IdleReason::TargetRemoved(_) | IdleReason::PartnerRemoved(_) => {
                Remedy::new(RemedyAction::SeeReconciliation)
            }
            IdleReason::PartnerPaused(partner) => Remedy::of(RemedyAction::ResumePartner, partner),
            IdleReason::PartnerBusy(partner) => Remedy::of(RemedyAction::EditPartner, partner),
            IdleReason::Held(_) | IdleReason::Failed(_) => Remedy::new(RemedyAction::SeeServices),
            IdleReason::Stopped(target) => Remedy::of(RemedyAction::StartTarget, target),
            IdleReason::Busy(target) | IdleReason::Unclaimed(target) => {
                Remedy::of(RemedyAction::EditTarget, target)
            }
        }
    }
}
