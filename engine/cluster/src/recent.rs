//! The facts of the messages that this node has lately taken in, with their small contents. A delivery
//! that had to wait for its credit then needs no reads.

use std::collections::BTreeMap;

use consign_model::{Content, MessageId};

use crate::edit::KnownFacts;

const BYTES_MAX: usize = 16 << 20;
/// What facts count for besides their contents.
const FACTS_BYTES: usize = 1024;

#[derive(Default)]
pub(crate) struct RecentFacts {
    by_id: BTreeMap<MessageId, KnownFacts>,
    bytes: usize,
}

fn size(known: &KnownFacts) -> usize {
    let held = known.facts.contents().filter(|it| matches!(it, Content::InMemory(_)));
    FACTS_BYTES + held.map(|it| it.len() as usize).sum::<usize>()
}

impl RecentFacts {
    /// The oldest give way.
    pub fn add(&mut self, id: MessageId, known: KnownFacts) {
        self.take(id);
        self.bytes += size(&known);
        self.by_id.insert(id, known);
        while self.bytes > BYTES_MAX
            && let Some((_, oldest)) = self.by_id.pop_first()
        {
            self.bytes -= size(&oldest);
        }
    }

    pub fn take(&mut self, id: MessageId) -> Option<KnownFacts> {
        self.by_id.remove(&id).inspect(|known| self.bytes -= size(known))
    }
}
