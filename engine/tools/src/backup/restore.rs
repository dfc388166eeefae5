//! Makes a data directory of a backup. Every byte is checked on its way.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use consign_config::{Config, FILE_NAME};
use consign_log::{Blob, DeliveryId, DeliveryState, LogError, Message, SmolStr, Time};
use consign_runtime::{HOLDS_FILE, Held, Holds};
use toml_edit::DocumentMut;

use super::catalogue::{self, BLOBS, Catalogue, LOCK};
use super::keys;
use crate::error::unsuitable;
use crate::rewrite::{rewrite, switch_to};
use crate::store::Store;
use crate::survey::survey_all;
use crate::{Findings, Progress, ToolError, files, mend};

const LIST_FILE: &str = "may-go-twice.txt";
const REMEDY: &str = "use another backup, or keep what is readable of this one with --salvage";

/// A delivery that was unfinished at the backup, and that the hub may have made since.
pub struct Doubtful {
    pub id: DeliveryId,
    pub target: SmolStr,
    pub to: SmolStr,
    pub state: DeliveryState,
    /// It goes under the Message-ID that it had, so the partner can tell a second copy.
    pub repeats_request: bool,
}

pub struct Restored {
    pub taken_at: Time,
    pub findings: Findings,
    pub doubtful: Vec<Doubtful>,
    /// Has all of `doubtful`.
    pub list: PathBuf,
    /// What the hub holds until a person releases it, as far as the configuration can be read.
    pub held: Vec<Held>,
    directory: PathBuf,
}

impl Doubtful {
    pub const HEADING: &str = "delivery\ttarget\tto\tstate\ta second copy";

    /// Separated by tabs.
    pub fn line(&self) -> String {
        let Doubtful { id, target, to, state, repeats_request } = self;
        let copy = if *repeats_request { "has the same Message-ID" } else { "may look new" };
        format!("{id}\t{target}\t{}\t{state}\t{copy}", to.escape_debug())
    }
}

/// With `hold`, the hub holds its targets, pollers, owed receipts and notices; see [`Holds`].
pub fn restore(
    backup: &Path,
    directory: &Path,
    hold: bool,
    salvage: bool,
    progress: &dyn Progress,
) -> Result<Restored, ToolError> {
    let lock = File::open(backup.join(LOCK)).ok();
    let _lock = lock.map(|it| catalogue::hold(backup, it.try_lock_shared(), it)).transpose()?;
    let catalogue = Catalogue::read(backup)?;
    let catalogue =
        catalogue.ok_or_else(|| unsuitable(backup, "holds no complete backup; check --from"))?;
    let own_names =
        || Ok::<_, ToolError>(files::names(directory)?.into_iter().filter(|it| it != "lost+found"));
    if own_names()?.next().is_some() {
        return Err(unsuitable(directory, "is not empty; restore into a new directory"));
    }
    files::create_directory(directory)?;
    let mut restored = Restored {
        taken_at: Time(catalogue.taken_at),
        findings: Findings::default(),
        doubtful: Vec::new(),
        list: directory.join(LIST_FILE),
        held: Vec::new(),
        directory: directory.to_owned(),
    };
    let result = restored.fill(backup, &catalogue, hold, salvage, progress);
    if result.is_err() {
        own_names()?.for_each(|name| _ = files::remove(&directory.join(name)));
    }
    result.map(|()| restored)
}

