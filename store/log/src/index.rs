//! Finds a finished message's latest change without keeping it in memory.
//!
//! The index is a row of sorted leaf files, each covering a range of IDs. Changes gather in memory,
//! and a checkpoint writes the leaves they touch anew. IDs are ordered by time, so that is mostly
//! the last leaf. The checkpoint holds the list of leaves, which makes the switch atomic.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use rkyv::{Archive, Deserialize, Serialize};

use crate::disk::{self, Opened, pad_to};
use crate::frame::{self, Frame, FrameKind};
use crate::{BLOCK_BYTES, Disk, LogError, Position, Segments};
use consign_model::MessageId;

const EXTENSION: &str = "index";
const LEAF_ENTRIES_MAX: usize = 8192;

#[derive(Archive, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub struct IndexEntry {
    pub id: MessageId,
    pub head: Position,
    pub holds_key: bool,
}

#[derive(Archive, Serialize, Deserialize, Debug, Clone, Copy)]
pub(crate) struct Leaf {
    first: MessageId,
    last: MessageId,
    number: u32,
    bytes: u32,
}

/// `None` marks a removed message.
type Changes = BTreeMap<MessageId, Option<IndexEntry>>;

pub struct Index<D: Disk> {
    segments: Segments<D>,
    leaves: RefCell<Vec<Leaf>>,
    changes: RefCell<Changes>,
    /// The changes that a checkpoint is writing.
    flushing: RefCell<Rc<Changes>>,
    last_read: RefCell<Option<(u32, Rc<Vec<IndexEntry>>)>>,
    last_number: Cell<u32>,
}

impl<D: Disk> Index<D> {
    pub(crate) async fn open(segments: Segments<D>, leaves: Vec<Leaf>) -> Result<Self, LogError> {
        let numbers = disk::numbers(&segments.disk, EXTENSION).await?;
        let index = Index {
            segments,
            leaves: RefCell::new(leaves),
            changes: RefCell::default(),
            flushing: RefCell::default(),
            last_read: RefCell::default(),
            last_number: Cell::new(numbers.last().map_or(0, |&last| last)),
        };
        let leaves = index.leaves.borrow().clone();
        match leaves.iter().find(|leaf| numbers.binary_search(&leaf.number).is_err()) {
            Some(leaf) => Err(index.damaged(leaf, "the file is missing")),
            None => Ok(index),
        }
    }

    pub fn insert(&self, entry: IndexEntry) {
        self.changes.borrow_mut().insert(entry.id, Some(entry));
    }

    pub fn remove(&self, id: MessageId) {
        self.changes.borrow_mut().insert(id, None);
    }

    /// No entry has a higher ID.
    pub fn newest(&self) -> Option<MessageId> {
        let stored = self.leaves.borrow().last().map(|leaf| leaf.last);
        let flushing = self.flushing.borrow().keys().next_back().copied();
        stored.max(flushing).max(self.changes.borrow().keys().next_back().copied())
    }

