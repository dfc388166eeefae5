//! Keeps a running node's configuration, and its copy of the text, in step with the cluster's.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use consign_config::{Config, ConfigError, ConfigFile, FILE_NAME, FileLookup, Kinds, StoredFiles};

use super::record::Record;
use super::{SharedConfig, SharedConfigError, copy};
use crate::error::HubError;
use crate::hub::Hub;
use crate::state::{AlertCause, SystemAlertKind};

const SUBJECT_PREFIX: &str = "configuration on ";

#[derive(Default)]
pub(crate) struct NodeConfig {
    /// Held while the copy and the configuration in force change together, or are read together.
    state: Mutex<State>,
    /// The latest version is not in force here, or not in the copy.
    needs_retry: AtomicBool,
}

#[derive(Default)]
struct State {
    /// As last read. They include the uploads since the version in force.
    files: Option<Arc<StoredFiles>>,
    /// What the copy holds unless it is edited, while the text in force could not be written to it.
    outdated_copy: Option<String>,
}

/// The node that a `config_refused` alert is about.
pub(crate) fn node_of_refusal(subject: &str) -> Option<&str> {
    subject.strip_prefix(SUBJECT_PREFIX)
}

impl Hub {
    /// The subject of this hub's alert `config_refused`.
    pub fn config_refused_subject(&self) -> String {
        match self.cluster() {
            Some(cluster) => format!("{SUBJECT_PREFIX}{}", cluster.node()),
            None => "configuration".into(),
        }
    }

    /// What to read a changed configuration with. `lookup` matters only on a node.
    pub fn kinds_for(&self, lookup: FileLookup) -> Kinds {
        self.kinds_in(&self.config_state(), lookup)
    }

    /// A node's copy, with the configuration that was in force when it was read.
    pub fn open_config_copy(&self) -> Result<(ConfigFile, Arc<Config>), ConfigError> {
        let state = self.config_state();
        let kinds = self.kinds_in(&state, FileLookup::StoredFirst);
        Ok((ConfigFile::read(&self.copy_path(), &kinds)?, self.config()))
    }

    /// Puts the cluster's latest configuration in force on this node, if it is not yet.
    pub fn adopt_shared_config(&self) -> Result<(), SharedConfigError> {
        self.adopt(&mut self.config_state())
    }

    /// Stores a change to `base` for all nodes, and puts it in force on this one.
    pub fn store_shared_config(
        &self,
        base: &Config,
        config: Config,
    ) -> Result<Arc<Config>, SharedConfigError> {
        self.store(&mut self.config_state(), base, config)
    }

    /// Stores this node's copy for all nodes, with the named files that are on this node's disk, and
    /// puts it in force here. Returns the configuration that it replaces, and the new one.
    pub fn reload_config_copy(&self) -> Result<(Arc<Config>, Arc<Config>), SharedConfigError> {
        let mut state = self.config_state();
        let earlier = self.config();
        let is_edited = ConfigFile::read(&self.copy_path(), &earlier.kinds)
            .is_ok_and(|copy| !copy.is_source_of(&earlier));
        let is_edited = is_edited && state.outdated_copy.is_none();
        // An outdated copy would undo what another node has changed.
        self.adopt(&mut state)?;
        let base = self.config();
        if is_edited && base.text() != earlier.text() {
            return Err(SharedConfigError::Conflict);
        }
        let kinds = self.kinds_in(&state, FileLookup::DiskFirst);
        let config = Config::read(&self.copy_path(), &kinds)?;
        let config = self.store(&mut state, &base, config)?;
        Ok((base, config))
    }

    /// As [`Hub::adopt_shared_config`], with nobody to answer to: a refusal only raises its alert.
    pub(crate) fn follow_shared_config(&self) -> Result<(), HubError> {
        match self.adopt_shared_config() {
            Err(SharedConfigError::Hub(error)) => Err(error),
            _ => Ok(()),
        }
    }

