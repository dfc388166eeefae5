//! Which actions a message allows now, and why not the others. The engine's own rules are tried.

use consign_answers::{ActionKind, AllowedAction, DeliveryId};
use consign_hub::{Action, Hub, HubError, Rejection, Selector, Trial};
use consign_model as model;
use consign_model::AckStatus::{Overdue, Rejected};
use consign_model::{Ack, Facts, State};
use futures_util::future::try_join_all;

use crate::CONCURRENT_MESSAGES_MAX;
use crate::validate::direction_between;

const OF_MESSAGE: &[ActionKind] = &[
    ActionKind::Redeliver,
    ActionKind::Redispatch,
    ActionKind::Move,
    ActionKind::Discard,
    ActionKind::Replace,
];
const OF_DELIVERY: &[ActionKind] =
    &[ActionKind::Redeliver, ActionKind::SetNextAttempt, ActionKind::Move, ActionKind::Discard];

/// Those on the message, then those on each delivery.
pub(crate) struct AllowedActions(pub Vec<AllowedAction>);

impl AllowedActions {
    pub fn of(hub: &Hub, id: model::MessageId, state: &State, facts: &Facts) -> AllowedActions {
        let indexes = (0..).zip(&state.deliveries).map(|(index, _)| Some(index));
        let subjects = [None].into_iter().chain(indexes);
        AllowedActions(
            subjects.flat_map(|index| allowed_actions(hub, id, state, facts, index)).collect(),
        )
    }

    pub fn allows(&self, verb: ActionKind, delivery: Option<u16>) -> bool {
        let is_it = |it: &&AllowedAction| it.delivery_id.map(|id| id.0.index) == delivery;
        self.0.iter().filter(is_it).any(|it| it.action == verb && it.allowed)
    }
}

/// The actions on one delivery, or without one on the whole message.
pub(crate) fn allowed_actions(
    hub: &Hub,
    id: model::MessageId,
    state: &State,
    facts: &Facts,
    delivery: Option<u16>,
) -> Vec<AllowedAction> {
    let rules = hub.rules();
    let trial = Trial { id, state, facts, rules: &*rules, now: consign_model::Time::now() };
    let judge = |&action: &ActionKind| {
        let (allowed, needs_confirmation, reason) = match attempt(hub, &trial, action, delivery) {
            Ok(true) => (true, false, None),
            Ok(false) => (false, false, Some("the routes give it no further target".to_owned())),
            Err(Rejection::NeedsConfirmation(doubt)) => (true, true, Some(doubt)),
            Err(rejection) => (false, false, Some(rejection.to_string())),
        };
        let delivery_id =
            delivery.map(|index| DeliveryId(model::DeliveryId { message: id, index }));
        AllowedAction { action, delivery_id, allowed, needs_confirmation, reason }
    };
    let is_unaccepted = |ack: &Ack| matches!(ack.status, Some(Overdue | Rejected));
    let of_acks = delivery.is_none() && state.acks().any(is_unaccepted);
    let usual = if delivery.is_some() { OF_DELIVERY } else { OF_MESSAGE };
    usual.iter().chain(of_acks.then_some(&ActionKind::CloseAck)).map(judge).collect()
}

fn attempt(
    hub: &Hub,
    trial: &Trial,
    verb: ActionKind,
    delivery: Option<u16>,
) -> Result<bool, Rejection> {
    let which = delivery.map_or(Selector::All, Selector::Named);
    match verb {
        ActionKind::Redeliver => trial.act(Action::Redeliver(which)),
        ActionKind::Redispatch => trial.act(Action::Redispatch),
        ActionKind::Discard => trial.act(Action::Discard(which)),
        ActionKind::CloseAck => trial.act(Action::CloseAck(which)),
        ActionKind::SetNextAttempt => {
            trial.act(Action::SetNextAttempt { delivery: delivery.unwrap_or(0), at: trial.now })
        }
        ActionKind::Replace => {
            let known = direction_between(&hub.config(), &trial.facts.from, &trial.facts.to);
            known.map_err(|_| {
                Rejection::Conflict("its sender or its recipient is not configured".into())
            })?;
            trial.replace().map(|()| true)
        }
        // It is allowed if any target would take it. Otherwise the exception target's refusal is shown.
        ActionKind::Move => {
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
    ids: &[model::MessageId],
) -> Result<Vec<Option<(State, Facts)>>, HubError> {
    let mut messages = Vec::new();
    for chunk in ids.chunks(CONCURRENT_MESSAGES_MAX) {
        let reads: Vec<_> = chunk.iter().map(|&id| hub.state_and_facts(id)).collect();
        messages.extend(try_join_all(reads).await?);
    }
    Ok(messages)
}