    /// The answer holds at the moment it is returned.
    pub async fn get(&self, id: MessageId) -> Result<Option<Position>, LogError> {
        loop {
            let leaf = match self.peek(id) {
                Ok(head) => return Ok(head),
                Err(leaf) => leaf,
            };
            match Box::pin(self.read(&leaf)).await {
                Ok(entries) => *self.last_read.borrow_mut() = Some((leaf.number, entries)),
                // A checkpoint has replaced the leaf meanwhile.
                Err(_) if self.leaves.borrow().iter().all(|now| now.number != leaf.number) => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Answers from memory, or names the leaf to read.
    fn peek(&self, id: MessageId) -> Result<Option<Position>, Leaf> {
        let (changes, flushing) = (self.changes.borrow(), self.flushing.borrow());
        if let Some(entry) = changes.get(&id).or_else(|| flushing.get(&id)) {
            return Ok(entry.map(|entry| entry.head));
        }
        let leaves = self.leaves.borrow();
        let leaf = leaves.get(leaves.partition_point(|leaf| leaf.last < id));
        let Some(leaf) = leaf.filter(|leaf| leaf.first <= id) else { return Ok(None) };
        match &*self.last_read.borrow() {
            Some((number, entries)) if *number == leaf.number => {
                let found = entries.binary_search_by_key(&id, |entry| entry.id);
                Ok(found.ok().map(|at| entries[at].head))
            }
            _ => Err(*leaf),
        }
    }

    /// Visits, in order, the entries from `first` on that the last checkpoint wrote.
    pub async fn visit_stored(
        &self,
        first: MessageId,
        mut visit: impl FnMut(&IndexEntry),
    ) -> Result<(), LogError> {
        let leaves = self.leaves.borrow().clone();
        for leaf in leaves.iter().filter(|leaf| leaf.last >= first) {
            self.read(leaf).await?.iter().filter(|entry| entry.id >= first).for_each(&mut visit);
        }
        Ok(())
    }

    /// Writes the changes so far to new leaves, and returns the new row.
    pub(crate) async fn flush(&self) -> Result<Vec<Leaf>, LogError> {
        // What a failed flush left behind is older than what has come since.
        let mut changes = Rc::unwrap_or_clone(self.flushing.take());
        changes.append(&mut self.changes.borrow_mut());
        let changes = Rc::new(changes);
        *self.flushing.borrow_mut() = changes.clone();

        let old = self.leaves.borrow().clone();
        let mut pending = changes.iter().peekable();
        let mut row = Vec::with_capacity(old.len() + 1);
        for at in 0..old.len().max(1) {
            let next_first = old.get(at + 1).map(|next| next.first);
            let belongs = |(id, _): &(&MessageId, _)| next_first.is_none_or(|first| **id < first);
            let own: Vec<_> = std::iter::from_fn(|| pending.next_if(belongs)).collect();
            if own.is_empty() {
                row.extend(old.get(at));
                continue;
            }
            let mut entries = match old.get(at) {
                Some(leaf) => Rc::unwrap_or_clone(self.read(leaf).await?),
                None => Vec::new(),
            };
            entries.retain(|entry| !changes.contains_key(&entry.id));
            entries.extend(own.into_iter().filter_map(|(_, entry)| *entry));
            entries.sort_by_key(|entry| entry.id);
            for chunk in entries.chunks(LEAF_ENTRIES_MAX) {
                row.push(self.write(chunk.to_vec()).await?);
            }
        }
        self.leaves.borrow_mut().clone_from(&row);
        self.flushing.take();
        Ok(row)
    }

    /// Removes the leaf files that the row no longer has.
    pub(crate) async fn remove_unused(&self) -> Result<(), LogError> {
        let mut used: Vec<u32> = self.leaves.borrow().iter().map(|leaf| leaf.number).collect();
        used.sort_unstable();
        for number in disk::numbers(&self.segments.disk, EXTENSION).await? {
            if used.binary_search(&number).is_err() {
                disk::remove(&self.segments.disk, &disk::numbered(number, EXTENSION)).await?;
            }
        }
        Ok(())
    }

    async fn write(&self, entries: Vec<IndexEntry>) -> Result<Leaf, LogError> {
        let number = self.last_number.get() + 1;
        self.last_number.set(number);
        let (mut bytes, at) = (Vec::new(), Position::start_of(number));
        let payload = frame::encode(&entries);
        frame::push_frame(&mut bytes, self.segments.salt, at, FrameKind::Index, &payload);
        pad_to(&mut bytes, BLOCK_BYTES);
        let name = disk::numbered(number, EXTENSION);
        let file = Opened::create(&self.segments.disk, &name, 0).await?;
        file.write(0, &bytes).await?;
        file.sync().await?;
        let (first, last) = (entries[0].id, entries[entries.len() - 1].id);
        Ok(Leaf { first, last, number, bytes: bytes.len() as u32 })
    }

    async fn read(&self, leaf: &Leaf) -> Result<Rc<Vec<IndexEntry>>, LogError> {
        let name = disk::numbered(leaf.number, EXTENSION);
        let file = Opened::open(&self.segments.disk, &name).await?;
        let (bytes, at) =
            (file.read(0, leaf.bytes as usize).await?, Position::start_of(leaf.number));
        let frame = frame::open_frame(&bytes, self.segments.salt, at, FrameKind::Index);
        let entries = frame.and_then(Frame::unchanged).map(Rc::new);
        entries.ok_or_else(|| self.damaged(leaf, "a checksum does not match"))
    }

    fn damaged(&self, leaf: &Leaf, why: &'static str) -> LogError {
        let file = self.segments.disk.path(&disk::numbered(leaf.number, EXTENSION));
        LogError::Damaged { file, offset: 0, why }
    }
}
