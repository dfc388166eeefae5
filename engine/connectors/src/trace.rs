//! Stores what evidence needs to rebuild a signed entity.

use consign_as2::Trace;
use consign_log::Content;
use consign_runtime::{Spool, SpoolError};

pub struct TraceSpool {
    trace: Spool,
    spilled: Spool,
}

impl TraceSpool {
    pub fn new(spool: impl Fn() -> Spool) -> Self {
        Self { trace: spool(), spilled: spool() }
    }

    pub async fn spill(&mut self, bytes: Vec<u8>) -> Result<(), SpoolError> {
        if bytes.is_empty() { Ok(()) } else { self.spilled.write(&bytes).await }
    }

    /// As [`Facts::trace`](consign_log::Facts::trace) holds it.
    pub async fn finish(mut self, trace: Option<Trace>) -> Result<Vec<Content>, SpoolError> {
        let Some(trace) = trace else { return Ok(Vec::new()) };
        self.trace.write(&trace.to_bytes()).await?;
        let mut contents = vec![self.trace.finish().await?];
        if !self.spilled.is_empty() {
            contents.push(self.spilled.finish().await?);
        }
        Ok(contents)
    }
}
