//! The two rewrites of a data directory in place: to leave damage behind, and for another number of
//! shards. Until the manifest is replaced, the directory is as it was.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use consign_log::{DataDir, DataDirError, MANIFEST, Position, SHARDS_MAX, log_ends_path};
use consign_model::{Blob, Content, Time};
use futures_lite::future::block_on;

use crate::error::failed;
use crate::log_scan::{LogScan, scan_logs};
use crate::rewrite::{rewrite, switch_to};
use crate::store::Store;
use crate::verify::{blobs_of, examine};
use crate::{CheckReport, Progress, ToolError, files, repair};

pub struct Salvage {
    pub report: CheckReport,
    /// Where the damaged files and the report are now. `None` if the directory was whole.
    pub kept_in: Option<PathBuf>,
}

pub fn salvage(data: DataDir, progress: &dyn Progress) -> Result<Salvage, ToolError> {
    let store = Store::of(&data)?;
    let (mut report, scans) = examine(&store, progress)?;
    if report.is_whole() {
        return Ok(Salvage { report, kept_in: None });
    }
    let (manifest, now) = (store.manifest.next_generation(store.manifest.shards), Time::now());
    let affected: BTreeSet<_> = report.affected.iter().map(|&(id, _)| id).collect();
    let mut unused_blobs: BTreeSet<String> = files::names(&store.blobs)?.into_iter().collect();
    rewrite(&scans, data.path(), &manifest, progress, |scan, id, head| {
        let check = |blob| if affected.contains(&id) { store.check_blob(blob) } else { Ok(()) };
        let (mut message, losses) = scan.read_message(id, head, &check)?;
        let is_kept = repair::after_losses(&mut message, &losses, now);
        blobs_of(&message).iter().for_each(|blob| _ = unused_blobs.remove(&blob.file_name()));
        Ok(is_kept.then_some(message))
    })?;

    let aside = data.path().join(format!("damaged-{}", store.manifest.generation));
    // The hub sweeps away the blobs that no record names, and these may be lost messages' documents.
    unused_blobs.retain(|name| Blob::owner(name).is_some());
    for name in &unused_blobs {
        let (blob, kept) = (store.blobs.join(name), prepare(&aside.join("blobs"), name)?);
        let linked = fs::hard_link(&blob, &kept).or_else(|_| fs::copy(&blob, &kept).map(drop));
        linked.map_err(failed("keep", &kept))?;
        files::sync(&kept)?;
    }
    report.overlong_blobs.iter().try_for_each(|blob| trim(&store, blob, &aside.join("blobs")))?;
    let loose = keep_loose_contents(&scans, &aside.join("content"))?;
    for (count, what, place) in
        [(unused_blobs.len(), "blobs", "blobs"), (loose, "pieces of content", "content")]
    {
        if count > 0 {
            let place = aside.join(place);
            files::sync(&place)?;
            let note = format!(
                "{what} that no message can use any more are in {}: {count}",
                place.display()
            );
            report.notes.push(note);
        }
    }
    files::write_json(&aside.join(MANIFEST), &store.manifest)?;
    files::write(&aside.join("report.txt"), report_text(&report).as_bytes())?;

    switch_to(data.path(), &manifest)?;
    files::remove(&log_ends_path(data.path(), &store.manifest))?;
    if store.logs.exists() {
        let kept = aside.join(store.manifest.log_directory());
        fs::rename(&store.logs, &kept).map_err(failed("move", &store.logs))?;
    }
    Ok(Salvage { report, kept_in: Some(aside) })
}

/// A free name, even after an interrupted run.
fn prepare(directory: &Path, name: &str) -> Result<PathBuf, ToolError> {
    files::create_directory(directory)?;
    let path = directory.join(name);
    files::remove(&path).map(|()| path)
}

fn trim(store: &Store, blob: &Blob, aside: &Path) -> Result<(), ToolError> {
    let (path, kept) = (store.blobs.join(blob.file_name()), prepare(aside, &blob.file_name())?);
    fs::copy(&path, &kept).map_err(failed("keep", &kept))?;
    files::sync(&kept)?;
    files::open_to_write(&path)?.set_len(blob.len).map_err(failed("shorten", &path))
}

/// Saves the whole content in damaged batches whose record is lost. Returns how many there are.
fn keep_loose_contents(scans: &[LogScan], aside: &Path) -> Result<usize, ToolError> {
    let mut count = 0;
    for (shard, scan) in scans.iter().enumerate() {
        let ranges = scan.damage.iter().filter(|damage| damage.changes_lost != Some(0));
        let mut loose: BTreeSet<(Position, u32)> =
            ranges.flat_map(|it| &it.contents).copied().collect();
        if loose.is_empty() {
            continue;
        }
        for &head in scan.heads.values() {
            let Ok(record) = block_on(scan.journal.read_record(head)) else { continue };
            let facts = block_on(scan.journal.read_facts(record.location(head))).ok();
            let change = record.change;
            for content in facts.iter().flat_map(|it| it.contents()).chain(change.state.contents())
            {
                if let Content::Inline { key, len } = *content {
                    loose.remove(&(key.into(), len));
                }
            }
        }
        count += loose.len();
        for (at, len) in loose {
            let name = format!("{shard:03}-{}-{}", at.segment, at.offset);
            files::write(&aside.join(name), &block_on(scan.journal.read_inline(at.into(), len))?)?;
        }
    }
    Ok(count)
}

fn report_text(report: &CheckReport) -> String {
    let mut text = String::new();
    for line in report.faults.iter().chain(&report.notes) {
        let _ = writeln!(text, "{line}");
    }
    for (id, loss) in &report.affected {
        let _ = writeln!(text, "message {id}: {loss}");
    }
    text
}

/// Returns the number of messages.
pub fn reshard(data: DataDir, shards: usize, progress: &dyn Progress) -> Result<u64, ToolError> {
    const REMEDY: &str = "run `consign verify --salvage` first";
    if !(1..=SHARDS_MAX).contains(&shards) {
        return Err(DataDirError::ShardCount(shards).into());
    }
    let (store, mut report) = (Store::of(&data)?, CheckReport::default());
    let scans = scan_logs(&store, &mut report, progress, |_| ())?;
    report.require_whole(REMEDY)?;
    let manifest = store.manifest.next_generation(shards);
    rewrite(&scans, data.path(), &manifest, progress, |scan, id, head| {
        // Blobs stay where they are, so they need not be read.
        let (message, losses) = scan.read_message(id, head, &|_| Ok(()))?;
        report.count(&message, &losses);
        report.require_whole(REMEDY).map(|()| Some(message))
    })?;
    switch_to(data.path(), &manifest)?;
    files::remove(&log_ends_path(data.path(), &store.manifest))?;
    files::remove(&store.logs)?;
    Ok(report.messages)
}
