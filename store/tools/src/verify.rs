//! Checks a stopped data directory, and changes nothing.

use std::collections::BTreeSet;
use std::fs;

use consign_log::DataDir;
use consign_model::{Blob, Content, Message};

use crate::log_scan::{LogScan, scan_logs};
use crate::reading::Losses;
use crate::store::Store;
use crate::{CheckReport, Progress, ToolError};

impl CheckReport {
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

pub fn verify(data: &DataDir, progress: &dyn Progress) -> Result<CheckReport, ToolError> {
    examine(&Store::of(data)?, progress).map(|(report, _)| report)
}

pub(crate) fn examine(
    store: &Store,
    progress: &dyn Progress,
) -> Result<(CheckReport, Vec<LogScan>), ToolError> {
    let mut report = CheckReport::default();
    let scans = scan_logs(store, &mut report, progress, |_| ())?;
    progress.begin("checking messages", scans.iter().map(|it| it.heads.len() as u64).sum());
    for scan in &scans {
        for (&id, &head) in &scan.heads {
            let (message, losses) = scan.read_message(id, head, &|blob| store.check_blob(blob))?;
            report.count(&message, &losses);
            report.check_lengths(store, &message);
            progress.advance();
        }
    }
    Ok((report, scans))
}
