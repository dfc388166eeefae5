//! Keeps a running node's configuration, and its copy of the text, in step with the cluster's.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use consign_config::{
    Config, ConfigError, ConfigFile, FILE_NAME, FileLookup, Kinds, StoredFiles, Texts,
};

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
    /// What the copy holds unless it is edited, until the text in force is written to it.
    outdated_copy: Option<Texts>,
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
        self.restore_missing_copy(&state);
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
        self.restore_missing_copy(&state);
        let read_copy = || Texts::read(&self.copy_path()).ok();
        let earlier = self.config();
        let unedited = state.outdated_copy.as_ref().unwrap_or(earlier.texts());
        let hand_edit = read_copy().filter(|texts| texts != unedited);
        // An outdated copy would undo what another node has changed.
        self.adopt(&mut state)?;
        if hand_edit.is_some() && hand_edit != read_copy() {
            return Err(SharedConfigError::Conflict);
        }
        let base = self.config();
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

    /// The data directory of a node is scratch space, which someone may have cleaned.
    fn restore_missing_copy(&self, state: &State) {
        let (path, config) = (self.copy_path(), self.config());
        if !path.exists() {
            let texts = state.outdated_copy.as_ref().unwrap_or(config.texts());
            // Reading it then tells of a failure.
            let _ = copy::write(&path, texts, |_, _| false);
        }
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
        // A database that has been restored may give a number again.
        if record.version == in_force.stored_version && record.has_texts_of(&in_force) {
            return match state.outdated_copy {
                Some(_) => self.note_outcome(self.update_copy(state)),
                None => Ok(()),
            };
        }
        let config = record.to_config(&in_force.kinds, &self.copy_path());
        let adopted = config.and_then(|config| {
            let config = self.put_in_force(state, config)?;
            tracing::info!(version = config.stored_version, "the configuration has changed");
            self.update_copy(state)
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
        let config = self.put_in_force(state, config)?;
        // The change is made, so a copy that cannot be written is a matter for the alert alone.
        let _ = self.note_outcome(self.update_copy(state));
        Ok(config)
    }

    fn put_in_force(&self, state: &mut State, mut config: Config) -> Result<Arc<Config>, HubError> {
        let earlier = self.config();
        state.outdated_copy.get_or_insert_with(|| earlier.texts().clone());
        config.warn_of_changes_that_need_a_restart(&earlier, &self.copy_path());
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

    fn update_copy(&self, state: &mut State) -> Result<(), SharedConfigError> {
        let unedited = |name: &str| Some(state.outdated_copy.as_ref()?.get(name)?.as_bytes());
        copy::write(&self.copy_path(), self.config().texts(), |name, old| {
            unedited(name) == Some(old)
        })?;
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
