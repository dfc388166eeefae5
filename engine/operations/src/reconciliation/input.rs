//! What a person adds to a repair, and the step that a cause then calls for.

use consign_answers::{Status, choices};
use consign_config::Config;
use consign_model as model;
use serde::Deserialize;
use utoipa::IntoParams;

use super::cause::FindingCause;
use crate::error::Error;
use crate::jobs::step::{Absent, Step, StepKind};
use crate::validate::{check_party, check_text};

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RepairInput {
    /// For `incomplete`: the sender to give the message.
    pub from: Option<String>,
    /// For `incomplete`: the receiver to give it. For an `orphan` of a renamed partner: the new name.
    pub to: Option<String>,
    /// For `incomplete`: the file name to give it.
    pub file_name: Option<String>,
    /// For `incomplete` and `orphan`: the target to move the delivery to.
    pub to_target: Option<String>,
    /// For `incomplete`: try again as it is, because the target or the partner has been mended.
    pub retry: Option<bool>,
}

/// Only an AS2 sender can lack a field. What a writer or a poster lacks is a stage.
pub(crate) fn missing_fields(config: &Config, target: &str, facts: &model::Facts) -> Vec<String> {
    let Some(sender) = config.targets.get(target).and_then(|it| it.settings.as2_overrides()) else {
        return Vec::new();
    };
    let lacks_station = sender.station.is_none() && !config.stations.contains_key(&facts.from);
    let has_url = config.partners.get(&facts.to).is_some_and(|partner| partner.url.is_some());
    let lacks_partner = sender.partner.is_none() && !has_url;
    let fields = [("from", lacks_station), ("to", lacks_partner)];
    fields.into_iter().filter(|(_, is_missing)| *is_missing).map(|(name, _)| name.into()).collect()
}

impl RepairInput {
    pub(crate) fn is_empty(&self) -> bool {
        !self.has_fields() && self.to_target.is_none() && self.retry != Some(true)
    }

    fn has_fields(&self) -> bool {
        self.from.is_some() || self.to.is_some() || self.file_name.is_some()
    }

    pub(crate) fn check(&self, config: &Config) -> Result<(), Error> {
        if let Some(name) = &self.from {
            check_party(config, "from", name)?;
        }
        if let Some(name) = &self.to {
            check_party(config, "to", name)?;
        }
        check_text("file_name", self.file_name.as_deref())?;
        match &self.to_target {
            _ if self.retry == Some(true) && (self.has_fields() || self.to_target.is_some()) => {
                Err(Error::malformed("give `retry` alone"))
            }
            Some(_) if self.has_fields() => {
                Err(Error::malformed("give `to_target` or the missing fields, not both"))
            }
            Some(name) if !config.targets.contains_key(name.as_str()) => {
                Err(Error::invalid(format_args!(
                    "to_target: there is no target `{name}`; the choices are {}",
                    choices(config.targets.keys())
                )))
            }
            _ => Ok(()),
        }
    }

    /// `None` if the cause needs something that is not given, or has no use for what is.
    fn kind(&self, cause: &FindingCause) -> Option<StepKind> {
        let RepairInput { from, to, file_name, to_target, retry } = self;
        if self.is_empty() {
            return match cause {
                FindingCause::NowRouted | FindingCause::NowAddressed => Some(StepKind::Redispatch),
                FindingCause::ReceiptNowFits => Some(StepKind::ApplyReceipt),
                FindingCause::Incomplete { .. } | FindingCause::Unaddressed { .. } => None,
                FindingCause::Failed { .. } => Some(StepKind::Redeliver),
                FindingCause::TargetGone { .. } | FindingCause::PartnerGone { .. } => {
                    Some(StepKind::Discard)
                }
                FindingCause::StrayReceipt | FindingCause::LeftByCrash => Some(StepKind::Purge),
            };
        }
        match cause {
            FindingCause::Incomplete { .. } | FindingCause::Failed { .. }
                if *retry == Some(true) =>
            {
                Some(StepKind::Redeliver)
            }
            FindingCause::Incomplete { .. }
            | FindingCause::TargetGone { .. }
            | FindingCause::PartnerGone { .. }
                if to_target.is_some() =>
            {
                Some(StepKind::Move { to_target: to_target.clone() })
            }
            FindingCause::Incomplete { .. } => Some(StepKind::Amend {
                from: from.clone(),
                to: to.clone(),
                file_name: file_name.clone(),
            }),
            FindingCause::PartnerGone { partner, .. } if from.is_none() && file_name.is_none() => {
                Some(StepKind::Readdress { old: partner.to_string(), new: to.clone()? })
            }
            _ => None,
        }
    }

    /// It selects by target and not by number, so a delivery that has got through since is left alone.
    pub(super) fn step(&self, cause: &FindingCause) -> Option<Step> {
        let mut step = Step::new(self.kind(cause)?);
        step.target = cause.target().map(ToString::to_string);
        match cause {
            FindingCause::Incomplete { .. } | FindingCause::Failed { .. } => {
                step.statuses = vec![Status(model::Status::Error)]
            }
            FindingCause::TargetGone { target } => {
                step.while_absent = Some(Absent::Target(target.to_string()))
            }
            FindingCause::PartnerGone { partner, .. } => {
                step.while_absent = Some(Absent::Partner(partner.to_string()))
            }
            _ => {}
        }
        Some(step)
    }
}
