//! What selects alerts.

use consign_answers::{Alert, CauseId, MessageId, choices};
use consign_hub::{SystemAlert, SystemAlertKind};
use consign_model::AlertKind;
use serde::Deserialize;
use utoipa::IntoParams;

use super::view::show_system_alert;
use crate::Operations;
use crate::error::Error;

#[derive(Clone, Default, PartialEq, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AlertFilter {
    pub kind: Option<String>,
    pub cause: Option<CauseId>,
    pub acknowledged: Option<bool>,
    pub message_id: Option<MessageId>,
    pub target: Option<String>,
    pub partner: Option<String>,
}

impl AlertFilter {
    pub(crate) fn checked(self) -> Result<AlertFilter, Error> {
        let of_hub = SystemAlertKind::ALL.iter().map(|kind| kind.name());
        let names: Vec<_> = AlertKind::ALL.iter().map(|kind| kind.name()).chain(of_hub).collect();
        match &self.kind {
            Some(kind) if !names.contains(&kind.as_str()) => Err(Error::malformed(format_args!(
                "kind: `{kind}` is not a kind of alert; the choices are {}",
                choices(names)
            ))),
            _ => Ok(self),
        }
    }

    /// `None` if it selects no alert about a message.
    pub(crate) fn for_search(&self, is_open: Option<bool>) -> Option<consign_search::AlertFilter> {
        let kind = match &self.kind {
            Some(name) => Some(AlertKind::from_name(name)?),
            None => None,
        };
        Some(consign_search::AlertFilter {
            is_open,
            is_acknowledged: self.acknowledged,
            kind,
            message: self.message_id.map(|id| id.0),
            target: self.target.clone(),
            partner: self.partner.clone(),
            cause: self.cause.map(|cause| cause.0),
            ..Default::default()
        })
    }

    pub(crate) fn system_alerts(
        &self,
        ops: &Operations,
        is_open: Option<bool>,
    ) -> Vec<SystemAlert> {
        let mut alerts = ops.system_alerts(|alert| {
            self.message_id.is_none() && is_open.is_none_or(|it| it == alert.closed_at.is_none())
        });
        alerts.retain(|alert| self.matches(&show_system_alert(alert.clone())));
        alerts
    }

    fn matches(&self, alert: &Alert) -> bool {
        self.acknowledged.is_none_or(|it| it == alert.acknowledged_at.is_some())
            && self.kind.as_ref().is_none_or(|it| *it == alert.kind)
            && self.cause.is_none_or(|it| it == alert.cause)
            && (self.target.is_none() || self.target == alert.target)
            && (self.partner.is_none() || self.partner == alert.partner)
    }
}
