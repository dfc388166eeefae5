//! What a person adds to a repair, and the step that a cause then calls for.

use consign_config::Config;
use consign_log as log;
use serde::Deserialize;
use utoipa::IntoParams;

use super::finding::Cause;
use crate::jobs::step::{Absent, Step, StepKind};
use crate::messages::documents::check_text;
use crate::messages::submit::check_party;
use crate::problem::{Problem, choices};
use crate::values::Status;

#[derive(Default, PartialEq, Deserialize, IntoParams)]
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
}

impl Supply {
    pub fn is_empty(&self) -> bool {
        *self == Supply::default()
    }

    fn has_fields(&self) -> bool {
        self.from.is_some() || self.to.is_some() || self.file_name.is_some()
    }

    pub fn check(&self, config: &Config) -> Result<(), Problem> {
        self.from.iter().try_for_each(|name| check_party(config, "from", name))?;
        self.to.iter().try_for_each(|name| check_party(config, "to", name))?;
        check_text("file_name", self.file_name.as_deref())?;
        match &self.to_target {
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
        let Supply { from, to, file_name, to_target } = self;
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
