//! A message's documents while they are unverified, within the memory that one message may hold.

use std::rc::Rc;

use consign_as2::{PartInfo, Sink};
use consign_connector::{Shard, Spool, SpoolPurpose};
use consign_hub::Describer;
use consign_model::{Attributes, Content, Facts, MessageId, Part, UNKNOWN_TYPE};
use consign_net::StatusCode;

use super::refusal::Refusal;

/// The small documents of one message that are held for the log, with their names and types.
const HELD_BYTES_MAX: usize = 1 << 20;
/// A document this small is never worth a file. The limit on their count bounds them.
const ALWAYS_HELD_BYTES_MAX: u64 = 1 << 10;
/// The names and types of all documents of one message.
const LABEL_BYTES_MAX: usize = 1 << 20;

/// What one call of the unpacker gave. It cannot wait for the disk, so that comes afterwards.
#[derive(Default)]
pub(super) struct UnpackedBytes {
    /// More of the part that was open.
    continuation: Vec<u8>,
    started: Vec<consign_as2::Part>,
}

impl Sink for UnpackedBytes {
    fn start_part(&mut self, info: PartInfo) {
        self.started.start_part(info);
    }

    fn payload(&mut self, bytes: &[u8]) {
        let last = self.started.last_mut().map(|part| &mut part.content);
        last.unwrap_or(&mut self.continuation).extend_from_slice(bytes);
    }
}

/// What becomes of documents that do not fit into [`HELD_BYTES_MAX`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Overflow {
    /// All are dropped, and the message is only verified. A stranger's thousand parts would
    /// otherwise cost a thousand files.
    Drop,
    /// Each becomes a blob. For a message that has been verified.
    ToBlobs,
}

/// Dropping them removes what they wrote.
pub(super) struct Parts {
    shard: Rc<Shard>,
    id: MessageId,
    overflow: Overflow,
    done: Vec<Part>,
    identifiers: Attributes,
    open: Option<(PartInfo, Box<Describer>, Box<dyn Spool>)>,
    content_bytes: usize,
    label_bytes: usize,
    pub are_dropped: bool,
}

impl Parts {
    pub fn new(shard: Rc<Shard>, id: MessageId, overflow: Overflow) -> Self {
        Self {
            shard,
            id,
            overflow,
            done: Vec::new(),
            identifiers: Attributes::default(),
            open: None,
            content_bytes: 0,
            label_bytes: 0,
            are_dropped: false,
        }
    }

    /// Without the open document, which is in a spool.
    pub fn held_bytes(&self) -> usize {
        self.content_bytes + self.label_bytes
    }

    pub async fn store(&mut self, found: UnpackedBytes) -> Result<(), Refusal> {
        self.write(&found.continuation).await?;
        for consign_as2::Part { info, content } in found.started {
            self.close().await?;
            self.open(info)?;
            self.write(&content).await?;
        }
        Ok(())
    }

    /// Moves the documents into `facts`, unless they were dropped.
    pub async fn finish(&mut self, facts: &mut Facts) -> Result<(), Refusal> {
        self.close().await?;
        if !self.are_dropped {
            facts.parts = std::mem::take(&mut self.done);
            facts.identifiers.0.append(&mut self.identifiers.0);
        }
        Ok(())
    }

    fn open(&mut self, info: PartInfo) -> Result<(), Refusal> {
        if self.are_dropped {
            return Ok(());
        }
        self.label_bytes += info.content_type.len() + info.file_name.as_deref().map_or(0, str::len);
        match self.overflow {
            Overflow::Drop if self.held_bytes() > HELD_BYTES_MAX => self.drop_all(),
            Overflow::ToBlobs if self.label_bytes > LABEL_BYTES_MAX => {
                let cause = format!(
                    "the names and types of the attachments are longer than the limit of \
                     {LABEL_BYTES_MAX} bytes in all; the sender must shorten them"
                );
                return Err(Refusal::open(StatusCode::PAYLOAD_TOO_LARGE, cause));
            }
            _ => {
                self.open =
                    Some((info, Box::default(), self.shard.spool(self.id, SpoolPurpose::Intake)))
            }
        }
        Ok(())
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), Refusal> {
        let Some((_, describer, spool)) = &mut self.open else { return Ok(()) };
        describer.push(bytes);
        Ok(spool.write(bytes).await?)
    }

    async fn close(&mut self) -> Result<(), Refusal> {
        let Some((info, describer, spool)) = self.open.take() else { return Ok(()) };
        let is_held = self.held_bytes() <= HELD_BYTES_MAX || spool.size() <= ALWAYS_HELD_BYTES_MAX;
        let content = if is_held { spool.finish().await? } else { spool.finish_as_blob().await? };
        if let Content::InMemory(bytes) = &content {
            self.content_bytes += bytes.len();
        }
        let content_type = Some(info.content_type).filter(|it| !it.is_empty());
        let content_type = content_type.unwrap_or_else(|| UNKNOWN_TYPE.to_owned());
        let part = describer.finish(info.file_name, content_type, content, &mut self.identifiers);
        self.done.push(part);
        Ok(())
    }

    fn drop_all(&mut self) {
        for part in self.done.drain(..) {
            self.shard.discard(&part.content);
        }
        self.content_bytes = 0;
        self.label_bytes = 0;
        self.are_dropped = true;
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        self.drop_all();
    }
}
