//! Folds a run of changes into one write for each message.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::{Occupied, Vacant};

use consign_model::{Change, ChangeKind, Facts, MessageId, State, Time, Verdict};

use consign_search::AlertEntry;

#[derive(Default)]
pub(crate) struct Batch(pub BTreeMap<MessageId, Latest>);

pub(crate) struct Latest {
    /// Present if they are new or have changed.
    pub facts: Option<Box<Facts>>,
    pub state: State,
    /// When the batch first changed it.
    pub first_at: Time,
    /// The alerts that closed within the batch.
    pub closed: Vec<AlertEntry>,
}

impl Batch {
    /// Adds another shard's batch. No message is in both, since each belongs to one shard.
    pub fn join(&mut self, other: Batch) {
        self.0.extend(other.0);
    }

    pub fn add(&mut self, Change { id, kind, facts, mut state, .. }: Change) {
        if kind == ChangeKind::Removal {
            state.verdict = Verdict::Expired;
        }
        let latest = match self.0.entry(id) {
            Vacant(slot) => {
                let first_at = state.modified_at;
                slot.insert(Latest { facts, state, first_at, closed: Vec::new() });
                return;
            }
            Occupied(slot) => slot.into_mut(),
        };
        for mut alert in AlertEntry::all_open(id, &latest.state) {
            if !state.alerts.iter().any(|open| alert.id.is(open)) {
                alert.closed_at = Some(state.modified_at);
                latest.closed.push(alert);
            }
        }
        latest.state = state;
        if facts.is_some() {
            latest.facts = facts;
        }
    }
}
