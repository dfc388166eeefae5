//! The repairs. Each is an ordinary action, so the history has it with its user.

use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use consign_config::Config;
use consign_log as log;
use consign_runtime::{Action, Amendment, Selector};
use serde::Deserialize;
use utoipa::IntoParams;

use super::finding::{Cause, FindingKind, id_of};
use super::report::{FINDINGS_MAX, MEMBERS_SHOWN_MAX, duplicates_id};
use super::survey::Survey;
use crate::actions::Manner;
use crate::actions::bulk::Everything;
use crate::actions::paced::{Pace, Run, Step, Tally};
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::messages::documents::check_text;
use crate::messages::submit::check_party;
use crate::problem::{Problem, choices};
use crate::values::MessageId;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Subject {
    /// All findings of this kind.
    #[param(inline)]
    kind: Option<FindingKind>,
    /// The `id` of one finding.
    finding: Option<String>,
    /// Only this member.
    message_id: Option<MessageId>,
}

impl Subject {
    fn covers(&self, kind: FindingKind, id: &str) -> bool {
        self.kind.is_none_or(|it| it == kind) && self.finding.as_ref().is_none_or(|it| it == id)
    }
}

/// What mends an `incomplete` finding.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Supply {
    /// For `incomplete`: the sender to give the message.
    from: Option<String>,
    /// For `incomplete`: the receiver to give it.
    to: Option<String>,
    /// For `incomplete`: the file name to give it.
    file_name: Option<String>,
    /// For `incomplete`: the target to move it to instead.
    to_target: Option<String>,
}

impl Supply {
    fn check(&self, config: &Config) -> Result<(), Problem> {
        self.from.iter().try_for_each(|name| check_party(config, "from", name))?;
        self.to.iter().try_for_each(|name| check_party(config, "to", name))?;
        check_text("file_name", self.file_name.as_deref())?;
        match &self.to_target {
            Some(_) if self.amendment().is_some() => {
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

    fn amendment(&self) -> Option<Amendment> {
        let [from, to] = [&self.from, &self.to].map(|name| name.as_ref().map(Into::into));
        Some(Amendment { from, to, file_name: self.file_name.clone() })
            .filter(|it| *it != Amendment::default())
    }

    /// It selects by target and not by number, so a delivery that has got through since is left alone.
    fn step(&self, cause: &Cause) -> Option<Step> {
        let which = cause.target().cloned().map_or(Selector::All, Selector::Target);
        Some(Step::Act(match cause {
            Cause::ReceiptNowFits => return Some(Step::ApplyReceipt),
            Cause::NowRouted => Action::Redispatch,
            Cause::Incomplete { .. } => match &self.to_target {
                Some(target) => Action::Move { which, to: Some(target.into()) },
                None => Action::Amend(self.amendment()?),
            },
            Cause::Failed { .. } => Action::Redeliver(which),
            Cause::TargetGone { .. } | Cause::PartnerGone { .. } => Action::Discard(which),
            Cause::StrayReceipt | Cause::LeftByCrash => Action::Purge,
        }))
    }
}

type Steps = Vec<(log::MessageId, Step)>;

/// Repairs findings, as they stand now.
///
/// `incomplete` needs what is missing, and `duplicate` the one message to discard; `all=true`
/// leaves those alone.
#[utoipa::path(post, path = "/reconciliation/repair", params(Subject, Everything, Supply, Manner, Pace),
    responses((status = 200, description = "What was done", body = Tally)))]
pub(crate) async fn repair_findings(
    State(app): Shared,
    Extension(user): Caller,
    mut arguments: Arguments,
) -> Result<Json<Tally>, Problem> {
    let (subject, supply): (Subject, Supply) = (arguments.take()?, arguments.take()?);
    let is_all = arguments.take::<Everything>()?.all == Some(true);
    let run = Run::new(app.clone(), user, arguments.take()?, arguments.finish()?)?;
    let is_named = subject.kind.is_some() || subject.finding.is_some();
    if !is_named && subject.message_id.is_none() && !is_all {
        return Err(Problem::bad_request(
            "give `kind`, `finding` or `message_id`, or all=true for every finding",
        ));
    }
    supply.check(&app.hub.config())?;
    let mut steps = Steps::new();
    for (cause, members) in Survey::take(&app.hub).await?.findings {
        let ids = members.messages.into_iter().map(|(id, _)| id);
        let ids: Vec<_> =
            ids.filter(|&id| subject.message_id.is_none_or(|it| it.0 == id)).collect();
        match supply.step(&cause) {
            _ if ids.is_empty() || !subject.covers(cause.kind(), &id_of(&cause)) => {}
            Some(step) => steps.extend(ids.into_iter().map(|id| (id, step.clone()))),
            None if is_all => {}
            None => {
                return Err(Problem::unprocessable(format_args!(
                    "{}: {}",
                    members.text,
                    cause.repair()
                )));
            }
        }
    }
    if is_named && steps.is_empty() && subject.kind.is_none_or(|it| it == FindingKind::Duplicate) {
        steps = discard_duplicate(&app, &subject).await?;
    }
    steps.sort_by_key(|(id, _)| *id);
    run.take(steps.into_iter()).await.map(Json)
}

async fn discard_duplicate(app: &Arc<App>, subject: &Subject) -> Result<Steps, Problem> {
    let (_, mut sets) =
        app.query(|catalog| catalog.duplicates(FINDINGS_MAX, MEMBERS_SHOWN_MAX)).await?;
    sets.retain(|set| subject.covers(FindingKind::Duplicate, &duplicates_id(set)));
    match subject.message_id {
        Some(MessageId(id))
            if sets.iter().flat_map(|set| &set.entries).any(|entry| entry.id == id) =>
        {
            Ok(vec![(id, Step::Act(Action::Discard(Selector::All)))])
        }
        None if !sets.is_empty() => Err(Problem::unprocessable(
            "duplicates can be intended, so name the one to discard in `message_id`",
        )),
        _ => Ok(Steps::new()),
    }
}
