//! A change to a message, and the message that its changes add up to.

use rkyv::{Archive, Deserialize, Serialize};

use crate::{Content, Facts, Line, MessageId, Stage, State};

named! {
    ChangeKind {
        /// Something happened; its lines are new history.
        Update = "update",
        /// The whole message again, so that its older records can go. Its lines are not new.
        Copy = "copy",
        /// The message is gone.
        Removal = "removal",
    }
}

/// It holds the message's whole state, so applying it twice does no harm and needs no rules.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub id: MessageId,
    pub kind: ChangeKind,

    /// Present when they are new or have changed.
    pub facts: Option<Box<Facts>>,
    pub state: State,
    pub lines: Vec<Line>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub id: MessageId,
    pub facts: Facts,
    pub state: State,
    /// Oldest first.
    pub history: Vec<Line>,
}

impl Change {
    pub fn contents_mut(&mut self) -> impl Iterator<Item = &mut Content> {
        let facts = self.facts.iter_mut().flat_map(|facts| facts.contents_mut());
        facts.chain(self.state.contents_mut())
    }
}

impl Message {
    /// The runs of bytes that, joined, make a stage; `part` picks among attachments.
    pub fn stage(&self, stage: Stage, part: usize) -> Option<Vec<Content>> {
        self.facts.stage(stage, part).or_else(|| {
            let receipt = self.state.deliveries.iter().find_map(|delivery| delivery.receipt());
            receipt.filter(|_| stage == Stage::Receipt).map(|receipt| vec![receipt.clone()])
        })
    }

    pub fn stages(&self) -> impl Iterator<Item = Stage> {
        Stage::ALL.iter().copied().filter(|&stage| self.stage(stage, 0).is_some())
    }

    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        self.facts.contents().chain(self.state.contents())
    }

    /// The one change that holds all of it.
    pub fn into_copy(self) -> Change {
        let Message { id, facts, state, history: lines } = self;
        let facts = Some(Box::new(facts));
        Change { id, kind: ChangeKind::Copy, facts, state, lines }
    }
}
