//! The two rewrites of a data directory in place: to leave damage behind, and for another number of
//! shards. Until the manifest is replaced, the directory is as it was.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use consign_log::{Blob, Content, Position};
use consign_runtime::{DataDir, DataDirError, MANIFEST, SHARDS_MAX, log_ends_path};
use futures_lite::future::block_on;

use crate::error::failed;
use crate::rewrite::{rewrite, switch_to};
use crate::store::Store;
use crate::survey::{Survey, survey_all};
use crate::verify::{blobs_of, examine};
use crate::{Findings, Progress, ToolError, files, mend};

pub struct Salvage {
    pub findings: Findings,
    /// Where the damaged files and the report are now. `None` if the directory was whole.
    pub kept_in: Option<PathBuf>,
}

pub fn salvage(data: DataDir, progress: &dyn Progress) -> Result<Salvage, ToolError> {
    let store = Store::of(&data)?;
    let (mut findings, surveys) = examine(&store, progress)?;
    if findings.is_whole() {
        return Ok(Salvage { findings, kept_in: None });
    }
    let (manifest, now) =
        (store.manifest.next_generation(store.manifest.shards), consign_runtime::now());
    let affected: BTreeSet<_> = findings.affected.iter().map(|&(id, _)| id).collect();
    let mut unused_blobs: BTreeSet<String> = files::names(&store.blobs)?.into_iter().collect();
    rewrite(&surveys, data.path(), &manifest, progress, |survey, id, head| {
        let check = |blob| if affected.contains(&id) { store.check_blob(blob) } else { Ok(()) };
        let (mut message, losses) = survey.read_message(id, head, &check)?;
        let is_kept = mend::after_losses(&mut message, &losses, now);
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
    findings.overlong_blobs.iter().try_for_each(|blob| trim(&store, blob, &aside.join("blobs")))?;
    let loose = keep_loose_contents(&surveys, &aside.join("content"))?;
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
            findings.notes.push(note);
        }
    }
    files::write_json(&aside.join(MANIFEST), &store.manifest)?;
    files::write(&aside.join("report.txt"), report(&findings).as_bytes())?;

    switch_to(data.path(), &manifest)?;
    files::remove(&log_ends_path(data.path(), &store.manifest))?;
    if store.logs.exists() {
        let kept = aside.join(store.manifest.log_directory());
        fs::rename(&store.logs, &kept).map_err(failed("move", &store.logs))?;
    }
    Ok(Salvage { findings, kept_in: Some(aside) })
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
fn keep_loose_contents(surveys: &[Survey], aside: &Path) -> Result<usize, ToolError> {
    let mut count = 0;
    for (shard, survey) in surveys.iter().enumerate() {
        let stretches = survey.damage.iter().filter(|damage| damage.changes_lost != Some(0));
        let mut loose: BTreeSet<(Position, u32)> =
            stretches.flat_map(|it| &it.contents).copied().collect();
        if loose.is_empty() {
            continue;
        }
        for &head in survey.heads.values() {
            let Ok(change) = block_on(survey.journal.read_change(head)) else { continue };
            let facts = block_on(survey.journal.read_facts(&change.state)).ok();
            for content in facts.iter().flat_map(|it| it.contents()).chain(change.state.contents())
            {
                if let Content::Inline { at, len } = *content {
                    loose.remove(&(at, len));
                }
            }
        }
        count += loose.len();
        for (at, len) in loose {
            let name = format!("{shard:03}-{}-{}", at.segment, at.offset);
            files::write(&aside.join(name), &block_on(survey.journal.read_inline(at, len))?)?;
        }
    }
    Ok(count)
}

fn report(findings: &Findings) -> String {
    let mut text = String::new();
    for line in findings.faults.iter().chain(&findings.notes) {
        let _ = writeln!(text, "{line}");
    }
    for (id, loss) in &findings.affected {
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
    let (store, mut findings) = (Store::of(&data)?, Findings::default());
    let surveys = survey_all(&store, &mut findings, progress, |_| ())?;
    findings.require_whole(REMEDY)?;
    let manifest = store.manifest.next_generation(shards);
    rewrite(&surveys, data.path(), &manifest, progress, |survey, id, head| {
        // Blobs stay where they are, so they need not be read.
        let (message, losses) = survey.read_message(id, head, &|_| Ok(()))?;
        findings.count(&message, &losses);
        findings.require_whole(REMEDY).map(|()| Some(message))
    })?;
    switch_to(data.path(), &manifest)?;
    files::remove(&log_ends_path(data.path(), &store.manifest))?;
    files::remove(&store.logs)?;
    Ok(findings.messages)
}
