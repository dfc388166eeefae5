//! The files that a poller holds back, why, and since when.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use consign_connector::polling::{EMPTY_WAIT, needs_alert};
use consign_hub::{HELD_FILES_MAX, HeldFile, HeldFileReason};
use consign_model::{SmolStr, Time};

use super::claim::ClaimName;
use super::inspect::Obstacle;
use super::kept::{Changed, Kept, Sent};
use super::scan::{FileVersion, ListedFile};
use crate::folder::readable;

struct Waiting {
    version: FileVersion,
    obstacle: Obstacle,
    since: Instant,
    shown_since: Time,
}

pub struct HeldFiles {
    source: SmolStr,
    outbox: PathBuf,
    /// By path below the outbox.
    holds: BTreeMap<PathBuf, Waiting>,
    /// The users who have released files, by the files' IDs.
    pub releases: BTreeMap<String, SmolStr>,
}

impl HeldFiles {
    pub fn new(source: SmolStr, outbox: PathBuf) -> Self {
        Self { source, outbox, holds: BTreeMap::new(), releases: BTreeMap::new() }
    }

    fn id(&self, path: &Path, version: FileVersion) -> String {
        let hash = blake3::hash(format!("{}/{path:?}/{version:?}", self.source).as_bytes());
        hash.to_hex()[..16].to_owned()
    }

    /// `directory` is the file's, below the outbox, here and in the other methods.
    pub fn released_by(&self, directory: &Path, file: &ListedFile) -> Option<SmolStr> {
        if self.releases.is_empty() {
            return None;
        }
        self.releases.get(&self.id(&directory.join(&file.name), file.version)).cloned()
    }

    /// Whether the file need not even be looked at. The wait of an empty one starts here.
    pub fn must_wait(&mut self, directory: &Path, file: &ListedFile) -> bool {
        if self.released_by(directory, file).is_some() {
            return false;
        }
        let hold =
            self.holds.get(&directory.join(&file.name)).filter(|it| it.version == file.version);
        match hold.map(|hold| (&hold.obstacle, hold.since)) {
            Some((Obstacle::Incomplete(_), _)) => true,
            Some((Obstacle::Empty, since)) => since.elapsed() < EMPTY_WAIT,
            None if file.version.size == 0 => {
                self.hold(directory, file, Obstacle::Empty);
                true
            }
            _ => false,
        }
    }

    pub fn hold(&mut self, directory: &Path, file: &ListedFile, obstacle: Obstacle) {
        let path = directory.join(&file.name);
        match self.holds.get_mut(&path).filter(|hold| hold.version == file.version) {
            Some(hold) => hold.obstacle = obstacle,
            None => {
                let (since, shown_since) = (Instant::now(), consign_model::Time::now());
                self.holds
                    .insert(path, Waiting { version: file.version, obstacle, since, shown_since });
            }
        }
    }

    pub fn end(&mut self, directory: &Path, file: &ListedFile) {
        self.holds.remove(&directory.join(&file.name));
    }

    /// Ends the holds of the files that are not, as they were, among those of these directories. The
    /// holds in `unlisted` folders, and in their claims, stay.
    pub fn keep_only<'a>(
        &mut self,
        present: impl Iterator<Item = (PathBuf, &'a [ListedFile])>,
        unlisted: &HashSet<PathBuf>,
    ) {
        if self.holds.is_empty() {
            return;
        }
        let mut held = HashSet::new();
        for (directory, files) in present {
            let is_held = |file: &ListedFile| {
                let path = directory.join(&file.name);
                self.holds.get(&path).is_some_and(|it| it.version == file.version).then_some(path)
            };
            held.extend(files.iter().filter_map(is_held));
        }
        let is_claim = |path: &&Path| path.file_name().and_then(ClaimName::parse).is_some();
        self.holds.retain(|path, _| {
            let folder = path.ancestors().skip(1).find(|directory| !is_claim(directory));
            held.contains(path) || folder.is_some_and(|folder| unlisted.contains(folder))
        });
    }

    /// The changed files come first. Those of which there can be very many come last.
    pub fn list(&self, kept: &Kept) -> Vec<HeldFile> {
        let mut holds: Vec<_> = self.holds.iter().collect();
        holds.sort_by_key(|(_, hold)| match hold.obstacle {
            Obstacle::Empty => 2,
            Obstacle::NoPartner(_) => 1,
            _ => 0,
        });
        let waiting = holds.into_iter().map(|(path, hold)| self.waiting(path, hold));
        kept.changed().map(|it| self.changed(it)).chain(waiting).take(HELD_FILES_MAX).collect()
    }

    fn waiting(&self, path: &Path, hold: &Waiting) -> HeldFile {
        let shown = readable(self.outbox.join(path));
        let (reason, text) = match &hold.obstacle {
            Obstacle::Empty => (
                HeldFileReason::Empty,
                format!("{shown} is empty, and waits a minute in case its producer has not begun"),
            ),
            Obstacle::Incomplete(tag) => (
                HeldFileReason::Incomplete,
                format!(
                    "{shown} lacks its closing {tag} segment, so it may be cut short; have its \
                     producer finish or replace it, remove it, or release it to send it as it is"
                ),
            ),
            Obstacle::NoPartner(folder) if folder.as_os_str().is_empty() => (
                HeldFileReason::NoPartner,
                format!("{shown} is in no partner's folder; move it into one"),
            ),
            Obstacle::NoPartner(folder) => (
                HeldFileReason::NoPartner,
                format!(
                    "{shown} is not sent, because no partner is named {}; add that partner, or move \
                     the file into a partner's folder",
                    readable(folder)
                ),
            ),
            Obstacle::Open => (
                HeldFileReason::Open,
                format!(
                    "{shown} is still open for writing; have its producer close it, or release it to \
                     send it as it is"
                ),
            ),
            Obstacle::Orphaned(source) => (
                HeldFileReason::Orphaned,
                format!(
                    "{shown} was being taken by source {source}, which is no longer configured; \
                     release it to have this source finish that, which makes no second copy"
                ),
            ),
            Obstacle::Unreadable(error) => (HeldFileReason::Unreadable, error.to_string()),
        };
        HeldFile {
            needs_alert: needs_alert(reason, hold.since.elapsed()),
            ..self.held_file(path, hold.version, hold.shown_since, reason, text)
        }
    }

    fn changed(&self, Changed { directory, file, sent, since }: &Changed) -> HeldFile {
        let (path, name) = (directory.join(&file.name), readable(&file.name));
        let what = match sent {
            Some(Sent { message, size, .. }) => format!(
                "{name} was written to after it had been taken, so message {message} has only an \
                 earlier state of it ({size} bytes; now {})",
                file.version.size
            ),
            None => format!("{name} was taken, but the record of what was sent of it is lost"),
        };
        let text = format!(
            "{what}. It is kept as {}; release it to send it as a new message, or remove it. Have \
             its producer write under a name that ends in .tmp, or raise `min_age`",
            readable(self.outbox.join(&path))
        );
        let held = self.held_file(&path, file.version, *since, HeldFileReason::Changed, text);
        HeldFile { message: sent.as_ref().and_then(|it| it.message.parse().ok()), ..held }
    }

    fn held_file(
        &self,
        path: &Path,
        version: FileVersion,
        since: Time,
        reason: HeldFileReason,
        text: String,
    ) -> HeldFile {
        HeldFile {
            id: self.id(path, version),
            source: self.source.clone(),
            name: readable(path),
            path: readable(self.outbox.join(path)),
            size: version.size,
            since,
            reason,
            text,
            message: None,
            needs_alert: true,
            released_by: None,
        }
    }
}
