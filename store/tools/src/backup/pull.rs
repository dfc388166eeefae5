//! The client's side of a backup: fetches what is new, checks it, and then prunes what is old.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use consign_model::{Blob, Change, ChangeKind, Content, MessageId, Time};

use super::index::{self, BackupIndex, LOCK};
use super::{BackupListing, PIECE_BYTES_MAX};
use crate::error::{failed, fault_text, is_loss, unsuitable};
use crate::log_scan::scan_logs;
use crate::store::{Store, segment_name};
use crate::{CheckReport, Progress, ToolError, files};

/// A person can purge a message while it is being fetched; the backup then starts over.
const TRIES_MAX: usize = 3;
const HUB_DAMAGED: &str = "the hub's own data is damaged; stop it and run `consign verify`";

/// A running hub.
pub trait Remote {
    /// Takes a new snapshot, in place of any earlier one.
    fn begin(&self) -> Result<BackupListing, ToolError>;
    /// See [`Snapshot::read`](super::Snapshot::read).
    fn read(&self, name: &str, offset: u64, len: u64) -> Result<Option<Vec<u8>>, ToolError>;
}

#[derive(Debug, Default)]
pub struct BackupSummary {
    pub taken_at: Time,
    /// Of segments and blobs.
    pub bytes_fetched: u64,
    pub bytes_total: u64,
}

pub fn back_up(
    remote: &dyn Remote,
    directory: &Path,
    progress: &dyn Progress,
) -> Result<BackupSummary, ToolError> {
    let names = files::names(directory)?;
    if !names.iter().any(|name| name == LOCK) && names.iter().any(|name| name != "lost+found") {
        return Err(unsuitable(directory, "is neither empty nor a backup; choose another --to"));
    }
    let (mut listing, mut is_fresh, mut tries) = (remote.begin()?, false, 1);
    files::create_directory(directory)?;
    let lock = files::open_to_write(&directory.join(LOCK))?;
    let _lock = index::hold(directory, lock.try_lock(), lock)?;
    let earlier = BackupIndex::read(directory)?;
    if earlier.as_ref().is_some_and(|it| it.manifest.hash_key != listing.manifest.hash_key) {
        return Err(unsuitable(directory, "holds the backup of another hub; choose another --to"));
    }
    loop {
        let mut pull = Pull { remote, directory, progress, backup: BackupSummary::default() };
        match pull.run(listing, earlier.as_ref(), is_fresh) {
            Ok(()) => return Ok(pull.backup),
            Err(ToolError::Gone(_)) if tries < TRIES_MAX => tries += 1,
            // The damage may be in what earlier backups fetched.
            Err(ToolError::Damaged { .. }) if earlier.is_some() && !is_fresh => is_fresh = true,
            Err(error) => return Err(error),
        }
        listing = remote.begin()?;
    }
}

struct Pull<'a> {
    remote: &'a dyn Remote,
    directory: &'a Path,
    progress: &'a dyn Progress,
    backup: BackupSummary,
}

/// The blobs of a message's facts, and those of its state.
type BlobsInUse = BTreeMap<MessageId, [Vec<Blob>; 2]>;

fn note_blobs(in_use: &mut BlobsInUse, change: &Change) {
    let [of_facts, _] = in_use.remove(&change.id).unwrap_or_default();
    let new =
        change.facts.as_ref().map(|facts| facts.contents().filter_map(Content::blob).collect());
    let blobs =
        [new.unwrap_or(of_facts), change.state.contents().filter_map(Content::blob).collect()];
    if change.kind != ChangeKind::Removal && blobs.iter().any(|blobs| !blobs.is_empty()) {
        in_use.insert(change.id, blobs);
    }
}

