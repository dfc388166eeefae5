//! Whole uploads that wait for their rename. Some clients rename in another session.
//!
//! A client that has lost the answer to its rename takes a vanished name for success. So a name stays
//! until its message is durable.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use consign_model::{SmolStr, Time};

use super::intake::ReceivedFile;

const KEEP_FOR: Duration = Duration::from_hours(1);
const PER_PARTNER_MAX: usize = 1000;
const TOTAL_MAX: usize = 10_000;

struct Entry {
    /// `None` while a rename has it, and after one whose outcome is not known.
    file: Option<ReceivedFile>,
    size: u64,
    closed_at: Time,
}

/// By partner and name.
#[derive(Default)]
pub(super) struct TemporaryFiles(HashMap<SmolStr, BTreeMap<String, Entry>>);

impl TemporaryFiles {
    pub fn has_room_for(&self, partner: &str) -> bool {
        self.0.get(partner).is_none_or(|own| own.len() < PER_PARTNER_MAX)
            && self.0.values().map(BTreeMap::len).sum::<usize>() < TOTAL_MAX
    }

    /// Returns the file that had this name.
    #[must_use]
    pub fn insert(&mut self, file: ReceivedFile) -> Option<ReceivedFile> {
        let own = self.0.entry(file.login.partner.clone()).or_default();
        let (name, size) = (file.name().to_owned(), file.part.content.len());
        own.insert(name, Entry { file: Some(file), size, closed_at: Time::now() })?.file
    }

    /// Leaves the name.
    pub fn begin_rename(&mut self, partner: &str, name: &str) -> Option<ReceivedFile> {
        self.0.get_mut(partner)?.get_mut(name)?.file.take()
    }

    /// Removes the name, unless a new upload has it by now.
    pub fn end_rename(&mut self, partner: &str, name: &str) {
        if let Some(own) = self.0.get_mut(partner)
            && own.get(name).is_some_and(|entry| entry.file.is_none())
        {
            own.remove(name);
        }
    }

    /// Puts a file back after a rename that has failed. Returns it if its name has no place for it now.
    #[must_use]
    pub fn undo_rename(&mut self, file: ReceivedFile) -> Option<ReceivedFile> {
        match self.0.get_mut(&file.login.partner).and_then(|own| own.get_mut(file.name())) {
            Some(Entry { file: place @ None, .. }) => place.replace(file),
            _ => Some(file),
        }
    }

    /// The outer `None` is for a name that is not there.
    pub fn remove(&mut self, partner: &str, name: &str) -> Option<Option<ReceivedFile>> {
        Some(self.0.get_mut(partner)?.remove(name)?.file)
    }

    pub fn size_and_time(&self, partner: &str, name: &str) -> Option<(u64, Time)> {
        self.0.get(partner)?.get(name).map(|entry| (entry.size, entry.closed_at))
    }

    /// Each name with its size and time.
    pub fn list(&self, partner: &str) -> Vec<(String, u64, Time)> {
        let own = self.0.get(partner).into_iter().flatten();
        own.map(|(name, entry)| (name.clone(), entry.size, entry.closed_at)).collect()
    }

    pub fn take_expired(&mut self) -> Vec<ReceivedFile> {
        let now = Time::now();
        self.take_if(|closed_at| now.since(closed_at) > KEEP_FOR)
    }

    pub fn take_all(&mut self) -> Vec<ReceivedFile> {
        self.take_if(|_| true)
    }

    fn take_if(&mut self, is_due: impl Fn(Time) -> bool) -> Vec<ReceivedFile> {
        let mut taken = Vec::new();
        for own in self.0.values_mut() {
            let due = own.extract_if(.., |_, entry| is_due(entry.closed_at));
            taken.extend(due.filter_map(|(_, entry)| entry.file));
        }
        self.0.retain(|_, own| !own.is_empty());
        taken
    }
}
