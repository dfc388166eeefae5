//! Both kinds of alert in one form.

use consign_answers::{Alert, CauseId, DeliveryId, MessageId, Time};
use consign_hub::{ConfigEntry, SystemAlert};
use consign_model as model;
use consign_search::{AlertEntry, AlertId};

pub(crate) const SYSTEM_PREFIX: &str = "system-";

pub(crate) fn delivery_of(id: AlertId) -> Option<DeliveryId> {
    id.delivery.map(|index| DeliveryId(model::DeliveryId { message: id.message, index }))
}

pub(crate) fn show_message_alert(alert: AlertEntry) -> Alert {
    let (acknowledged_by, acknowledged_at) = alert.acknowledged.unzip();
    Alert {
        id: alert.id.to_string(),
        kind: alert.id.kind.name().into(),
        message_id: Some(MessageId(alert.id.message)),
        delivery_id: delivery_of(alert.id),
        cause: CauseId(alert.cause),
        target: alert.target,
        partner: alert.partner,
        subject: None,
        text: alert.text,
        raised_at: Time(alert.raised_at),
        acknowledged_by,
        acknowledged_at: acknowledged_at.map(Time),
        closed_at: alert.closed_at.map(Time),
    }
}

pub(crate) fn show_system_alert(alert: SystemAlert) -> Alert {
    let time = |millis| Time(model::Time(millis));
    let (section, name) = match &alert.entry {
        None => ("", ""),
        Some(ConfigEntry::Station(name)) => ("stations", name.as_str()),
        Some(ConfigEntry::Partner(name)) => ("partners", name.as_str()),
        Some(ConfigEntry::Source(name)) => ("sources", name.as_str()),
        Some(ConfigEntry::Target(name)) => ("targets", name.as_str()),
    };
    let target = alert.target.as_deref().unwrap_or_default();
    let cause = CauseId(consign_search::CauseId::new(&[alert.kind.name(), target, section, name]));
    let partner = matches!(alert.entry, Some(ConfigEntry::Partner(_))).then(|| name.to_owned());
    let (acknowledged_by, acknowledged_at) = alert.acknowledged.unzip();
    Alert {
        cause,
        partner,
        id: format!("{SYSTEM_PREFIX}{}", alert.number),
        kind: alert.kind.name().into(),
        message_id: None,
        delivery_id: None,
        target: alert.target,
        subject: Some(alert.subject),
        text: alert.text,
        raised_at: time(alert.raised_at),
        acknowledged_by,
        acknowledged_at: acknowledged_at.map(time),
        closed_at: alert.closed_at.map(time),
    }
}
