//! The files of one shard's log, and places in them.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use crate::disk::{self, Opened};
use crate::frame::{BATCH_HEADER_BYTES, BatchHeader};
use crate::{Disk, LogEnd, LogError, Position};
use consign_model::Time;

const EXTENSION: &str = "log";
const OPEN_FILES_MAX: usize = 16;

/// What a segment's first batch says about it.
#[derive(Debug, Clone, Copy)]
pub struct Segment {
    pub first_sequence: u64,
    pub started_at: Time,
}

type FileCache<D> = VecDeque<(u32, Rc<Opened<D>>)>;

/// One shard's directory. Clones share a few open files.
#[derive(Clone)]
pub struct Segments<D: Disk> {
    pub(crate) disk: D,
    pub(crate) salt: u64,
    pub(crate) known_end: LogEnd,
    open: Rc<RefCell<FileCache<D>>>,
}

impl<D: Disk> Segments<D> {
    /// `salt` is the secret that this shard's checksums were made with.
    pub fn new(disk: D, salt: u64) -> Segments<D> {
        Segments { disk, salt, known_end: LogEnd::default(), open: Rc::default() }
    }

    /// Makes recovery refuse the log, and change nothing in it, if it stops short of `end`.
    pub fn known_to_reach(self, end: LogEnd) -> Segments<D> {
        Segments { known_end: end, ..self }
    }

    pub fn file_name(segment: u32) -> String {
        disk::numbered(segment, EXTENSION)
    }

    pub async fn list(&self) -> Result<Vec<u32>, LogError> {
        disk::numbers(&self.disk, EXTENSION).await
    }

    /// `None` if the segment has no first batch.
    pub async fn describe(&self, segment: u32) -> Result<Option<Segment>, LogError> {
        let bytes = self.file(segment).await?.read(0, BATCH_HEADER_BYTES).await?;
        let header = BatchHeader::parse(&bytes, self.salt, Position::start_of(segment));
        Ok(header.map(|header| Segment {
            first_sequence: header.first_sequence,
            started_at: header.written_at,
        }))
    }

    pub async fn remove(&self, segment: u32) -> Result<(), LogError> {
        // The last removal's sync may have failed, and this one overtaking it would leave a gap.
        disk::sync_names(&self.disk).await?;
        let removed = disk::remove(&self.disk, &Self::file_name(segment)).await;
        self.open.borrow_mut().retain(|(number, _)| *number != segment);
        removed?;
        disk::sync_names(&self.disk).await
    }

    pub fn damaged(&self, at: Position, why: &'static str) -> LogError {
        let file = self.disk.path(&Self::file_name(at.segment));
        LogError::Damaged { file, offset: at.offset.into(), why }
    }

    pub(crate) async fn create(&self, segment: u32, bytes: u64) -> Result<Rc<Opened<D>>, LogError> {
        let file = Opened::create(&self.disk, &Self::file_name(segment), bytes).await?;
        disk::sync_names(&self.disk).await?;
        Ok(self.keep_open(segment, file))
    }

    pub(crate) async fn file(&self, segment: u32) -> Result<Rc<Opened<D>>, LogError> {
        if let Some((_, file)) = self.open.borrow().iter().find(|(number, _)| *number == segment) {
            return Ok(file.clone());
        }
        let file = Opened::open(&self.disk, &Self::file_name(segment)).await?;
        Ok(self.keep_open(segment, file))
    }

    /// An open file keeps its space after retention has removed it.
    pub(crate) fn close_files(&self) {
        self.open.borrow_mut().clear();
    }

    fn keep_open(&self, segment: u32, file: Opened<D>) -> Rc<Opened<D>> {
        let (file, mut open) = (Rc::new(file), self.open.borrow_mut());
        open.push_front((segment, file.clone()));
        open.truncate(OPEN_FILES_MAX);
        file
    }
}
