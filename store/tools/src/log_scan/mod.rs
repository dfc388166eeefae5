//! One pass over a shard's log: where each message's latest record is, and what is damaged.

mod checkpoint_check;

use std::collections::{BTreeMap, BTreeSet};

use consign_log::{Checkpoint, Damage, FsDisk, Journal, Mark, Position, SalvageScanner, Scanned};
use consign_model::{Change, ChangeKind, MessageId};
use futures_lite::future::block_on;

use crate::error::fault_text;
use crate::store::{Store, segment_name};
use crate::{CheckReport, Progress, ToolError};

pub(crate) struct LogScan {
    pub journal: Journal<FsDisk>,
    pub heads: BTreeMap<MessageId, Position>,
    /// For a record whose predecessor is lost, the latest one before that.
    pub bridges: BTreeMap<Position, Position>,
    pub damage: Vec<Damage>,
    /// The end of the last whole batch.
    end: Mark,
    /// The checkpoint's mark, until the log is seen to have it.
    pub unmet_mark: Option<Mark>,
    /// Messages that the checkpoint may still know.
    pub removed_since_mark: BTreeSet<MessageId>,
}

/// Scans every shard. `observe` sees each record.
pub(crate) fn scan_logs(
    store: &Store,
    report: &mut CheckReport,
    progress: &dyn Progress,
    mut observe: impl FnMut(&Change),
) -> Result<Vec<LogScan>, ToolError> {
    let mut lists = Vec::new();
    for shard in 0..store.manifest.shards {
        lists.push(match store.list(shard) {
            Err(error) if error.is_not_found() => None,
            list => Some(list?),
        });
    }
    progress.begin("reading segments", lists.iter().flatten().map(|list| list.len() as u64).sum());
    let mut scans = Vec::new();
    for (shard, list) in lists.iter().enumerate() {
        let mut scan = LogScan::new(store, shard);
        if let Some(list) = list.as_ref().filter(|list| !list.is_empty()) {
            scan.read(store, shard, list, report, progress, &mut observe)?;
        }
        scans.push(scan);
    }
    // A start gives every shard a segment before it takes a message, but can be cut short sooner.
    let is_used = store.counted.is_some()
        || !store.known_ends.is_empty()
        || scans.iter().any(|scan| !scan.heads.is_empty());
    for (shard, list) in lists.iter().enumerate() {
        if list.as_ref().is_none_or(|list| list.is_empty() && is_used) {
            let directory = store.shard_path(shard);
            report.faults.push(format!("the log in {} is missing", directory.display()));
        }
    }
    Ok(scans)
}

impl LogScan {
    fn new(store: &Store, shard: usize) -> LogScan {
        LogScan {
            journal: Journal::reader(store.segments(shard)),
            heads: BTreeMap::new(),
            bridges: BTreeMap::new(),
            damage: Vec::new(),
            end: Mark::default(),
            unmet_mark: None,
            removed_since_mark: BTreeSet::new(),
        }
    }

    fn read(
        &mut self,
        store: &Store,
        shard: usize,
        list: &[(u32, u32)],
        report: &mut CheckReport,
        progress: &dyn Progress,
        observe: &mut impl FnMut(&Change),
    ) -> Result<(), ToolError> {
        let segments = store.segments(shard);
        let passed_over = block_on(Checkpoint::passed_over(&segments))?;
        for reason in &passed_over {
            let reason = fault_text(reason);
            report.notes.push(format!("{reason}; the hub does without that checkpoint"));
        }
        let checkpoint = block_on(Checkpoint::newest(&segments))?;
        self.unmet_mark = checkpoint.mark;
        let mark = checkpoint.mark.map(|mark| mark.at);
        let (bounds, oldest) = (store.bounds(shard), list.first().map(|&(number, _)| number));
        let missing = match (bounds, oldest) {
            (Some((first, _)), _) if Some(first) != oldest => Some((first, "the file is missing")),
            // Retention drops a segment only behind a checkpoint.
            (None, Some(oldest @ 2..)) if mark.is_none() && passed_over.is_empty() => {
                Some((oldest - 1, "the file is missing, or else the checkpoint is"))
            }
            _ => None,
        };
        let missing =
            missing.map(|(number, why)| segments.damaged(Position::start_of(number), why));
        report.faults.extend(missing.as_ref().map(fault_text));
        let mut scanner = SalvageScanner::new(&segments);
        for &(segment, len) in list {
            block_on(scanner.scan(segment, len, |scanned| self.take(scanned, mark, observe)))?;
            progress.advance();
        }
        let mut durable = mark.max(bounds.map(|(_, end)| end));
        let known_end = store.known_end(shard);
        if let Err(error) = known_end.check(self.end, &segments) {
            report.faults.push(fault_text(&error));
            // What was lost may have said that a waiting message has been delivered.
            durable = durable.max(Some(Position { segment: known_end.segment, offset: u32::MAX }));
        }
        let torn = scanner.finish(durable, |scanned| self.take(scanned, mark, observe));
        if let Some((at, bytes)) = torn {
            report.notes.push(format!(
                "{} ends, from offset {}, in {bytes} bytes of a write that a crash cut short; that \
                 is no damage, and the next start sets them aside",
                store.shard_path(shard).join(segment_name(at.segment)).display(),
                at.offset
            ));
        }
        for Damage { at, why, changes_lost, .. } in &self.damage {
            let lost = match changes_lost {
                Some(0) => "no record is lost".to_owned(),
                Some(1) => "1 record is lost".to_owned(),
                Some(count) => format!("{count} records are lost"),
                None => "an unknown number of records is lost".to_owned(),
            };
            report.faults.push(format!("{}; {lost}", fault_text(&segments.damaged(*at, why))));
        }
        let directory = store.shard_path(shard);
        checkpoint_check::check(self, &checkpoint, &directory, report)
    }

    fn take(
        &mut self,
        scanned: Scanned,
        mark: Option<Position>,
        observe: &mut impl FnMut(&Change),
    ) {
        match scanned {
            Scanned::Mark(end) => {
                self.end = end;
                self.unmet_mark.take_if(|wanted| *wanted == end);
            }
            Scanned::Damage(damage) => self.damage.push(damage),
            Scanned::Record(at, record) if record.change.kind == ChangeKind::Removal => {
                let change = record.change;
                observe(&change);
                self.heads.remove(&change.id);
                if mark.is_some_and(|mark| at >= mark) {
                    self.removed_since_mark.insert(change.id);
                }
            }
            Scanned::Record(at, record) => {
                let change = record.change;
                observe(&change);
                let known = self.heads.insert(change.id, at);
                if let Some(known) = known.filter(|&it| record.previous.is_some_and(|p| p != it)) {
                    self.bridges.insert(at, known);
                }
            }
        }
    }

    /// Whether a record after this one may have been lost.
    pub fn may_be_overtaken(&self, head: Position) -> bool {
        self.damage.iter().any(|damage| damage.changes_lost != Some(0) && head < damage.until)
    }
}
