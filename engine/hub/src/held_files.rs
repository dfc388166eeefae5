//! The files that pollers hold back, their alerts, and a person's permission to send one anyway.

use std::collections::{BTreeMap, BTreeSet};

use consign_control::{Collection, ONLY};
use consign_core::Rejection;
use consign_model::SmolStr;

use crate::error::HubError;
use crate::hub::Hub;
use crate::state::{AlertCause, ConfigEntry, HeldFile, HeldFileReason, SystemAlertKind};

/// Of one source. Further files show as these are dealt with.
pub const HELD_FILES_MAX: usize = 1000;
const ALERTS_PER_SOURCE_MAX: usize = 20;

impl Hub {
    /// Those of the running sources. A node shows its own only once it has published them, so that
    /// any node can release what another has listed.
    pub fn held_files(&self) -> Vec<HeldFile> {
        let Some(cluster) = self.cluster() else {
            return self.health().held_files.values().flatten().cloned().collect();
        };
        let mut by_source = BTreeMap::<_, Vec<_>>::new();
        for (_, report) in cluster.reports() {
            // While a lease moves, two nodes may report the same files.
            for files in report.held_files.chunk_by(|one, next| one.source == next.source) {
                by_source.insert(files[0].source.clone(), files.to_vec());
            }
        }
        let health = self.health();
        let with_release = |file: HeldFile| {
            let released_by = file.released_by.or_else(|| health.releases.get(&file.id).cloned());
            HeldFile { released_by, ..file }
        };
        by_source.into_values().flatten().map(with_release).collect()
    }

    /// Replaces a source's list. Until `is_complete`, a poller that has just started may not have
    /// judged every file, so no alert is closed.
    pub fn report_held_files(&self, source: &SmolStr, mut files: Vec<HeldFile>, is_complete: bool) {
        let prefix = format!("{source}/");
        let mut open = self.open_alert_subjects(SystemAlertKind::FileHeld);
        open.retain(|subject| subject.starts_with(&prefix));
        let mut room = ALERTS_PER_SOURCE_MAX.saturating_sub(open.len());
        for file in &files {
            let subject = file.alert_subject();
            match open.iter().position(|it| *it == subject) {
                Some(at) => drop(open.swap_remove(at)),
                None if !file.needs_alert => continue,
                // Part of a document has gone out, which must not hide behind other alerts.
                None if file.reason == HeldFileReason::Changed => {}
                None if room == 0 => continue,
                None => room -= 1,
            }
            let text = format!("source {source}: {}", file.text);
            let cause = AlertCause::new(SystemAlertKind::FileHeld, subject, text);
            self.raise_alert(cause.about(ConfigEntry::Source(source.clone())));
        }
        for subject in open.iter().filter(|_| is_complete) {
            self.clear_alert(SystemAlertKind::FileHeld, subject);
        }

        let held = &mut self.health().held_files;
        let before = held.remove(source).unwrap_or_default();
        for released in before.into_iter().filter(|file| file.released_by.is_some()) {
            if let Some(file) = files.iter_mut().find(|file| file.id == released.id) {
                file.released_by = released.released_by;
            }
        }
        if !files.is_empty() {
            held.insert(source.clone(), files);
        }
    }

    /// The poller then takes the file as it is, unless it changes first or a single hub stops first.
    /// It blocks.
    pub fn release_held_file(&self, id: &str, user: &str) -> Result<HeldFile, HubError> {
        if self.cluster().is_some() {
            return self.release_in_cluster(id, user);
        }
        let mut health = self.health();
        let file = releasable(health.held_files.values_mut().flatten(), id)?;
        file.released_by.get_or_insert(user.into());
        Ok(file.clone())
    }

    fn release_in_cluster(&self, id: &str, user: &str) -> Result<HeldFile, HubError> {
        let mut held = self.held_files();
        let file = releasable(held.iter_mut(), id)?.clone();
        let held: BTreeSet<_> = held.into_iter().map(|file| file.id).collect();
        let release = |releases: &mut BTreeMap<String, SmolStr>| {
            releases.retain(|id, _| held.contains(id));
            Ok::<_, HubError>(releases.entry(id.into()).or_insert_with(|| user.into()).clone())
        };
        let user = self.control().update(Collection::Releases, ONLY, release)?;
        self.health().releases.insert(id.into(), user.clone());
        Ok(HeldFile { released_by: Some(user), ..file })
    }

    pub(crate) fn follow_releases(&self) -> Result<(), HubError> {
        let releases = self.control().get(Collection::Releases, ONLY)?.unwrap_or_default();
        self.health().releases = releases;
        Ok(())
    }

    /// The IDs of a source's released files, each with the user who released it.
    pub fn released_files(&self, source: &str) -> BTreeMap<String, SmolStr> {
        let health = self.health();
        let release = |file: &HeldFile| {
            let user = file.released_by.as_ref().or_else(|| health.releases.get(&file.id))?;
            Some((file.id.clone(), user.clone()))
        };
        health.held_files.get(source).into_iter().flatten().filter_map(release).collect()
    }
}

fn releasable<'a>(
    mut files: impl Iterator<Item = &'a mut HeldFile>,
    id: &str,
) -> Result<&'a mut HeldFile, Rejection> {
    let file = files.find(|file| file.id == id).ok_or_else(|| {
        Rejection::NotFound(format!(
            "no file is held as {id}: it has changed or gone, or its source has stopped; list the \
             held files again"
        ))
    })?;
    match file.reason {
        HeldFileReason::Unreadable | HeldFileReason::NoPartner => {
            Err(Rejection::Conflict(file.text.clone()))
        }
        _ => Ok(file),
    }
}
