//! Whole uploads that wait for their rename. Some clients rename in another session.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use consign_model::{SmolStr, Time};

use super::intake::ReceivedFile;

const KEEP_FOR: Duration = Duration::from_hours(1);
const PER_PARTNER_MAX: usize = 1000;
const TOTAL_MAX: usize = 10_000;

/// By partner and name, each with the time at which it was closed.
#[derive(Default)]
pub(super) struct TemporaryFiles(HashMap<SmolStr, BTreeMap<String, (ReceivedFile, Time)>>);

impl TemporaryFiles {
    pub fn has_room_for(&self, partner: &str) -> bool {
        self.0.get(partner).is_none_or(|own| own.len() < PER_PARTNER_MAX)
            && self.0.values().map(BTreeMap::len).sum::<usize>() < TOTAL_MAX
    }

    /// Returns the file that had this name.
    #[must_use]
    pub fn insert(&mut self, file: ReceivedFile) -> Option<ReceivedFile> {
        let own = self.0.entry(file.login.partner.clone()).or_default();
        Some(own.insert(file.name().to_owned(), (file, Time::now()))?.0)
    }

    pub fn take(&mut self, partner: &str, name: &str) -> Option<ReceivedFile> {
        Some(self.0.get_mut(partner)?.remove(name)?.0)
    }

    pub fn size_and_time(&self, partner: &str, name: &str) -> Option<(u64, Time)> {
        let (file, time) = self.0.get(partner)?.get(name)?;
        Some((file.part.content.len(), *time))
    }

    /// Each name with its size and time.
    pub fn list(&self, partner: &str) -> Vec<(String, u64, Time)> {
        let own = self.0.get(partner).into_iter().flatten();
        own.map(|(name, (file, time))| (name.clone(), file.part.content.len(), *time)).collect()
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
            let due = own.extract_if(.., |_, (_, closed_at)| is_due(*closed_at));
            taken.extend(due.map(|(_, (file, _))| file));
        }
        self.0.retain(|_, own| !own.is_empty());
        taken
    }
}
