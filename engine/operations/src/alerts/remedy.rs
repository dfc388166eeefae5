//! What a person can do about a group of alerts.

use consign_answers::{ActionKind, Remedy, RemedyAction};
use consign_config::Config;
use consign_hub::{ConfigEntry, Hub, Service, SystemAlert, SystemAlertKind};
use consign_model::{AlertKind, Facts};
use consign_search::AlertEntry;

use crate::idle_reason::IdleReason;
use crate::messages::allowed::{AllowedActions, allowed_actions};

/// The text and the remedies for a group, by what its newest message allows now.
pub(crate) fn remedies_for_message_alert(
    hub: &Hub,
    services: &[Service],
    alert: &AlertEntry,
    (state, facts): &(consign_model::State, Facts),
) -> (String, Vec<Remedy>) {
    let index = alert.id.delivery;
    let delivery = index.and_then(|index| state.deliveries.get(usize::from(index)));
    if let Some(ack) =
        delivery.and_then(|it| it.ack.as_ref()).filter(|_| alert.id.kind.is_about_ack())
    {
        let is_configured = hub.config().partners.contains_key(&ack.partner);
        let edit = is_configured.then(|| Remedy::of(RemedyAction::EditPartner, &ack.partner));
        let remedies = [Remedy::new(RemedyAction::CloseAck)].into_iter().chain(edit);
        return (alert.text.clone(), remedies.collect());
    }
    let queue = delivery.map(|it| &it.queue);
    let idle_reason = queue.and_then(|queue| IdleReason::of(hub, services, queue));
    if let Some(reason) = idle_reason.filter(|_| alert.id.kind == AlertKind::DeliveryStalled) {
        return (reason.describe(), vec![reason.remedy()]);
    }
    let allowed = AllowedActions(allowed_actions(hub, alert.id.message, state, facts, index));
    let bulk = [
        (ActionKind::Redeliver, RemedyAction::Redeliver),
        (ActionKind::Redispatch, RemedyAction::Redispatch),
        (ActionKind::Move, RemedyAction::Move),
        (ActionKind::Discard, RemedyAction::Discard),
    ];
    let bulk = bulk.into_iter().filter(|&(verb, _)| allowed.allows(verb, index));
    let mut remedies: Vec<_> = bulk.map(|(_, action)| Remedy::new(action)).collect();
    if alert.id.kind == AlertKind::MessageNotRouted {
        let position = usize::from(allowed.allows(ActionKind::Redispatch, None));
        remedies.insert(position, Remedy::of(RemedyAction::TestRoutes, alert.id.message));
    }
    remedies.extend(match (queue.and_then(|it| it.partner()), idle_reason) {
        (Some(partner), _) if hub.config().partners.contains_key(partner) => {
            Some(Remedy::of(RemedyAction::EditPartner, partner))
        }
        (_, Some(reason)) if reason.is_removed() => Some(reason.remedy()),
        _ => queue.map(|queue| match queue.target() {
            Some(target) => Remedy::of(RemedyAction::EditTarget, target),
            None => Remedy::new(RemedyAction::SeeReconciliation),
        }),
    });
    (alert.text.clone(), remedies)
}

/// For an alert about a source or target that cannot use its server.
fn connection_test(config: &Config, alert: &SystemAlert) -> Option<Remedy> {
    match alert.kind {
        SystemAlertKind::SourceFailed => {
            let source = config.sources.get(alert.subject.as_str())?;
            let test = source.settings.test_connection();
            test.map(|_| Remedy::of(RemedyAction::TestSource, &source.name))
        }
        SystemAlertKind::TargetFailed | SystemAlertKind::PartnerDown => {
            let target = config.targets.get(alert.target.as_deref()?)?;
            let test = target.settings.test_connection();
            test.map(|_| Remedy::of(RemedyAction::TestTarget, &target.name))
        }
        _ => None,
    }
}

pub(crate) fn remedies_for_system_alert(config: &Config, alert: &SystemAlert) -> Vec<Remedy> {
    use RemedyAction::*;
    let partner = match &alert.entry {
        Some(ConfigEntry::Partner(name)) => Some(name),
        _ => None,
    };
    let mut remedies = match alert.kind {
        SystemAlertKind::CertificateExpiring => Vec::new(),
        SystemAlertKind::NodeLost => vec![Remedy::new(SeeCluster)],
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
        SystemAlertKind::TokenExpiring => vec![Remedy::new(SeeTokens)],
        SystemAlertKind::NoticeFailed => vec![Remedy::new(EditMail)],
        SystemAlertKind::PartnerRefused => vec![Remedy::of(SeeRefused, &alert.subject)],
        SystemAlertKind::PartnerDown => {
            let target = alert.target.as_ref();
            let test = target.and(partner).map(|name| Remedy::of(TestPartner, name));
            test.into_iter().chain(target.map(|target| Remedy::of(SeeQueue, target))).collect()
        }
    };
    remedies.extend(alert.entry.as_ref().map(|entry| match entry {
        ConfigEntry::Station(name) => Remedy::of(EditStation, name),
        ConfigEntry::Partner(name) => Remedy::of(EditPartner, name),
        ConfigEntry::Source(name) => Remedy::of(EditSource, name),
        ConfigEntry::Target(name) => Remedy::of(EditTarget, name),
    }));
    connection_test(config, alert).into_iter().chain(remedies).collect()
}
