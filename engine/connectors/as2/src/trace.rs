//! Stores what evidence needs to rebuild a signed entity.

use consign_as2::Trace;
use consign_connector::{Shard, Spool, SpoolPurpose};
use consign_hub::SpoolError;
use consign_model::{Content, MessageId};

pub struct TraceSpool<'a> {
    shard: &'a Shard,
    message: MessageId,
    purpose: SpoolPurpose,
    spilled: Option<Box<dyn Spool>>,
}

impl<'a> TraceSpool<'a> {
    pub fn new(shard: &'a Shard, message: MessageId, purpose: SpoolPurpose) -> Self {
        Self { shard, message, purpose, spilled: None }
    }

    pub async fn spill(&mut self, bytes: Vec<u8>) -> Result<(), SpoolError> {
        if bytes.is_empty() {
            return Ok(());
        }
        let new = || self.shard.spool(self.message, self.purpose);
        self.spilled.get_or_insert_with(new).write(&bytes).await
    }

    /// As [`Facts::trace`](consign_model::Facts::trace) holds it.
    pub async fn finish(self, trace: Option<Trace>) -> Result<Vec<Content>, SpoolError> {
        let Some(trace) = trace else { return Ok(Vec::new()) };
        let mut spool = self.shard.spool(self.message, self.purpose);
        spool.write(&trace.to_bytes()).await?;
        let mut contents = vec![spool.finish().await?];
        if let Some(spilled) = self.spilled {
            contents.push(spilled.finish().await?);
        }
        Ok(contents)
    }
}
