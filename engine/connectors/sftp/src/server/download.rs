//! A file that a client is reading. The hub gives content only as a stream from its start.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use consign_hub::Chunks;
use consign_model::Content;
use tokio::sync::OwnedSemaphorePermit;

use super::listing::ListedFile;
use super::packets::DATA_BYTES_MAX;
use super::pickup::{Mailbox, Progress};
use super::refusal::Refusal;
use super::state::ServerState;

/// What is kept behind the latest read, for a client whose parallel readers overtake each other.
const REWIND_BYTES: usize = 8 << 20;
/// A read from further back starts the stream again.
const STARTS_MAX: u32 = 16;

pub(super) struct Download {
    server: Arc<ServerState>,
    mailbox: Mailbox,
    pub file: ListedFile,
    contents: Vec<Content>,
    stream: Option<Chunks>,
    starts: u32,
    /// The latest chunks of the stream, each with its offset.
    kept: VecDeque<(u64, Bytes)>,
    /// Where the stream has come to.
    end: u64,
    /// Where a client that reads in order reads next.
    expected: u64,
    rewind_room: Option<OwnedSemaphorePermit>,
    is_recorded: bool,
}

impl Download {
    /// It reads nothing yet.
    pub fn new(
        server: Arc<ServerState>,
        mailbox: Mailbox,
        file: ListedFile,
        contents: Vec<Content>,
    ) -> Download {
        Download {
            server,
            mailbox,
            file,
            contents,
            stream: None,
            starts: 0,
            kept: VecDeque::new(),
            end: 0,
            expected: 0,
            rewind_room: None,
            is_recorded: false,
        }
    }

    pub async fn read(&mut self, offset: u64, length: u32) -> Result<Vec<u8>, Refusal> {
        if offset >= self.file.size {
            return Err(Refusal::end_of_file());
        }
        let until = self.file.size.min(offset + u64::from(length).min(DATA_BYTES_MAX as u64));
        if offset != self.expected && self.rewind_room.is_none() {
            self.rewind_room = self.server.reserve_for_reordering(REWIND_BYTES);
        }
        self.expected = until;
        self.fill(offset, until).await?;
        if until == self.file.size {
            self.record().await?;
        }
        let mut data = Vec::with_capacity((until - offset) as usize);
        for (start, chunk) in &self.kept {
            let within = |at: u64| at.saturating_sub(*start).min(chunk.len() as u64) as usize;
            data.extend_from_slice(&chunk[within(offset)..within(until)]);
        }
        self.server.metrics.count_sent(data.len() as u64);
        Ok(data)
    }

    /// Comes before the last byte leaves. From then on the partner may have the document, so moving
    /// it elsewhere needs confirming.
    pub async fn record(&mut self) -> Result<(), Refusal> {
        if !self.is_recorded {
            self.mailbox.advance(self.file.id, &self.file.name, Progress::Downloaded).await?;
            self.is_recorded = true;
        }
        Ok(())
    }

    /// Has `kept` cover the range.
    async fn fill(&mut self, offset: u64, until: u64) -> Result<(), Refusal> {
        let start = self.kept.front().map_or(self.end, |(start, _)| *start);
        // After an error it is not put back, so the next read starts anew.
        let mut stream = match self.stream.take().filter(|_| offset >= start) {
            Some(stream) => stream,
            None => self.start().await?,
        };
        let rewind = self.rewind_room.as_ref().map_or(0, |_| REWIND_BYTES as u64);
        let needed_from = offset.saturating_sub(rewind);
        while self.end < until {
            self.kept.retain(|(start, chunk)| start + chunk.len() as u64 > needed_from);
            let chunk = stream.next().await?.ok_or_else(Refusal::end_of_file)?;
            let start = self.end;
            self.end += chunk.len() as u64;
            self.kept.push_back((start, chunk));
        }
        self.stream = Some(stream);
        Ok(())
    }

    async fn start(&mut self) -> Result<Chunks, Refusal> {
        if self.starts == STARTS_MAX {
            return Err(Refusal::failed("read the file from its start to its end"));
        }
        self.starts += 1;
        self.kept.clear();
        self.end = 0;
        Ok(self.server.hub.chunks(self.file.id.delivery.message, self.contents.clone()).await?)
    }
}