    /// While it is, other nodes may have sources and targets that this one does not know.
    pub(crate) fn is_config_behind(&self) -> bool {
        self.0.node_config.needs_retry.load(Ordering::Relaxed)
    }

    fn config_state(&self) -> MutexGuard<'_, State> {
        self.0.node_config.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn copy_path(&self) -> PathBuf {
        self.directory().join(FILE_NAME)
    }

    fn kinds_in(&self, state: &State, lookup: FileLookup) -> Kinds {
        let kinds = &self.config().kinds;
        match &state.files {
            Some(files) => kinds.with_stored_files(files.clone(), lookup),
            None => kinds.clone(),
        }
    }

    fn adopt(&self, state: &mut State) -> Result<(), SharedConfigError> {
        let Some(record) = Record::read(self.control())? else { return Ok(()) };
        state.files = Some(record.stored_files());
        let in_force = self.config();
        if record.version == in_force.stored_version {
            return match state.outdated_copy {
                Some(_) => self.note_outcome(self.update_copy(state, &in_force, &record.text)),
                None => Ok(()),
            };
        }
        let config = record.to_config(&in_force.kinds, &self.copy_path());
        let adopted = config.and_then(|config| {
            let config = self.put_in_force(config)?;
            tracing::info!(version = config.stored_version, "the configuration has changed");
            self.update_copy(state, &in_force, config.text())
        });
        self.note_outcome(adopted)
    }

    fn store(
        &self,
        state: &mut State,
        base: &Config,
        mut config: Config,
    ) -> Result<Arc<Config>, SharedConfigError> {
        config.stored_version =
            SharedConfig::replace(self.control(), base.stored_version, &config)?;
        let config = self.put_in_force(config)?;
        // The change is made, so a copy that cannot be written is a matter for the alert alone.
        let _ = self.note_outcome(self.update_copy(state, base, config.text()));
        Ok(config)
    }

    fn put_in_force(&self, mut config: Config) -> Result<Arc<Config>, HubError> {
        config.warn_of_changes_that_need_a_restart(&self.config(), &self.copy_path());
        for warning in &config.warnings {
            tracing::warn!("{warning}");
        }
        let config = Arc::new(config);
        self.change_active_blocking(|hub, active| {
            hub.keep_certificates(&config)?;
            active.config = config.clone();
            Ok(())
        })?;
        Ok(config)
    }

    fn update_copy(
        &self,
        state: &mut State,
        earlier: &Config,
        text: &str,
    ) -> Result<(), SharedConfigError> {
        let unedited = state.outdated_copy.get_or_insert_with(|| earlier.text().to_owned());
        copy::write(&self.copy_path(), text, |old| old == unedited.as_bytes())?;
        state.outdated_copy = None;
        Ok(())
    }

    fn note_outcome(
        &self,
        outcome: Result<(), SharedConfigError>,
    ) -> Result<(), SharedConfigError> {
        self.0.node_config.needs_retry.store(outcome.is_err(), Ordering::Relaxed);
        let subject = self.config_refused_subject();
        let node = node_of_refusal(&subject).unwrap_or_default();
        let text = match &outcome {
            Ok(()) => None,
            Err(SharedConfigError::Unusable(error)) => Some(format!(
                "node {node} cannot use the cluster's latest configuration, so it keeps the earlier \
                 one, and would not start again; mend that node, or change the configuration \
                 through another: {error}"
            )),
            Err(error @ SharedConfigError::Copy { .. }) => Some(format!("node {node} {error}")),
            Err(_) => return outcome,
        };
        match text {
            Some(text) => {
                self.raise_alert(AlertCause::new(SystemAlertKind::ConfigRefused, &subject, text));
            }
            None => self.clear_alert(SystemAlertKind::ConfigRefused, &subject),
        }
        // A failure is logged, and the health monitor tries again.
        let _ = self.save_alerts();
        outcome
    }
}
