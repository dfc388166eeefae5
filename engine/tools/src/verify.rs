//! Checks a stopped data directory, and changes nothing.

use std::collections::BTreeSet;
use std::fs;

use consign_log::{Blob, Content, Message, MessageId};
use consign_runtime::DataDir;

use crate::reading::Losses;
use crate::store::Store;
use crate::survey::{Survey, survey_all};
use crate::{Progress, ToolError};

#[derive(Debug, Default)]
pub struct Findings {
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

impl Findings {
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

    pub(crate) fn count(&mut self, message: &Message, losses: &Losses) {
        self.messages += u64::from(message.state.status().is_some());
        self.blobs += blobs_of(message).len() as u64;
        self.faults
            .extend(losses.faults.iter().map(|fault| format!("{fault} (message {})", message.id)));
        self.affected.extend(losses.describe().map(|loss| (message.id, loss)));
    }

    fn check_lengths(&mut self, store: &Store, message: &Message) {
        for blob in blobs_of(message) {
            let path = store.blobs.join(blob.file_name());
            if fs::metadata(&path).is_ok_and(|file| file.len() > blob.len) {
                let (path, len, id) = (path.display(), blob.len, message.id);
                let fault =
                    format!("{path} is damaged at offset {len}: it is too long (message {id})");
                self.faults.push(fault);
                self.overlong_blobs.push(blob);
            }
        }
    }
}

/// Each once.
pub(crate) fn blobs_of(message: &Message) -> Vec<Blob> {
    let mut seen = BTreeSet::new();
    message.contents().filter_map(Content::blob).filter(|blob| seen.insert(blob.number)).collect()
}

pub fn verify(data: &DataDir, progress: &dyn Progress) -> Result<Findings, ToolError> {
    examine(&Store::of(data)?, progress).map(|(findings, _)| findings)
}

pub(crate) fn examine(
    store: &Store,
    progress: &dyn Progress,
) -> Result<(Findings, Vec<Survey>), ToolError> {
    let mut findings = Findings::default();
    let surveys = survey_all(store, &mut findings, progress, |_| ())?;
    progress.begin("checking messages", surveys.iter().map(|it| it.heads.len() as u64).sum());
    for survey in &surveys {
        for (&id, &head) in &survey.heads {
            let (message, losses) =
                survey.read_message(id, head, &|blob| store.check_blob(blob))?;
            findings.count(&message, &losses);
            findings.check_lengths(store, &message);
            progress.advance();
        }
    }
    Ok((findings, surveys))
}