impl Restored {
    fn fill(
        &mut self,
        backup: &Path,
        catalogue: &Catalogue,
        hold: bool,
        salvage: bool,
        progress: &dyn Progress,
    ) -> Result<(), ToolError> {
        let (store, directory) = (catalogue.store(backup), self.directory.clone());
        let check =
            |findings: &Findings| if salvage { Ok(()) } else { findings.require_whole(REMEDY) };
        let small_files = self.read_small_files(backup, catalogue);
        let surveys = survey_all(&store, &mut self.findings, progress, |_| ())?;
        check(&self.findings)?;
        let (manifest, now) =
            (store.manifest.next_generation(store.manifest.shards), consign_runtime::now());
        let blobs = directory.join(BLOBS);
        files::create_directory(&blobs)?;
        rewrite(&surveys, &directory, &manifest, progress, |survey, id, head| {
            let copy = |blob| copy_blob(&store, blob, &blobs);
            let (mut message, losses) = survey.read_message(id, head, &copy)?;
            self.findings.count(&message, &losses);
            check(&self.findings)?;
            let is_kept = mend::after_losses(&mut message, &losses, now);
            self.distrust(&mut message, now);
            Ok(is_kept.then_some(message))
        })?;
        files::sync(&blobs)?;
        small_files.iter().try_for_each(|(name, it)| files::write(&directory.join(name), it))?;
        self.adapt_configuration(catalogue, &small_files, hold)?;
        self.write_list()?;
        // Last, for without it no hub starts here.
        switch_to(&directory, &manifest)
    }

    fn read_small_files(
        &mut self,
        backup: &Path,
        catalogue: &Catalogue,
    ) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut contents = BTreeMap::new();
        for (name, hash) in &catalogue.files {
            let path = backup.join(catalogue.files_name()).join(name);
            match files::read(&path) {
                Ok(content) if catalogue::hash(&content) == *hash => {
                    _ = contents.insert(name.clone(), content)
                }
                Ok(_) => self
                    .findings
                    .faults
                    .push(format!("{} has changed since the backup", path.display())),
                Err(error) => self.findings.faults.push(error.to_string()),
            }
        }
        contents
    }

    fn distrust(&mut self, message: &mut Message, now: Time) {
        if message.state.deliveries.iter().all(|delivery| delivery.is_finished()) {
            return;
        }
        for (index, delivery) in (0..).zip(&mut message.state.deliveries) {
            if !delivery.is_finished() {
                mend::distrust(delivery);
            }
            if mend::goes_by_itself(delivery) && !delivery.is_receipt() {
                self.doubtful.push(Doubtful {
                    id: DeliveryId { message: message.id, index },
                    target: delivery.target.clone(),
                    to: message.facts.to.clone(),
                    state: delivery.state,
                    repeats_request: delivery.request_to_repeat().is_some(),
                });
            }
        }
        let text = format!(
            "restored from the backup of {}; what was unfinished then may have been delivered since",
            self.taken_at
        );
        mend::say(message, "restore", text, now);
    }

    fn adapt_configuration(
        &mut self,
        catalogue: &Catalogue,
        small_files: &BTreeMap<PathBuf, Vec<u8>>,
        hold: bool,
    ) -> Result<(), ToolError> {
        let path = self.directory.join(FILE_NAME);
        let text = small_files.get(Path::new(FILE_NAME)).and_then(|it| str::from_utf8(it).ok());
        let mut document: DocumentMut = text.and_then(|it| it.parse().ok()).unwrap_or_default();
        let moved = keys::relocate(&mut document, &catalogue.config_directory, &catalogue.keys);
        if !moved.is_empty() {
            files::write(&path, document.to_string().as_bytes())?;
        }
        let notes = &mut self.findings.notes;
        notes.extend(moved.iter().map(|(old, new)| {
            format!(
                "{} is now {}, and {FILE_NAME} says so",
                old.display(),
                self.directory.join(new).display()
            )
        }));
        let config = Config::load(&path);
        if let Err(error) = &config {
            notes.extend(
                error.problems.iter().map(|it| format!("mend this before you start: {it}")),
            );
        }
        let holds = self.directory.join(HOLDS_FILE);
        if !hold {
            // The backup may be of a hub that was itself held.
            return files::remove(&holds);
        }
        self.held = config.iter().flat_map(Held::all).collect();
        files::write_json(&holds, &Holds::everything(self.taken_at))
    }

    fn write_list(&mut self) -> Result<(), ToolError> {
        self.doubtful.sort_by_key(|delivery| delivery.id);
        let mut text = format!("{}\n", Doubtful::HEADING);
        self.doubtful.iter().for_each(|delivery| _ = writeln!(text, "{}", delivery.line()));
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
