//! What a check of the data has found.

use consign_model::{Blob, MessageId};

use crate::ToolError;

#[derive(Debug, Default)]
pub struct CheckReport {
    pub messages: u64,
    pub blobs: u64,
    /// Each names a file and what is wrong with it.
    pub faults: Vec<String>,
    /// What each of these messages has lost.
    pub affected: Vec<(MessageId, String)>,
    /// Worth knowing, and no damage.
    pub notes: Vec<String>,
    /// Whole, but with bytes after their end.
    pub(crate) overlong_blobs: Vec<Blob>,
}

impl CheckReport {
    pub fn is_whole(&self) -> bool {
        self.faults.is_empty() && self.affected.is_empty()
    }

    /// Refuses to go on past damage.
    pub(crate) fn require_whole(&self, remedy: &'static str) -> Result<(), ToolError> {
        let affected = self.affected.first().map(|(id, loss)| format!("message {id}: {loss}"));
        match self.faults.first().cloned().or(affected) {
            Some(fault) => Err(ToolError::Damaged { fault, remedy }),
            None => Ok(()),
        }
    }
}
