//! Alerts about messages and about the hub itself, as one list.

pub(crate) mod acknowledge;
mod filter;
pub(crate) mod groups;
pub(crate) mod list;
pub(crate) mod remedy;

use consign_catalog::{AlertEntry, AlertId};
use consign_config::Section;
use consign_log as log;
use consign_runtime::SystemAlert;
use serde::Serialize;
use utoipa::ToSchema;

use crate::values::{CauseId, DeliveryId, MessageId, Time};

const SYSTEM_PREFIX: &str = "system-";

#[derive(Serialize, ToSchema)]
pub(crate) struct Alert {
    id: String,
    /// `message_failed`, `delivery_stalled`, `message_not_routed` or `receipt_undelivered`; or, about
    /// the hub itself, `certificate_expiring`, `config_refused`, `disk_low`, `file_held`,
    /// `notice_failed`, `partner_down`, `partner_refused`, `restore_held`, `retention_blocked`,
    /// `source_failed` or `target_failed`.
    kind: &'static str,
    /// Shared by the alerts that one remedy ends.
    cause: CauseId,
    /// Null for an alert about the hub itself.
    message_id: Option<MessageId>,
    delivery_id: Option<DeliveryId>,
    target: Option<String>,
    /// The one that the delivery is for, the other party of the message, or the one that is at fault.
    partner: Option<String>,
    /// What an alert about the hub itself concerns.
    subject: Option<String>,
    text: String,
    raised_at: Time,
    acknowledged_by: Option<String>,
    acknowledged_at: Option<Time>,
    /// When its cause went away.
    closed_at: Option<Time>,
}

pub(crate) fn delivery_of(id: AlertId) -> Option<DeliveryId> {
    id.delivery.map(|index| DeliveryId(log::DeliveryId { message: id.message, index }))
}

impl From<AlertEntry> for Alert {
    fn from(alert: AlertEntry) -> Alert {
        let (acknowledged_by, acknowledged_at) = alert.acknowledged.unzip();
        Alert {
            id: alert.id.to_string(),
            kind: alert.id.kind.name(),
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
}

impl From<SystemAlert> for Alert {
    fn from(alert: SystemAlert) -> Alert {
        let time = |millis| Time(log::Time(millis));
        let (section, name) = alert.entry().unzip();
        let target = alert.target.as_deref().unwrap_or_default();
        let parts = [
            alert.kind.name(),
            target,
            section.map_or("", Section::name),
            name.unwrap_or_default(),
        ];
        let cause = CauseId(consign_catalog::CauseId::new(&parts));
        let partner = name.filter(|_| section == Some(Section::Partners)).map(str::to_owned);
        let (acknowledged_by, acknowledged_at) = alert.acknowledged.unzip();
        Alert {
            cause,
            partner,
            id: format!("{SYSTEM_PREFIX}{}", alert.number),
            kind: alert.kind.name(),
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
}
