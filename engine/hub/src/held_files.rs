//! The files that pollers hold back, their alerts, and a person's permission to send one anyway.

use std::collections::BTreeMap;

use consign_core::Rejection;
use consign_model::SmolStr;

use crate::error::HubError;
use crate::hub::Hub;
use crate::state::{AlertCause, ConfigEntry, HeldFile, HeldFileReason, SystemAlertKind};

/// Of one source. Further files show as these are dealt with.
pub const HELD_FILES_MAX: usize = 1000;
const ALERTS_PER_SOURCE_MAX: usize = 20;

impl Hub {
    /// Those of the running sources.
    pub fn held_files(&self) -> Vec<HeldFile> {
        self.health().held_files.values().flatten().cloned().collect()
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

    /// The poller then takes the file as it is, unless it changes or the hub stops first.
    pub fn release_held_file(&self, id: &str, user: &str) -> Result<HeldFile, HubError> {
        let mut health = self.health();
        let file = health.held_files.values_mut().flatten().find(|file| file.id == id);
        let file = file.ok_or_else(|| {
            Rejection::NotFound(format!(
                "no file is held as {id}: it has changed or gone, or its source has stopped; list \
                 the held files again"
            ))
        })?;
        if file.reason == HeldFileReason::Unreadable {
            return Err(Rejection::Conflict(file.text.clone()).into());
        }
        file.released_by.get_or_insert(user.into());
        Ok(file.clone())
    }

    /// The IDs of a source's released files, each with the user who released it.
    pub fn released_files(&self, source: &str) -> BTreeMap<String, SmolStr> {
        let health = self.health();
        let files = health.held_files.get(source).into_iter().flatten();
        files
            .filter_map(|file| file.released_by.clone().map(|user| (file.id.clone(), user)))
            .collect()
    }
}
