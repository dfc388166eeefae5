//! Checks what is derived from a log, the checkpoint and the index, against that log.

use std::collections::BTreeMap;
use std::path::Path;

use consign_log::{Checkpoint, FsDisk, MessageId, Position};
use futures_lite::future::block_on;

use crate::error::{fault_text, is_loss};
use crate::survey::Survey;
use crate::{Findings, ToolError};

/// Messages that only the checkpoint knows of are added to the survey, and so show as lost.
pub(crate) fn check(
    survey: &mut Survey,
    checkpoint: &Checkpoint<FsDisk>,
    directory: &Path,
    findings: &mut Findings,
) -> Result<(), ToolError> {
    let Some(mark) = checkpoint.mark else { return Ok(()) };
    let mut claimed: BTreeMap<MessageId, Position> = BTreeMap::new();
    let visited = block_on(checkpoint.index.visit_stored(MessageId::default(), |entry| {
        claimed.insert(entry.id, entry.head);
    }));
    let is_index_whole = visited.is_ok();
    match visited {
        Err(error) if is_loss(&error) => findings.faults.push(fault_text(&error)),
        other => other?,
    }
    claimed.extend(checkpoint.unfinished.iter().map(|message| (message.id, message.head)));
    claimed.retain(|id, _| !survey.removed_since_mark.contains(id));

    // Replay corrects whatever has changed since the mark.
    let mut settled = survey.heads.iter().filter(|&(_, &head)| head < mark.at);
    let differing = settled.find(|&(id, head)| claimed.get(id) != Some(head)).map(|(&id, _)| id);
    let unknown = claimed.keys().find(|id| !survey.heads.contains_key(id)).copied();
    let directory = directory.display();
    if survey.damage.is_empty() {
        if survey.unmet_mark.is_some() {
            findings.faults.push(format!("the checkpoint in {directory} is not of this log"));
        } else if let Some(id) = unknown.or(differing.filter(|_| is_index_whole)) {
            let fault =
                format!("the checkpoint and the log in {directory} disagree on message {id}");
            findings.faults.push(fault);
        }
    }
    for (id, head) in claimed {
        survey.heads.entry(id).or_insert(head);
    }
    Ok(())
}
