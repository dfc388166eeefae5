//! Stores what evidence needs to rebuild a signed entity.

use consign_as2::Trace;
use consign_connector::Spool;
use consign_hub::SpoolError;
use consign_model::Content;

pub struct TraceSpool {
    trace: Box<dyn Spool>,
    spilled: Box<dyn Spool>,
}

impl TraceSpool {
    pub fn new(spool: impl Fn() -> Box<dyn Spool>) -> Self {
        Self { trace: spool(), spilled: spool() }
    }

    pub async fn spill(&mut self, bytes: Vec<u8>) -> Result<(), SpoolError> {
        if bytes.is_empty() { Ok(()) } else { self.spilled.write(&bytes).await }
    }

    /// As [`Facts::trace`](consign_model::Facts::trace) holds it.
    pub async fn finish(mut self, trace: Option<Trace>) -> Result<Vec<Content>, SpoolError> {
        let Some(trace) = trace else { return Ok(Vec::new()) };
        self.trace.write(&trace.to_bytes()).await?;
        let mut contents = vec![self.trace.finish().await?];
        if self.spilled.size() > 0 {
            contents.push(self.spilled.finish().await?);
        }
        Ok(contents)
    }
}
