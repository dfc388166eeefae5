//! Checks what is derived from a log, the checkpoint and the index, against that log.

use std::collections::BTreeMap;
use std::path::Path;

use consign_log::{Checkpoint, FsDisk, Position};
use consign_model::MessageId;
use futures_lite::future::block_on;

use super::LogScan;
use crate::error::{fault_text, is_loss};
use crate::{CheckReport, ToolError};

/// Messages that only the checkpoint knows of are added to the scan, and so show as lost.
pub(crate) fn check(
    scan: &mut LogScan,
    checkpoint: &Checkpoint<FsDisk>,
    directory: &Path,
    report: &mut CheckReport,
) -> Result<(), ToolError> {
    let Some(mark) = checkpoint.mark else { return Ok(()) };
    let mut claimed: BTreeMap<MessageId, Position> = BTreeMap::new();
    let visited = block_on(checkpoint.index.visit_stored(MessageId::default(), |entry| {
        claimed.insert(entry.id, entry.head);
    }));
    let is_index_whole = visited.is_ok();
    match visited {
        Err(error) if is_loss(&error) => report.faults.push(fault_text(&error)),
        other => other?,
    }
    claimed.extend(checkpoint.unfinished.iter().map(|message| (message.id, message.location.head)));
    claimed.retain(|id, _| !scan.removed_since_mark.contains(id));

    // Replay corrects whatever has changed since the mark.
    let mut settled = scan.heads.iter().filter(|&(_, &head)| head < mark.at);
    let differing = settled.find(|&(id, head)| claimed.get(id) != Some(head)).map(|(&id, _)| id);
    let unknown = claimed.keys().find(|id| !scan.heads.contains_key(id)).copied();
    let directory = directory.display();
    if scan.damage.is_empty() {
        if scan.unmet_mark.is_some() {
            report.faults.push(format!("the checkpoint in {directory} is not of this log"));
        } else if let Some(id) = unknown.or(differing.filter(|_| is_index_whole)) {
            let fault =
                format!("the checkpoint and the log in {directory} disagree on message {id}");
            report.faults.push(fault);
        }
    }
    for (id, head) in claimed {
        scan.heads.entry(id).or_insert(head);
    }
    Ok(())
}
