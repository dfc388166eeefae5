//! Reads one message whole, and says what of it is lost.

use std::collections::BTreeMap;

use consign_log::{LogError, Position, Record};
use consign_model::{Blob, Content, Direction, Facts, Message, MessageId, State};
use futures_lite::future::block_on;

use crate::error::{fault_text, is_loss};
use crate::log_scan::LogScan;

/// Reads a blob to its end, and fails if it is not whole.
pub(crate) type BlobCheck<'a> = &'a dyn Fn(Blob) -> Result<(), LogError>;

#[derive(Default)]
pub(crate) struct Losses {
    pub history: bool,
    /// The record that says what the message is, and where its content is.
    pub facts: bool,
    /// The names of the lost contents.
    pub contents: Vec<&'static str>,
    /// Work on it was unfinished, and a lost record may have said more.
    pub latest: bool,
    /// Names each file and offset that could not be read.
    pub faults: Vec<String>,
}

impl Losses {
    pub fn lacks_content(&self) -> bool {
        self.facts || !self.contents.is_empty()
    }

    pub fn lacks_document(&self) -> bool {
        self.facts || self.contents.contains(&DOCUMENT)
    }

    /// `None` if nothing is lost.
    pub fn describe(&self) -> Option<String> {
        let contents = format!("its content is lost ({})", self.contents.join(", "));
        let sentences = [
            (self.facts, "its content is lost, with the record of what it is"),
            (!self.contents.is_empty(), &contents),
            (self.history && !self.facts, "part of its history is lost"),
            (self.latest, "its latest record may be lost"),
        ];
        let lost: Vec<&str> =
            sentences.iter().filter(|(is, _)| *is).map(|(_, text)| *text).collect();
        (!lost.is_empty()).then(|| lost.join(", and "))
    }

    /// `None` for a loss, which is noted.
    fn unless_lost<T>(&mut self, read: Result<T, LogError>) -> Result<Option<T>, LogError> {
        match read {
            Err(error) if is_loss(&error) => {
                let text = fault_text(&error);
                if !self.faults.contains(&text) {
                    self.faults.push(text);
                }
                Ok(None)
            }
            read => read.map(Some),
        }
    }
}

const DOCUMENT: &str = "the document";

impl LogScan {
    /// Inline content comes back held in memory, and lost content marked as lost.
    pub fn read_message(
        &self,
        id: MessageId,
        head: Position,
        check_blob: BlobCheck,
    ) -> Result<(Message, Losses), LogError> {
        let mut losses = Losses::default();
        let mut message = self.read_chain(id, head, &mut losses)?;
        losses.latest =
            !losses.facts && !message.state.is_finished() && self.may_be_overtaken(head);
        // The body of a plain message is also its document.
        let mut blobs: BTreeMap<u64, bool> = BTreeMap::new();
        for (name, content) in named_contents(&mut message) {
            let read = match *content {
                _ if content.is_empty() => Some(Content::InMemory(Vec::new())),
                Content::Inline { key, len } => losses
                    .unless_lost(block_on(self.journal.read_inline(key, len)))?
                    .map(Content::InMemory),
                Content::Blob(blob) => {
                    let is_whole = match blobs.get(&blob.number) {
                        Some(&is_whole) => is_whole,
                        None => losses.unless_lost(check_blob(blob))?.is_some(),
                    };
                    blobs.insert(blob.number, is_whole);
                    is_whole.then_some(Content::Blob(blob))
                }
                _ => continue,
            };
            if read.is_none() && !losses.contents.contains(&name) {
                losses.contents.push(name);
            }
            *content = read.unwrap_or(Content::Lost { len: content.len() });
        }
        Ok((message, losses))
    }

    fn read_chain(
        &self,
        id: MessageId,
        head: Position,
        losses: &mut Losses,
    ) -> Result<Message, LogError> {
        let (mut state, mut facts, mut history) = (None::<State>, None, Vec::new());
        let mut facts_at = None;
        let mut latest_facts_at = None;
        let mut next = Some(head);
        while let Some(at) = next {
            let Some(record) = losses.unless_lost(self.read_record(id, at))? else {
                losses.history = true;
                break;
            };
            let bridge = self.bridges.get(&at).copied();
            losses.history |= bridge.is_some();
            next = bridge.or(record.previous).filter(|&earlier| earlier < at);
            latest_facts_at.get_or_insert(record.facts_at);
            let change = record.change;
            history.extend(change.lines.into_iter().rev());
            state.get_or_insert(change.state);
            if facts.is_none() && change.facts.is_some() {
                facts = change.facts;
                facts_at = Some(at);
            }
        }
        history.reverse();
        let state = state.unwrap_or_else(|| State::new("default".into()));
        // Facts from before the verdict name the parties, but not the content.
        losses.facts = facts.is_none()
            || facts_at != latest_facts_at && facts.as_ref().is_some_and(|it| it.parts.is_empty());
        let unknown = || Facts::new(Direction::Inbound, "salvage", "unknown", "unknown", id.time());
        Ok(Message { id, facts: facts.map_or_else(unknown, |facts| *facts), state, history })
    }

    fn read_record(&self, id: MessageId, at: Position) -> Result<Record, LogError> {
        let record = block_on(self.journal.read_record(at))?;
        match record.change.id == id {
            true => Ok(record),
            false => Err(self.journal.segments().damaged(at, "a record is of another message")),
        }
    }
}

fn named_contents(message: &mut Message) -> impl Iterator<Item = (&'static str, &mut Content)> {
    let Facts { parts, received, headers, receipt, trace, .. } = &mut message.facts;
    let stages =
        [("the received body", received), ("the headers", headers), ("our receipt", receipt)];
    let stages = stages.into_iter().filter_map(|(name, content)| Some((name, content.as_mut()?)));
    let trace = trace.iter_mut().map(|content| ("its trace", content));
    let sent =
        message.state.contents_mut().map(|content| ("a sent request or its receipt", content));
    parts
        .iter_mut()
        .map(|part| (DOCUMENT, &mut part.content))
        .chain(stages)
        .chain(trace)
        .chain(sent)
}
