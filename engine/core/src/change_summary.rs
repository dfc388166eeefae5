//! What the log lines and the metrics say of a change.

use consign_model::{Delivery, DeliveryState, Line, MessageId, SmolStr, State, Status};

/// A change that has become durable.
#[derive(Debug, Clone)]
pub struct ChangeSummary {
    pub id: MessageId,
    pub status: Option<Status>,
    pub lines: Vec<Line>,
    /// The deliveries whose state it changed: target, and new state.
    pub transitions: Vec<(SmolStr, DeliveryState)>,
}

/// A message's deliveries to targets after a change, until the state before it is at hand.
pub struct TargetStates(Vec<TargetState>);

struct TargetState {
    index: usize,
    target: SmolStr,
    state: DeliveryState,
    is_finished: bool,
}

impl TargetStates {
    pub fn of(state: &State) -> TargetStates {
        let of = |(index, delivery): (usize, &Delivery)| {
            let target = delivery.target()?.clone();
            let is_finished = delivery.is_finished();
            Some(TargetState { index, target, state: delivery.state, is_finished })
        };
        TargetStates(state.deliveries.iter().enumerate().filter_map(of).collect())
    }

    /// `old` is `None` for a message that was new or finished.
    pub fn changed_since(self, old: Option<&State>) -> Vec<(SmolStr, DeliveryState)> {
        let old = old.map_or(&[][..], |old| &old.deliveries);
        let has_changed = |new: &TargetState| {
            old.get(new.index).map_or(!new.is_finished, |old| old.state != new.state)
        };
        self.0.into_iter().filter(has_changed).map(|new| (new.target, new.state)).collect()
    }
}