impl Pull<'_> {
    fn run(
        &mut self,
        listing: BackupListing,
        earlier: Option<&BackupIndex>,
        is_fresh: bool,
    ) -> Result<(), ToolError> {
        let BackupListing { taken_at, manifest, segments, files, config_directory, keys } = listing;
        let mut contents = BTreeMap::new();
        for (name, text) in files {
            let content = BASE64_STANDARD.decode(text);
            contents.insert(name, content.map_err(|error| ToolError::Remote(error.to_string()))?);
        }
        let serial = earlier.map_or(1, |earlier| earlier.serial + 1);
        let base = earlier.filter(|it| !is_fresh && it.manifest.epoch == manifest.epoch);
        let index = BackupIndex {
            taken_at,
            manifest,
            serial,
            log_serial: base.map_or(serial, |base| base.log_serial),
            segments,
            files: contents.iter().map(|(name, it)| (name.clone(), index::hash(it))).collect(),
            config_directory,
            keys,
        };
        index.check(Path::new("the hub's answer"))?;
        let store = index.store(self.directory);
        self.fetch_segments(&store, &index, base)?;
        let blobs = self.check_logs(&store)?;
        self.fetch_blobs(&store, &blobs)?;
        let small_files = self.directory.join(index.files_name());
        files::remove(&small_files)?;
        contents.iter().try_for_each(|(name, it)| files::write(&small_files.join(name), it))?;
        index.save(self.directory)?;
        self.backup.taken_at = Time(taken_at);
        prune(self.directory, &store, &index, &blobs)
    }

    fn fetch_segments(
        &mut self,
        store: &Store,
        index: &BackupIndex,
        base: Option<&BackupIndex>,
    ) -> Result<(), ToolError> {
        let total = index.segments.iter().map(|lengths| lengths.len() as u64).sum();
        self.progress.begin("fetching segments", total);
        for (shard, lengths) in index.segments.iter().enumerate() {
            let directory = store.shard_path(shard);
            files::create_directory(&directory)?;
            for (&segment, &len) in lengths {
                let path = directory.join(segment_name(segment));
                let counted =
                    base.and_then(|base| base.segments.get(shard)?.get(&segment).copied());
                let there = fs::metadata(&path).map_or(0, |file| file.len());
                let from = u64::from(counted.unwrap_or(0)).min(there);
                self.fetch(&format!("{shard}-{segment}"), &path, from, len.into())?;
                self.progress.advance();
            }
            files::sync(&directory)?;
        }
        Ok(())
    }

    /// Returns the blobs that the logs name, by file name.
    fn check_logs(&self, store: &Store) -> Result<BTreeMap<String, Blob>, ToolError> {
        let (mut report, mut in_use) = (CheckReport::default(), BlobsInUse::new());
        let observe = |change: &Change| note_blobs(&mut in_use, change);
        scan_logs(store, &mut report, self.progress, observe)?;
        report.require_whole(HUB_DAMAGED)?;
        Ok(in_use.into_values().flatten().flatten().map(|it| (it.file_name(), it)).collect())
    }

    fn fetch_blobs(
        &mut self,
        store: &Store,
        blobs: &BTreeMap<String, Blob>,
    ) -> Result<(), ToolError> {
        self.progress.begin("fetching blobs", blobs.len() as u64);
        // A blob gets its name only once it is checked, so one that has its name needs no fetching.
        let incoming = Store { blobs: self.directory.join("incoming"), ..store.clone() };
        files::create_directory(&incoming.blobs)?;
        files::create_directory(&store.blobs)?;
        for (name, &blob) in blobs {
            let (path, temporary) = (store.blobs.join(name), incoming.blobs.join(name));
            if fs::metadata(&path).is_ok_and(|file| file.len() == blob.len) {
                self.backup.bytes_total += blob.len;
            } else {
                self.fetch(name, &temporary, 0, blob.len)?;
                incoming.check_blob(blob).map_err(|error| match is_loss(&error) {
                    true => ToolError::Damaged { fault: fault_text(&error), remedy: HUB_DAMAGED },
                    false => error.into(),
                })?;
                fs::rename(&temporary, &path).map_err(failed("name", &path))?;
            }
            self.progress.advance();
        }
        files::sync(&store.blobs)
    }

    /// Never shortens a file to less than `from`, which the index in force may count.
    fn fetch(&mut self, name: &str, path: &Path, mut from: u64, end: u64) -> Result<(), ToolError> {
        self.backup.bytes_total += end;
        if from >= end {
            return Ok(());
        }
        let file: File = files::open_to_write(path)?;
        file.set_len(from).map_err(failed("write", path))?;
        while from < end {
            let wanted = (end - from).min(PIECE_BYTES_MAX);
            let piece = self.remote.read(name, from, wanted)?;
            let piece = piece.ok_or_else(|| ToolError::Gone(format!("the file {name}")))?;
            if piece.len() as u64 != wanted {
                let fault = format!("the hub's file {name} is too short");
                return Err(ToolError::Damaged { fault, remedy: HUB_DAMAGED });
            }
            file.write_all_at(&piece, from).map_err(failed("write", path))?;
            from += wanted;
            self.backup.bytes_fetched += wanted;
        }
        file.sync_data().map_err(failed("sync", path))
    }
}

fn prune(
    directory: &Path,
    store: &Store,
    index: &BackupIndex,
    blobs: &BTreeMap<String, Blob>,
) -> Result<(), ToolError> {
    let remove_all = |directory: &Path, is_old: &dyn Fn(&String) -> bool| {
        let mut old = files::names(directory)?.into_iter().filter(is_old);
        old.try_for_each(|name| files::remove(&directory.join(name)))
    };
    let is_numbered =
        |name: &str, stem| name.strip_prefix(stem).is_some_and(|it| it.parse::<u64>().is_ok());
    let current = [index.logs_name(), index.files_name()];
    remove_all(directory, &|name| {
        let is_ours =
            name == "incoming" || is_numbered(name, "logs-") || is_numbered(name, "files-");
        is_ours && !current.contains(name)
    })?;
    for (shard, lengths) in index.segments.iter().enumerate() {
        let names: BTreeSet<_> = lengths.keys().map(|&segment| segment_name(segment)).collect();
        remove_all(&store.shard_path(shard), &|name| !names.contains(name))?;
    }
    remove_all(&store.blobs, &|name| !blobs.contains_key(name))
}
