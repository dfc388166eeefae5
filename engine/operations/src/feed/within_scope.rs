//! Which changes of the feed are within a scope. Only a message's first change names its parties.

use std::collections::HashMap;

use consign_hub::{Hub, HubError};
use consign_model::{Change, MessageId};
use consign_search::{Scope, StateSummary};

const REMEMBERED_MAX: usize = 50_000;

#[derive(Clone)]
pub(super) struct FeedScope {
    scope: Scope,
    /// For unfinished messages, whether the scope has a party of theirs. It spares a read for each change.
    has_party: HashMap<MessageId, bool>,
}

impl FeedScope {
    pub fn new(scope: Scope) -> FeedScope {
        FeedScope { scope, has_party: HashMap::new() }
    }

    /// It blocks.
    pub fn has(&mut self, hub: &Hub, change: &Change) -> Result<bool, HubError> {
        if self.scope.is_all() {
            return Ok(true);
        }
        let Some(summary) = StateSummary::of(&change.state) else { return Ok(false) };
        let has_party = match (&change.facts, self.has_party.remove(&change.id)) {
            _ if self.scope.partners().is_none() => false,
            (Some(facts), _) => self.scope.has_a_party(facts, summary.status),
            (None, Some(known)) => known,
            (None, None) => futures_lite::future::block_on(hub.state_and_facts(change.id))?
                .is_some_and(|(_, facts)| self.scope.has_a_party(&facts, summary.status)),
        };
        if self.has_party.len() == REMEMBERED_MAX {
            self.has_party.clear();
        }
        if !change.state.is_finished() {
            self.has_party.insert(change.id, has_party);
        }
        Ok(has_party || self.scope.has_a_delivery(&summary))
    }
}
