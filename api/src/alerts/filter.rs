//! What selects alerts.

use consign_log::AlertKind;
use consign_runtime::{Hub, SystemAlert, SystemAlertKind};
use serde::Deserialize;
use utoipa::IntoParams;

use super::Alert;
use crate::problem::{Problem, choices};
use crate::values::{CauseId, MessageId};

#[derive(Clone, Default, PartialEq, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct AlertFilter {
    kind: Option<String>,
    cause: Option<CauseId>,
    pub acknowledged: Option<bool>,
    message_id: Option<MessageId>,
    target: Option<String>,
    partner: Option<String>,
}

impl AlertFilter {
    pub fn checked(self) -> Result<AlertFilter, Problem> {
        let of_hub = SystemAlertKind::ALL.iter().map(|kind| kind.name());
        let names: Vec<_> = AlertKind::ALL.iter().map(|kind| kind.name()).chain(of_hub).collect();
        match &self.kind {
            Some(kind) if !names.contains(&kind.as_str()) => {
                Err(Problem::bad_request(format_args!(
                    "kind: `{kind}` is not a kind of alert; the choices are {}",
                    choices(names)
                )))
            }
            _ => Ok(self),
        }
    }

    /// `None` if it selects no alert about a message.
    pub fn for_catalog(&self, is_open: Option<bool>) -> Option<consign_catalog::AlertFilter> {
        let kind = match &self.kind {
            Some(name) => Some(AlertKind::from_name(name)?),
            None => None,
        };
        Some(consign_catalog::AlertFilter {
            is_open,
            is_acknowledged: self.acknowledged,
            kind,
            message: self.message_id.map(|id| id.0),
            target: self.target.clone(),
            partner: self.partner.clone(),
            cause: self.cause.map(|cause| cause.0),
        })
    }

    pub fn system_alerts(&self, hub: &Hub, is_open: Option<bool>) -> Vec<SystemAlert> {
        let mut alerts = hub.system_alerts_where(|alert| {
            self.message_id.is_none() && is_open.is_none_or(|it| it == alert.closed_at.is_none())
        });
        alerts.retain(|alert| self.matches(&Alert::from(alert.clone())));
        alerts
    }

    fn matches(&self, alert: &Alert) -> bool {
        self.acknowledged.is_none_or(|it| it == alert.acknowledged_at.is_some())
            && self.kind.as_ref().is_none_or(|it| it == alert.kind)
            && self.cause.is_none_or(|it| it == alert.cause)
            && (self.target.is_none() || self.target == alert.target)
            && (self.partner.is_none() || self.partner == alert.partner)
    }
}
