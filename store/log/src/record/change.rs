//! The log's one kind of record, and the message that a chain of them adds up to.

use rkyv::{Archive, Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Content, Facts, Stage, State};
use crate::{MessageId, Position, Time};

named! {
    ChangeKind {
        /// Something happened; its lines are new history.
        Update = "update",
        /// The whole message again, so that older segments can go. Its lines are not new.
        Copy = "copy",
        /// The message is gone.
        Removal = "removal",
    }
}

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub id: MessageId,
    pub kind: ChangeKind,
    /// The same message's change before this one.
    pub previous: Option<Position>,
    /// Present when they are new or have changed.
    pub facts: Option<Box<Facts>>,
    pub state: State,
    pub lines: Vec<Line>,
}

/// One line of history.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub at: Time,
    pub text: String,
    /// `None` where the hub acted by itself.
    pub user: Option<SmolStr>,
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
        Change { id, kind: ChangeKind::Copy, previous: None, facts, state, lines }
    }
}
