//! A file that a client is writing. Its bytes stream into the hub's storage, in order.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use consign_hub::{Describer, SpoolError};
use consign_model::{Attributes, Content, INLINE_BYTES_MAX, MessageId};
use tokio::sync::OwnedSemaphorePermit;

use super::intake::{self, ReceivedFile};
use super::login::Login;
use super::refusal::Refusal;
use super::state::ServerState;

/// How far past a gap a write may lie. Clients with parallel writers stay well within it.
const GAP_BYTES_MAX: u64 = 16 << 20;
/// What it costs to keep a piece, besides its bytes.
const PIECE_OVERHEAD_BYTES: usize = 256;

pub(super) struct Upload {
    server: Arc<ServerState>,
    login: Login,
    pub name: String,
    /// The bytes that have come without a gap.
    pub size: u64,
    /// What the client has said that the size is or will be.
    pub announced_size: Option<u64>,
    describer: Describer,
    storage: Storage,
    /// Pieces that came before their turn, by offset.
    early: BTreeMap<u64, (Bytes, OwnedSemaphorePermit)>,
    /// Many clients do not look at the answers to their writes, so the close must fail too.
    failure: Option<Refusal>,
}

enum Storage {
    Memory(BytesMut),
    /// A blob belongs to a message ID, and that follows from the repeat key.
    Blob {
        id: MessageId,
        repeat_key: Option<String>,
        spool: Box<dyn consign_hub::Upload>,
    },
}

impl Upload {
    pub fn new(server: Arc<ServerState>, login: Login, name: String) -> Upload {
        Upload {
            server,
            login,
            name,
            size: 0,
            announced_size: None,
            describer: Describer::default(),
            storage: Storage::Memory(BytesMut::new()),
            early: BTreeMap::new(),
            failure: None,
        }
    }

    /// Also lets go of what it has.
    pub fn fail(&mut self, refusal: Refusal) {
        self.storage = Storage::Memory(BytesMut::new());
        self.early.clear();
        self.failure.get_or_insert(refusal);
    }

    pub fn check(&self) -> Result<(), Refusal> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub async fn write(&mut self, offset: u64, data: Bytes) -> Result<(), Refusal> {
        self.check()?;
        self.place(offset, data).await.inspect_err(|refusal| self.fail(refusal.clone()))
    }

    async fn place(&mut self, offset: u64, data: Bytes) -> Result<(), Refusal> {
        let size_max = self.server.settings().max_size;
        if data.is_empty() {
            return Ok(());
        } else if offset.saturating_add(data.len() as u64) > size_max {
            return Err(Refusal::failed(format!("the file is over the limit of {size_max} bytes")));
        } else if offset < self.size || offset - self.size > GAP_BYTES_MAX {
            return Err(out_of_order());
        } else if offset > self.size {
            let room = self.server.reserve_for_reordering(data.len() + PIECE_OVERHEAD_BYTES);
            let replaced = self.early.insert(offset, (data, room.ok_or_else(out_of_order)?));
            return replaced.map_or(Ok(()), |_| Err(out_of_order()));
        }
        self.append(data).await?;
        while let Some((data, _)) = self.early.remove(&self.size) {
            self.append(data).await?;
        }
        Ok(())
    }

    async fn append(&mut self, data: Bytes) -> Result<(), SpoolError> {
        self.size += data.len() as u64;
        self.server.metrics.count_received(data.len() as u64);
        self.describer.push(&data);
        let start = match &mut self.storage {
            Storage::Blob { spool, .. } => return spool.write(data).await,
            Storage::Memory(start) => start,
        };
        start.extend_from_slice(&data);
        if start.len() > INLINE_BYTES_MAX {
            let start = start.split().freeze();
            let Upload { server, login, name, .. } = self;
            let repeat_key = intake::key_by_start(server, login, name, &start[..INLINE_BYTES_MAX]);
            let id = server.hub.new_id(repeat_key.as_deref());
            let mut spool = server.hub.upload(id);
            spool.write(start).await?;
            self.storage = Storage::Blob { id, repeat_key, spool };
        }
        Ok(())
    }

    pub async fn finish(self) -> Result<ReceivedFile, Refusal> {
        self.check()?;
        if !self.early.is_empty() {
            return Err(out_of_order());
        }
        if let Some(announced) = self.announced_size.filter(|it| *it != 0 && *it != self.size) {
            return Err(Refusal::failed(format!(
                "{} bytes have come of a file of {announced}; upload it again",
                self.size
            )));
        }
        let (content, blob_key) = match self.storage {
            Storage::Memory(bytes) => (Content::InMemory(bytes.into()), None),
            Storage::Blob { repeat_key, id, spool } => {
                (spool.finish().await?, Some((id, repeat_key)))
            }
        };
        let mut identifiers = Attributes::default();
        let content_type = self.server.settings().content_type().to_owned();
        let part = self.describer.finish(Some(self.name), content_type, content, &mut identifiers);
        Ok(ReceivedFile { login: self.login, part, identifiers, blob_key })
    }
}

fn out_of_order() -> Refusal {
    Refusal::failed(
        "a file must be written once from its start to its end, and cannot be resumed; upload all \
         of it again",
    )
}
