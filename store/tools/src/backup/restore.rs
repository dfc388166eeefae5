//! Makes a data directory of a backup. Every byte is checked on its way.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use consign_control::{Control, ControlError, SqliteStore, import_format_1};
use consign_log::LogError;
use consign_model::{Blob, DeliveryId, DeliveryState, Event, Message, SmolStr, Time};

use toml_edit::DocumentMut;

use super::index::{self, BLOBS, BackupIndex, LOCK};
use super::keys;
use super::snapshot::CONFIG_FILE;
use crate::error::unsuitable;
use crate::log_scan::scan_logs;
use crate::rewrite::{rewrite, switch_to};
use crate::store::Store;
use crate::{CheckReport, Progress, ToolError, files, repair};

const LIST_FILE: &str = "may-go-twice.txt";
const REMEDY: &str = "use another backup, or keep what is readable of this one with --salvage";

/// A delivery that was unfinished at the backup, and that the hub may have made since.
pub struct PossibleRepeat {
    pub id: DeliveryId,
    pub target: SmolStr,
    pub to: SmolStr,
    pub state: DeliveryState,
    /// It goes under the Message-ID that it had, so the partner can tell a second copy.
    pub repeats_request: bool,
}

/// Gets the control records, and when the backup was taken.
pub type Prepare<'a> = &'a dyn Fn(&Control, Time) -> Result<(), ControlError>;

pub struct Restored {
    pub taken_at: Time,
    pub report: CheckReport,
    pub possible_repeats: Vec<PossibleRepeat>,
    /// Has all of `possible_repeats`.
    pub list: PathBuf,

    directory: PathBuf,
}

impl PossibleRepeat {
    pub const HEADING: &str = "delivery\ttarget\tto\tstate\ta second copy";

    /// Separated by tabs.
    pub fn line(&self) -> String {
        let PossibleRepeat { id, target, to, state, repeats_request } = self;
        let copy = if *repeats_request { "has the same Message-ID" } else { "may look new" };
        format!("{id}\t{target}\t{}\t{state}\t{copy}", to.escape_debug())
    }
}

/// `prepare` gets the restored control records before any hub can start on them.
pub fn restore(
    backup: &Path,
    directory: &Path,
    prepare: Prepare,
    salvage: bool,
    progress: &dyn Progress,
) -> Result<Restored, ToolError> {
    let lock = File::open(backup.join(LOCK)).ok();
    let _lock = lock.map(|it| index::hold(backup, it.try_lock_shared(), it)).transpose()?;
    let index = BackupIndex::read(backup)?;
    let index =
        index.ok_or_else(|| unsuitable(backup, "holds no complete backup; check --from"))?;
    let own_names =
        || Ok::<_, ToolError>(files::names(directory)?.into_iter().filter(|it| it != "lost+found"));
    if own_names()?.next().is_some() {
        return Err(unsuitable(directory, "is not empty; restore into a new directory"));
    }
    files::create_directory(directory)?;
    let mut restored = Restored {
        taken_at: Time(index.taken_at),
        report: CheckReport::default(),
        possible_repeats: Vec::new(),
        list: directory.join(LIST_FILE),

        directory: directory.to_owned(),
    };
    let result = restored.fill(backup, &index, prepare, salvage, progress);
    if result.is_err() {
        own_names()?.for_each(|name| _ = files::remove(&directory.join(name)));
    }
    result.map(|()| restored)
}

impl Restored {
    fn fill(
        &mut self,
        backup: &Path,
        index: &BackupIndex,
        prepare: Prepare,
        salvage: bool,
        progress: &dyn Progress,
    ) -> Result<(), ToolError> {
        let (store, directory) = (index.store(backup), self.directory.clone());
        let check =
            |report: &CheckReport| if salvage { Ok(()) } else { report.require_whole(REMEDY) };
        let small_files = self.read_small_files(backup, index);
        let scans = scan_logs(&store, &mut self.report, progress, |_| ())?;
        check(&self.report)?;
        let (manifest, now) = (store.manifest.next_generation(store.manifest.shards), Time::now());
        let blobs = directory.join(BLOBS);
        files::create_directory(&blobs)?;
        rewrite(&scans, &directory, &manifest, progress, |scan, id, head| {
            let copy = |blob| copy_blob(&store, blob, &blobs);
            let (mut message, losses) = scan.read_message(id, head, &copy)?;
            self.report.count(&message, &losses);
            check(&self.report)?;
            let is_kept = repair::after_losses(&mut message, &losses, now);
            self.mark_outcome_unknown(&mut message, now);
            Ok(is_kept.then_some(message))
        })?;
        files::sync(&blobs)?;
        small_files.iter().try_for_each(|(name, it)| files::write(&directory.join(name), it))?;
        self.adapt_configuration(index, &small_files)?;
        let control = SqliteStore::open(&directory)?;
        import_format_1(&control, &directory)?;
        prepare(&Control::new(std::sync::Arc::new(control)), self.taken_at)?;
        self.write_list()?;
        // Last, for without it no hub starts here.
        switch_to(&directory, &manifest)
    }

