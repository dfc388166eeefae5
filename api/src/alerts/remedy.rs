//! What a person can do about a group of alerts.

use consign_catalog::AlertEntry;
use consign_config::Section;
use consign_log::{AlertKind, Facts};
use consign_runtime::{Hub, Service, ServiceRole, ServiceState, SystemAlert, SystemAlertKind};
use serde::Serialize;
use utoipa::ToSchema;

use crate::messages::allowed::{self, AllowedActions, Verb};

/// A step towards the end of a fault.
#[derive(Serialize, ToSchema)]
pub(crate) struct Remedy {
    action: RemedyAction,
    /// What the action is for, if it takes a name.
    name: Option<String>,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RemedyAction {
    /// This and the next three are the bulk actions, with the filter `cause`.
    Redeliver,
    Redispatch,
    Move,
    Discard,
    /// Ask why the message of this ID is not routed.
    TestRoutes,
    TestPartner,
    StartTarget,
    /// This and the next three: look at that entry of the configuration.
    EditPartner,
    EditStation,
    EditSource,
    EditTarget,
    EditFile,
    EditMail,
    SeeQueue,
    /// The messages of this partner that were refused.
    SeeRefused,
    SeeServices,
    SeeStorage,
    SeeReconciliation,
}

impl Remedy {
    pub fn new(action: RemedyAction) -> Remedy {
        Remedy { action, name: None }
    }

    pub fn of(action: RemedyAction, name: impl ToString) -> Remedy {
        Remedy { action, name: Some(name.to_string()) }
    }
}

/// Why a target makes no attempts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standstill {
    TargetRemoved,
    PartnerRemoved,
    Held,
    Stopped,
    Failed,
    Busy,
}

impl Standstill {
    pub fn of(hub: &Hub, services: &[Service], target: &str, partner: &str) -> Standstill {
        let is_it = |it: &&Service| it.role == ServiceRole::Target && it.name == target;
        match services.iter().find(is_it) {
            None => Standstill::TargetRemoved,
            _ if !partner.is_empty() && !hub.config().partners.contains_key(partner) => {
                Standstill::PartnerRemoved
            }
            Some(service) if service.is_held => Standstill::Held,
            Some(service) => match service.state {
                ServiceState::Stopped => Standstill::Stopped,
                ServiceState::Failed => Standstill::Failed,
                ServiceState::Running => Standstill::Busy,
            },
        }
    }

    pub fn describe(self, target: &str, partner: &str) -> String {
        match self {
            Standstill::TargetRemoved => format!(
                "target {target} is no longer configured; put it back, or move or discard what waits"
            ),
            Standstill::PartnerRemoved => format!(
                "partner {partner} is no longer configured; put it back, or give its new name in \
                 reconciliation"
            ),
            Standstill::Held => format!("target {target} is held since a restore; release it"),
            Standstill::Stopped => {
                format!("target {target} is stopped; start it, and what waits goes on by itself")
            }
            Standstill::Failed => format!("target {target} cannot work; its service says why"),
            Standstill::Busy => {
                format!("target {target} cannot keep up; wait, or raise its concurrency")
            }
        }
    }

    pub fn remedy(self, target: &str) -> Remedy {
        match self {
            Standstill::TargetRemoved | Standstill::PartnerRemoved => {
                Remedy::new(RemedyAction::SeeReconciliation)
            }
            Standstill::Held | Standstill::Failed => Remedy::new(RemedyAction::SeeServices),
            Standstill::Stopped => Remedy::of(RemedyAction::StartTarget, target),
            Standstill::Busy => Remedy::of(RemedyAction::EditTarget, target),
        }
    }
}

/// The text and the remedies for a group, by what its newest message allows now.
pub(super) fn of_message_alert(
    hub: &Hub,
    services: &[Service],
    alert: &AlertEntry,
    (state, facts): &(consign_log::State, Facts),
) -> (String, Vec<Remedy>) {
    let index = alert.id.delivery;
    let delivery = index.and_then(|index| state.deliveries.get(usize::from(index)));
    let (target, partner) = delivery.map_or(("", ""), |it| (&it.target, &it.partner));
    let standstill = Standstill::of(hub, services, target, partner);
    if alert.id.kind == AlertKind::DeliveryStalled {
        return (standstill.describe(target, partner), vec![standstill.remedy(target)]);
    }
    let allowed = AllowedActions(allowed::on(hub, alert.id.message, state, facts, index));
    let bulk = [
        (Verb::Redeliver, RemedyAction::Redeliver),
        (Verb::Redispatch, RemedyAction::Redispatch),
        (Verb::Move, RemedyAction::Move),
        (Verb::Discard, RemedyAction::Discard),
    ];
    let bulk = bulk.into_iter().filter(|&(verb, _)| allowed.allows(verb, index));
    let mut remedies: Vec<_> = bulk.map(|(_, action)| Remedy::new(action)).collect();
    if alert.id.kind == AlertKind::MessageNotRouted {
        let position = usize::from(allowed.allows(Verb::Redispatch, None));
        remedies.insert(position, Remedy::of(RemedyAction::TestRoutes, alert.id.message));
    }
    remedies.extend(match standstill {
        _ if delivery.is_none() => None,
        _ if hub.config().partners.contains_key(partner) => {
            Some(Remedy::of(RemedyAction::EditPartner, partner))
        }
        Standstill::TargetRemoved | Standstill::PartnerRemoved => Some(standstill.remedy(target)),
        _ => Some(Remedy::of(RemedyAction::EditTarget, target)),
    });
    (alert.text.clone(), remedies)
}

pub(super) fn of_system_alert(alert: &SystemAlert) -> Vec<Remedy> {
    use RemedyAction::*;
    let entry = alert.entry();
    let name = entry.map(|(_, name)| name).unwrap_or_default();
    let mut remedies = match alert.kind {
        SystemAlertKind::CertificateExpiring => Vec::new(),
        SystemAlertKind::SourceFailed
        | SystemAlertKind::TargetFailed
        | SystemAlertKind::FileHeld
        | SystemAlertKind::RestoreHeld => {
            vec![Remedy::new(SeeServices)]
        }
        SystemAlertKind::ConfigRefused => vec![Remedy::new(EditFile)],
        SystemAlertKind::DiskLow | SystemAlertKind::RetentionBlocked => {
            vec![Remedy::new(SeeStorage)]
        }
        SystemAlertKind::NoticeFailed => vec![Remedy::new(EditMail)],
        SystemAlertKind::PartnerRefused => vec![Remedy::of(SeeRefused, name)],
        SystemAlertKind::PartnerDown => {
            let is_partner = matches!(entry, Some((Section::Partners, _)));
            let target = alert.target.as_ref();
            let test = target.filter(|_| is_partner).map(|_| Remedy::of(TestPartner, name));
            test.into_iter().chain(target.map(|target| Remedy::of(SeeQueue, target))).collect()
        }
    };
    remedies.extend(entry.map(|(section, name)| {
        let action = match section {
            Section::Stations => EditStation,
            Section::Partners => EditPartner,
            Section::Sources => EditSource,
            _ => EditTarget,
        };
        Remedy::of(action, name)
    }));
    remedies
}
