//! Which actions a message allows now, and why not the others. The engine's own rules are tried.

use consign_log::{self as log, Facts, State};
use consign_runtime::{Action, Hub, HubError, Rejection, Selector, Trial};
use futures_util::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use super::submit::direction;
use crate::jobs::AT_ONCE_MAX;
use crate::values::DeliveryId;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verb {
    Redeliver,
    Redispatch,
    Move,
    Discard,
    Replace,
    SetNextAttempt,
}

const OF_MESSAGE: &[Verb] =
    &[Verb::Redeliver, Verb::Redispatch, Verb::Move, Verb::Discard, Verb::Replace];
const OF_DELIVERY: &[Verb] = &[Verb::Redeliver, Verb::SetNextAttempt, Verb::Move, Verb::Discard];

#[derive(Serialize, ToSchema)]
pub(crate) struct AllowedAction {
    action: Verb,
    /// Null for an action on the whole message.
    delivery_id: Option<DeliveryId>,
    allowed: bool,
    /// It is allowed only with `confirm=true`.
    needs_confirmation: bool,
    /// Why it is not allowed, or needs confirming.
    reason: Option<String>,
}

/// Those on the message, then those on each delivery.
pub(crate) struct AllowedActions(pub Vec<AllowedAction>);

impl AllowedActions {
    pub fn of(hub: &Hub, id: log::MessageId, state: &State, facts: &Facts) -> AllowedActions {
        let indexes = (0..).zip(&state.deliveries).map(|(index, _)| Some(index));
        let subjects = [None].into_iter().chain(indexes);
        AllowedActions(subjects.flat_map(|index| on(hub, id, state, facts, index)).collect())
    }

    pub fn allows(&self, verb: Verb, delivery: Option<u16>) -> bool {
        let is_it = |it: &&AllowedAction| it.delivery_id.map(|id| id.0.index) == delivery;
        self.0.iter().filter(is_it).any(|it| it.action == verb && it.allowed)
    }
}

/// The actions on one delivery, or without one on the whole message.
pub(crate) fn on(
    hub: &Hub,
    id: log::MessageId,
    state: &State,
    facts: &Facts,
    delivery: Option<u16>,
) -> Vec<AllowedAction> {
    let rules = hub.rules();
    let trial = Trial { id, state, facts, rules: &*rules, now: consign_runtime::now() };
    let judge = |&action: &Verb| {
        let (allowed, needs_confirmation, reason) = match attempt(hub, &trial, action, delivery) {
            Ok(true) => (true, false, None),
            Ok(false) => (false, false, Some("the routes give it no further target".to_owned())),
            Err(Rejection::NeedsConfirmation(doubt)) => (true, true, Some(doubt)),
            Err(rejection) => (false, false, Some(rejection.to_string())),
        };
        let delivery_id = delivery.map(|index| DeliveryId(log::DeliveryId { message: id, index }));
        AllowedAction { action, delivery_id, allowed, needs_confirmation, reason }
    };
    if delivery.is_some() { OF_DELIVERY } else { OF_MESSAGE }.iter().map(judge).collect()
}

fn attempt(hub: &Hub, trial: &Trial, verb: Verb, delivery: Option<u16>) -> Result<bool, Rejection> {
    let which = delivery.map_or(Selector::All, Selector::Named);
    match verb {
        Verb::Redeliver => trial.act(Action::Redeliver(which)),
        Verb::Redispatch => trial.act(Action::Redispatch),
        Verb::Discard => trial.act(Action::Discard(which)),
        Verb::SetNextAttempt => {
            trial.act(Action::SetNextAttempt { delivery: delivery.unwrap_or(0), at: trial.now })
        }
        Verb::Replace => {
            let known = direction(&hub.config(), &trial.facts.from, &trial.facts.to);
            known.map_err(|_| {
                Rejection::Conflict("its sender or its recipient is not configured".into())
            })?;
            trial.replace().map(|()| true)
        }
        // It is allowed if any target would take it. The exception target speaks for a refusal.
        Verb::Move => {
            let to = |to| trial.act(Action::Move { which: which.clone(), to });
            let works = |result: &Result<_, _>| {
                matches!(result, Ok(_) | Err(Rejection::NeedsConfirmation(_)))
            };
            let usual = to(None);
            let is_open = trial.state.deliveries.iter().any(|it| !it.is_finished());
            if works(&usual) || !is_open {
                return usual;
            }
            let config = hub.config();
            config.targets.keys().map(|name| to(Some(name.clone()))).find(works).unwrap_or(usual)
        }
    }
}

/// Each message from the log, or `None` if it is gone.
pub(crate) async fn read_all(
    hub: &Hub,
    ids: &[log::MessageId],
) -> Result<Vec<Option<(State, Facts)>>, HubError> {
    let mut messages = Vec::new();
    for chunk in ids.chunks(AT_ONCE_MAX) {
        let reads: Vec<_> = chunk.iter().map(|&id| hub.state_and_facts(id)).collect();
        messages.extend(try_join_all(reads).await?);
    }
    Ok(messages)
}
