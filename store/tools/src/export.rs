//! Reads every message of a stopped hub, for another engine to store.

use consign_log::DataDir;
use consign_model::Message;

use crate::store::Store;
use crate::verify::examine;
use crate::{Progress, ToolError};

/// Checks all of the data first. Then `begin` is called, and `take` with what that gave and each
/// message, oldest first and with its small contents held in memory.
pub fn export<T, E: From<ToolError>>(
    data: &DataDir,
    progress: &dyn Progress,
    begin: impl FnOnce() -> Result<T, E>,
    take: impl Fn(&mut T, Message) -> Result<(), E>,
) -> Result<T, E> {
    let (report, scans) = examine(&Store::of(data)?, progress)?;
    report.require_whole("run `consign verify --salvage` first")?;
    let heads = scans.iter().flat_map(|it| it.heads.iter().map(move |(&id, &at)| (id, it, at)));
    let mut heads: Vec<_> = heads.collect();
    heads.sort_unstable_by_key(|&(id, ..)| id);
    let mut taker = begin()?;
    progress.begin("copying messages", heads.len() as u64);
    for (id, scan, head) in heads {
        let (message, _) = scan.read_message(id, head, &|_| Ok(())).map_err(ToolError::from)?;
        take(&mut taker, message)?;
        progress.advance();
    }
    Ok(taker)
}