    fn read_small_files(
        &mut self,
        backup: &Path,
        index: &BackupIndex,
    ) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut contents = BTreeMap::new();
        for (name, hash) in &index.files {
            let path = backup.join(index.files_name()).join(name);
            match files::read(&path) {
                Ok(content) if index::hash(&content) == *hash => {
                    _ = contents.insert(name.clone(), content)
                }
                Ok(_) => self
                    .report
                    .faults
                    .push(format!("{} has changed since the backup", path.display())),
                Err(error) => self.report.faults.push(error.to_string()),
            }
        }
        contents
    }

    fn mark_outcome_unknown(&mut self, message: &mut Message, now: Time) {
        if message.state.deliveries.iter().all(|delivery| delivery.is_finished()) {
            return;
        }
        for (index, delivery) in (0..).zip(&mut message.state.deliveries) {
            if !delivery.is_finished() {
                repair::mark_outcome_unknown(delivery);
            }
            if repair::goes_by_itself(delivery)
                && let Some(target) = delivery.target()
            {
                self.possible_repeats.push(PossibleRepeat {
                    id: DeliveryId { message: message.id, index },
                    target: target.clone(),
                    to: message.facts.to.clone(),
                    state: delivery.state,
                    repeats_request: delivery.request_to_repeat().is_some(),
                });
            }
        }
        repair::record(message, "restore", None, Event::Restored { taken_at: self.taken_at }, now);
    }

    fn adapt_configuration(
        &mut self,
        index: &BackupIndex,
        small_files: &BTreeMap<PathBuf, Vec<u8>>,
    ) -> Result<(), ToolError> {
        let is_toml =
            |name: &&PathBuf| name.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
        let included = index.keys.values().filter(is_toml).map(PathBuf::as_path);
        for name in [Path::new(CONFIG_FILE)].into_iter().chain(included) {
            let text = small_files.get(name).and_then(|it| str::from_utf8(it).ok());
            let mut document: DocumentMut = text.and_then(|it| it.parse().ok()).unwrap_or_default();
            let moved = keys::relocate(&mut document, name, &index.config_directory, &index.keys);
            if !moved.is_empty() {
                files::write(&self.directory.join(name), document.to_string().as_bytes())?;
            }
            self.report.notes.extend(moved.iter().map(|(old, new)| {
                let new = self.directory.join(new);
                format!(
                    "{} is now {}, and {} says so",
                    old.display(),
                    new.display(),
                    name.display()
                )
            }));
        }
        Ok(())
    }

    fn write_list(&mut self) -> Result<(), ToolError> {
        self.possible_repeats.sort_by_key(|delivery| delivery.id);
        let mut text = format!("{}\n", PossibleRepeat::HEADING);
        self.possible_repeats.iter().for_each(|delivery| _ = writeln!(text, "{}", delivery.line()));
        files::write(&self.list, text.as_bytes())
    }
}

fn copy_blob(store: &Store, blob: Blob, directory: &Path) -> Result<(), LogError> {
    let path = directory.join(blob.file_name());
    // Not `LogError::Io` of the cause's own kind, which could pass for a loss in the backup.
    let unwritten = |cause: &dyn std::fmt::Display| LogError::Io {
        action: "write",
        file: path.display().to_string(),
        cause: std::io::Error::other(cause.to_string()),
    };
    let mut file = files::open_to_write(&path).map_err(|error| unwritten(&error))?;
    store.read_blob(blob, |chunk| file.write_all(chunk).map_err(|error| unwritten(&error)))?;
    file.sync_data().map_err(|error| unwritten(&error))
}
