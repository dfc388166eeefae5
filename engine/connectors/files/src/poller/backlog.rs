//! The batches that a poller has yet to take. Folders take turns, so that none starves another.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use consign_model::SmolStr;

use super::claim::ClaimName;
use super::kept::Sent;
use super::scan::ListedFile;

/// Where the files of a batch lie.
#[derive(Clone)]
pub(super) enum Origin {
    Folder,
    /// Any file of it may have been accepted before, so none may lose its key by being put back.
    OldClaim(ClaimName),
    /// A changed file in this directory below the outbox, which a person has released, and what the
    /// hub has of it.
    Kept(PathBuf, Option<Sent>),
}

/// Files that share one claim.
#[derive(Clone)]
pub(super) struct Batch {
    /// A partner's folder below the outbox, or empty for the outbox itself.
    pub folder: PathBuf,
    pub to: SmolStr,
    pub origin: Origin,
    pub files: Vec<ListedFile>,
}

impl Batch {
    /// That of its files, below the outbox.
    pub fn directory(&self) -> PathBuf {
        match &self.origin {
            Origin::Folder => self.folder.clone(),
            Origin::OldClaim(name) => self.folder.join(&name.directory),
            Origin::Kept(directory, _) => directory.clone(),
        }
    }
}

#[derive(Default)]
pub(super) struct Backlog {
    /// By each folder's latest turn, so that the one that has waited longest comes first.
    waiting: BTreeMap<(u64, PathBuf), VecDeque<Batch>>,
    /// They outlast a folder's batches. When a shared queue has room for a few files, it is not
    /// always the same folder that gets it.
    latest_turns: HashMap<PathBuf, u64>,
    turns: u64,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn folders(&self) -> HashSet<PathBuf> {
        self.waiting.keys().map(|(_, folder)| folder.clone()).collect()
    }

    pub fn push(&mut self, batch: Batch) {
        self.waiting.entry(self.key(&batch.folder)).or_default().push_back(batch);
    }

    /// Drops the batches of the folders that `must_wait`, which keep their place in line.
    pub fn next(&mut self, must_wait: impl Fn(&Batch) -> bool) -> Option<Batch> {
        loop {
            let ((_, folder), mut batches) = self.waiting.pop_first()?;
            let Some(batch) = batches.pop_front().filter(|batch| !must_wait(batch)) else {
                continue;
            };
            self.turns += 1;
            self.latest_turns.insert(folder.clone(), self.turns);
            if !batches.is_empty() {
                self.waiting.insert((self.turns, folder), batches);
            }
            return Some(batch);
        }
    }

    pub fn drop_folder(&mut self, folder: &Path) {
        self.waiting.remove(&self.key(folder));
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
    }

    fn key(&self, folder: &Path) -> (u64, PathBuf) {
        (self.latest_turns.get(folder).copied().unwrap_or(0), folder.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn push(backlog: &mut Backlog, folders: &str) {
        for folder in folders.split(' ') {
            let (folder, to) = (folder.into(), folder.into());
            backlog.push(Batch { folder, to, origin: Origin::Folder, files: Vec::new() });
        }
    }

    fn take(backlog: &mut Backlog, count: usize) -> String {
        let batches = std::iter::from_fn(|| backlog.next(|_| false)).take(count);
        batches.map(|batch| batch.to).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn folders_take_turns_and_a_newcomer_goes_first() {
        let mut backlog = Backlog::default();
        push(&mut backlog, "a a a a b b");
        assert_eq!(take(&mut backlog, 3), "a b a");
        push(&mut backlog, "c");
        assert_eq!(take(&mut backlog, 9), "c b a a");
    }

    #[test]
    fn a_folder_that_had_to_wait_is_ahead_of_one_that_had_its_turn() {
        let mut backlog = Backlog::default();
        push(&mut backlog, "a b");
        assert_eq!(take(&mut backlog, 1), "a");
        assert!(backlog.next(|_| true).is_none());
        push(&mut backlog, "a b");
        assert_eq!(take(&mut backlog, 9), "b a");
    }
}
