//! What a person adds to a repair, and the step that a cause then calls for.

use consign_config::{Config, TargetKind};
use consign_log as log;
use serde::Deserialize;
use utoipa::IntoParams;

use super::finding::Cause;
use crate::jobs::step::{Absent, Step, StepKind};
use crate::messages::documents::check_text;
use crate::messages::submit::check_party;
use crate::problem::{Problem, choices};
use crate::values::Status;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Supply {
    /// For `incomplete`: the sender to give the message.
    from: Option<String>,
    /// For `incomplete`: the receiver to give it. For an `orphan` of a renamed partner: the new name.
    to: Option<String>,
    /// For `incomplete`: the file name to give it.
    file_name: Option<String>,
    /// For `incomplete` and `orphan`: the target to move the delivery to.
    to_target: Option<String>,
    /// For `incomplete`: try again as it is, because the target or the partner has been mended.
    retry: Option<bool>,
}

/// Only an AS2 sender can lack a field. What a writer or a poster lacks is a stage.
pub(super) fn missing_fields(
    config: &Config,
    target: &str,
    facts: &log::Facts,
) -> Vec<&'static str> {
    let Some(TargetKind::As2Sender(sender)) = config.targets.get(target).map(|it| &it.kind) else {
        return Vec::new();
    };
    let lacks_station = sender.station.is_none() && !config.stations.contains_key(&facts.from);
    let has_url = config.partners.get(&facts.to).is_some_and(|partner| partner.url.is_some());
    let lacks_partner = sender.partner.is_none() && !has_url;
    let fields = [("from", lacks_station), ("to", lacks_partner)];
    fields.into_iter().filter(|(_, is_missing)| *is_missing).map(|(name, _)| name).collect()
}

impl Supply {
    pub fn is_empty(&self) -> bool {
        !self.has_fields() && self.to_target.is_none() && self.retry != Some(true)
    }

    fn has_fields(&self) -> bool {
        self.from.is_some() || self.to.is_some() || self.file_name.is_some()
    }

    pub fn check(&self, config: &Config) -> Result<(), Problem> {
        self.from.iter().try_for_each(|name| check_party(config, "from", name))?;
        self.to.iter().try_for_each(|name| check_party(config, "to", name))?;
        check_text("file_name", self.file_name.as_deref())?;
        match &self.to_target {
            _ if self.retry == Some(true) && (self.has_fields() || self.to_target.is_some()) => {
                Err(Problem::bad_request("give `retry` alone"))
            }
            Some(_) if self.has_fields() => {
                Err(Problem::bad_request("give `to_target` or the missing fields, not both"))
            }
            Some(name) if !config.targets.contains_key(name.as_str()) => {
                Err(Problem::unprocessable(format_args!(
                    "to_target: there is no target `{name}`; the choices are {}",
                    choices(config.targets.keys())
                )))
            }
            _ => Ok(()),
        }
    }

    /// `None` if the cause needs something that is not given, or has no use for what is.
    fn kind(&self, cause: &Cause) -> Option<StepKind> {
        let Supply { from, to, file_name, to_target, retry } = self;
        if self.is_empty() {
            return match cause {
                Cause::NowRouted => Some(StepKind::Redispatch),
                Cause::ReceiptNowFits => Some(StepKind::ApplyReceipt),
                Cause::Incomplete { .. } => None,
                Cause::Failed { .. } => Some(StepKind::Redeliver),
                Cause::TargetGone { .. } | Cause::PartnerGone { .. } => Some(StepKind::Discard),
                Cause::StrayReceipt | Cause::LeftByCrash => Some(StepKind::Purge),
            };
        }
        match cause {
            Cause::Incomplete { .. } | Cause::Failed { .. } if *retry == Some(true) => {
                Some(StepKind::Redeliver)
            }
            Cause::Incomplete { .. } | Cause::TargetGone { .. } | Cause::PartnerGone { .. }
                if to_target.is_some() =>
            {
                Some(StepKind::Move { to_target: to_target.clone() })
            }
            Cause::Incomplete { .. } => Some(StepKind::Amend {
                from: from.clone(),
                to: to.clone(),
                file_name: file_name.clone(),
            }),
            Cause::PartnerGone { partner, .. } if from.is_none() && file_name.is_none() => {
                Some(StepKind::Readdress { old: partner.to_string(), new: to.clone()? })
            }
            _ => None,
        }
    }

    /// It selects by target and not by number, so a delivery that has got through since is left alone.
    pub(super) fn step(&self, cause: &Cause) -> Option<Step> {
        let mut step = Step::new(self.kind(cause)?);
        step.target = cause.target().map(ToString::to_string);
        match cause {
            Cause::Incomplete { .. } | Cause::Failed { .. } => {
                step.statuses = vec![Status(log::Status::Error)]
            }
            Cause::TargetGone { target } => {
                step.while_absent = Some(Absent::Target(target.to_string()))
            }
            Cause::PartnerGone { partner, .. } => {
                step.while_absent = Some(Absent::Partner(partner.to_string()))
            }
            _ => {}
        }
        Some(step)
    }
}
