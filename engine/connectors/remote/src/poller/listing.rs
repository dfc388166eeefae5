//! Collects the oldest files of a folder, however many it has.

use std::sync::Arc;

use consign_config::Polling;
use consign_connector::polling::Listed;

use super::claim_name::{ClaimName, original_name};
use super::folder::RemoteFile;

/// Newer files show as these are taken.
const LISTED_FILES_MAX: usize = 10_000;
/// S3's limit for a whole key.
const NAME_BYTES_MAX: usize = 1024;

pub struct Listing {
    settings: Arc<Polling>,
    files: Vec<RemoteFile>,
    is_whole: bool,
}

impl Listing {
    pub(super) fn new(settings: Arc<Polling>) -> Self {
        Self { settings, files: Vec::new(), is_whole: true }
    }

    /// Passes over the files that the poller leaves alone, and names that could lead out of the folder.
    pub fn add(&mut self, file: RemoteFile) {
        let name = &file.name;
        let is_plain = (1..=NAME_BYTES_MAX).contains(&name.len()) && !name.contains(['/', '\0']);
        if is_plain && (file.goes_first() || self.settings.takes_file(name)) {
            self.files.push(file);
        }
        if self.files.len() == 2 * LISTED_FILES_MAX {
            self.keep_oldest();
        }
    }

    /// The claims and then the other files, each oldest first, and whether that is all of them.
    pub(super) fn finish(mut self) -> (Vec<RemoteFile>, bool) {
        self.keep_oldest();
        (self.files, self.is_whole)
    }

    fn keep_oldest(&mut self) {
        self.files.sort_by_cached_key(|file| {
            (!file.goes_first(), file.modified, original_name(&file.name).to_owned())
        });
        // A listing in several pages can show a file twice.
        self.files.dedup();
        self.is_whole &= self.files.len() <= LISTED_FILES_MAX;
        self.files.truncate(LISTED_FILES_MAX);
    }
}

impl Listed for RemoteFile {
    type Name = String;
    type Version = RemoteFile;

    fn name(&self) -> &String {
        &self.name
    }

    fn version(&self) -> &RemoteFile {
        self
    }

    fn modified(&self) -> (i64, i64) {
        (self.modified.div_euclid(1000), self.modified.rem_euclid(1000) * 1_000_000)
    }

    /// A claim has had its turn already.
    fn goes_first(&self) -> bool {
        ClaimName::parse(&self.name).is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::claim_name::new_claim_name;
    use super::*;

    #[test]
    fn a_huge_folder_gives_its_claims_and_its_oldest_files() {
        let mut listing = Listing::new(Arc::new(Polling {
            from: "hub".into(),
            to: None,
            interval: Duration::ZERO,
            min_age: Duration::ZERO,
            file_name: None,
            direction: Default::default(),
            group: None,
            content_type: None,
        }));
        let file =
            |name: &str, modified| RemoteFile { name: name.into(), size: 1, modified, tag: None };
        let claim = new_claim_name("bank", "new.edi").unwrap();
        listing.add(file(&claim, i64::MAX));
        for name in ["", ".hidden", "a.tmp", "a/../../b"] {
            listing.add(file(name, 0));
        }
        for age in (1..50_000).rev() {
            listing.add(file(&age.to_string(), age));
            assert!(listing.files.len() < 2 * LISTED_FILES_MAX);
        }
        let (files, is_whole) = listing.finish();
        assert!(!is_whole);
        assert_eq!([&files[0].name, &files[1].name, &files[9999].name], [&claim, "1", "9999"]);
    }
}
