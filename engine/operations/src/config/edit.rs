//! The steps that every change of the configuration file goes through.

use std::sync::{Arc, MutexGuard, PoisonError};

use consign_answers::{ConfigChange, Mistake, choices};
use consign_config::{
    Config, ConfigDraft, ConfigError, ConfigFile, EditError, FileLookup, RevisionKey, Section,
};
use consign_hub::{
    AlertCause, HubError, QueueReport, Rejection, SharedConfigError, SystemAlertKind,
};

use super::change::{ChangeOutcome, ChangeRequest};
use super::orphans::Orphans;
use crate::Operations;
use crate::error::{Error, mistake};

/// The subject of the alert `config_refused`, on a hub that is no node.
pub(crate) const REFUSED_SUBJECT: &str = "configuration";
const EDIT_TRIES_MAX: u32 = 8;

#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    #[error(transparent)]
    Invalid(#[from] ConfigError),
    #[error(transparent)]
    Hub(#[from] HubError),
}

impl From<ReloadError> for Error {
    fn from(error: ReloadError) -> Error {
        match error {
            ReloadError::Invalid(error) => error.into(),
            ReloadError::Hub(error) => error.into(),
        }
    }
}

impl From<SharedConfigError> for ReloadError {
    fn from(error: SharedConfigError) -> ReloadError {
        match error {
            SharedConfigError::File(error) => error.into(),
            SharedConfigError::Hub(error) => error.into(),
            error => HubError::from(Rejection::Conflict(error.to_string())).into(),
        }
    }
}

impl From<SharedConfigError> for Error {
    fn from(error: SharedConfigError) -> Error {
        match error {
            SharedConfigError::Conflict => EditError::Conflict.into(),
            error => ReloadError::from(error).into(),
        }
    }
}

/// A section of the file, or with a name one entry of it.
pub(crate) type ConfigPart<'a> = (Section, Option<&'a str>);

/// These block.
impl Operations {
    pub(crate) fn configuring(&self) -> MutexGuard<'_, ()> {
        self.configuring.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What a reload would put in force.
    pub(crate) fn read_config(&self) -> Result<Config, ConfigError> {
        consign_config::finish_change(&self.config_path)?;
        Config::read(&self.config_path, &self.hub.kinds_for(FileLookup::DiskFirst))
    }

    /// With the configuration to compare it with. On a node, both can change at any moment.
    pub(crate) fn read_config_file(&self) -> Result<(ConfigFile, Arc<Config>), ConfigError> {
        if self.hub.cluster().is_some() {
            return self.hub.open_config_copy();
        }
        consign_config::finish_change(&self.config_path)?;
        let in_force = self.hub.config();
        Ok((ConfigFile::read(&self.config_path, &in_force.kinds)?, in_force))
    }

    /// On a node, a change begins from the latest that any node has stored.
    pub(crate) fn catch_up_with_config(&self) -> Result<(), Error> {
        if self.hub.cluster().is_some() {
            self.hub.adopt_shared_config()?;
        }
        Ok(())
    }

    /// On a node, `file` knows only the uploads from before it was opened.
    pub(crate) fn with_latest_uploads(&self, file: &ConfigFile) -> Result<ConfigFile, Error> {
        self.catch_up_with_config()?;
        Ok(file.with_kinds(self.hub.kinds_for(FileLookup::StoredFirst)))
    }

    pub(super) fn config_name(&self) -> String {
        self.config_path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Puts the file in force. A refusal raises an alert, since SIGHUP has nobody to answer to.
    pub fn reload(&self, user: &str) -> Result<Arc<Config>, ReloadError> {
        let _guard = self.configuring();
        let name = self.config_name();
        let reloaded = self.replace_with_file();
        match &reloaded {
            Ok((before, config)) => {
                self.audit.record(user, "config_reloaded", &name, config.changes_since(before));
            }
            Err(ReloadError::Hub(HubError::Stopping)) => {}
            // The copy is not at fault. If this node is, it has raised the alert already.
            Err(ReloadError::Hub(_)) if self.hub.cluster().is_some() => {}
            Err(error) => {
                self.audit.record(user, "config_refused", &name, Vec::new());
                self.raise_refusal(&name, error);
            }
        }
        reloaded.map(|(_, config)| config)
    }

    /// Returns the configuration that was in force, and the new one.
    fn replace_with_file(&self) -> Result<(Arc<Config>, Arc<Config>), ReloadError> {
        if self.hub.cluster().is_none() {
            return Ok((self.hub.config(), self.put_in_force(self.read_config()?)?));
        }
        let (before, config) = self.hub.reload_config_copy()?;
        self.log_orphans(&config)?;
        Ok((before, config))
    }

    fn raise_refusal(&self, name: &str, error: &ReloadError) {
        let text = match self.hub.cluster() {
            None => format!(
                "{name} was refused, so the earlier configuration stays in force, and the hub would \
                 not start again; mend the file and reload: {error}"
            ),
            Some(cluster) => format!(
                "{name} was refused on node {}, so the earlier configuration stays in force; mend \
                 the file there and reload: {error}",
                cluster.node()
            ),
        };
        let subject = self.hub.config_refused_subject();
        self.hub.raise_alert(AlertCause::new(SystemAlertKind::ConfigRefused, subject, text));
        if self.hub.cluster().is_some() {
            // It shows once it is saved. A failure is logged, and the health monitor tries again.
            let _ = self.hub.save_alerts();
        }
    }

    /// The key lasts as long as the data directory, so a revision stays valid across a restart.
    pub(crate) fn revision_key(&self) -> RevisionKey {
        self.hub.hash_key()
    }

    pub(crate) fn revision_of(&self, file: &ConfigFile, (section, name): ConfigPart) -> String {
        file.revision_of(self.revision_key(), section, name)
    }

    /// The file on disk. If it is not TOML, its parts are read from the one in force.
    pub(crate) fn open_file(&self) -> Result<ConfigFile, ConfigError> {
        let (file, in_force) = self.read_config_file()?;
        Ok(file.or_text_of(&in_force))
    }

    /// Changes a part of the file. If another node stores a change first, this one begins again, as
    /// if it had waited its turn. So only a change of the same revision of the part is a conflict.
    pub(crate) fn edit(
        &self,
        request: &ChangeRequest,
        part: ConfigPart,
        change: impl Fn(&ConfigFile) -> Result<ConfigDraft, Error>,
    ) -> Result<ChangeOutcome, Error> {
        let _guard = self.configuring();
        let mut tries_left = if self.hub.cluster().is_some() { EDIT_TRIES_MAX } else { 1 };
        loop {
            self.catch_up_with_config()?;
            let (file, in_force) = self.read_config_file()?;
            self.expect_in_force(&file, &in_force)?;
            if let Some(revision) = &request.revision {
                EditError::unless_current(revision, &self.revision_of(&file, part))?;
            }
            if request.must_be_new && file.get(part.0, part.1).is_ok() {
                return Err(Error::in_field("name", "is taken; choose another"));
            }
            tries_left -= 1;
            match self.save(request, &in_force, change(&file)?) {
                Err(Error::Outdated(_)) if tries_left > 0 => {}
                outcome => return outcome,
            }
        }
    }

    /// Whoever names the revision of all that is on disk has been told of the hand edits in it.
    pub(crate) fn replace_file(
        &self,
        request: &ChangeRequest,
        name: &str,
        text: &str,
        config_as_read: Option<&serde_json::Value>,
    ) -> Result<ChangeOutcome, Error> {
        let _guard = self.configuring();
        self.catch_up_with_config()?;
        let (file, in_force) = self.read_config_file()?;
        match &request.revision {
            Some(seen) if file.is_source_of(&in_force) => {
                EditError::unless_current(seen, &file.revision_of_file(self.revision_key(), name))?;
            }
            Some(seen) => EditError::unless_current(seen, &file.revision(self.revision_key()))?,
            None => self.expect_in_force(&file, &in_force)?,
        }
        let file = file.or_text_of(&in_force);
        if config_as_read.is_some() && config_as_read != Some(&file.json()?) {
            // It covers all files, so it may differ only because another one has changed.
            if let Some(seen) = &request.revision {
                EditError::unless_current(seen, &file.revision(self.revision_key()))?;
            }
            return Err(Error::in_field(
                "config",
                "cannot be changed here; edit `text`, and leave `config` out",
            ));
        }
        self.save(request, &in_force, file.replace_text_of(name, text)?)
    }

    /// A change must neither put somebody's hand edit in force unseen, nor overwrite it.
    fn expect_in_force(&self, file: &ConfigFile, in_force: &Config) -> Result<(), Error> {
        if file.is_source_of(in_force) {
            return Ok(());
        }
        let place = self.hub.cluster().map(|cluster| format!(" on node {}", cluster.node()));
        Err(Error::conflict(format_args!(
            "{}{} has changed on disk since it was put in force, so nothing is saved; an admin \
                 can review it under Settings, and then reload it or save it whole",
            choices(file.files_changed_since(in_force)),
            place.unwrap_or_default()
        )))
    }

    fn save(
        &self,
        request: &ChangeRequest,
        in_force: &Config,
        draft: ConfigDraft,
    ) -> Result<ChangeOutcome, Error> {
        if request.is_dry_run {
            return Ok(ChangeOutcome::DryRun(self.compare(in_force, &draft.config, true)?));
        }
        let audit = |config: &Config| self.audit_change(request, config.changes_since(in_force));
        self.commit(request, in_force, draft, audit).map(ChangeOutcome::Saved)
    }

    /// Every change of the files ends here: saved, audited, then put in force.
    pub(super) fn commit(
        &self,
        request: &ChangeRequest,
        in_force: &Config,
        draft: ConfigDraft,
        audit: impl FnOnce(&Config),
    ) -> Result<ConfigFile, Error> {
        if !request.is_confirmed {
            Orphans::caused_by(in_force, &draft.config, &self.queue_reports()?).refuse()?;
        }
        if self.hub.cluster().is_some() {
            let (config, file) = draft.into_parts();
            let config = self.hub.store_shared_config(in_force, config)?;
            audit(&config);
            self.log_orphans(&config)?;
            return Ok(file);
        }
        let (config, file) = draft.save()?;
        audit(&config);
        self.put_in_force(config)?;
        Ok(file)
    }

    fn audit_change(&self, request: &ChangeRequest, changes: Vec<String>) {
        if !changes.is_empty() {
            self.audit.record(&request.user.name, "config_changed", &self.config_name(), changes);
        }
    }

    fn queue_reports(&self) -> Result<Vec<QueueReport>, HubError> {
        futures_lite::future::block_on(self.hub.queues())
    }

    pub(crate) fn compare(
        &self,
        old: &Config,
        new: &Config,
        dry_run: bool,
    ) -> Result<ConfigChange, HubError> {
        Ok(ConfigChange {
            dry_run,
            changed_keys: new.changes_since(old),
            warnings: self.warnings(new)?,
            waiting_deliveries: Orphans::caused_by(old, new, &self.queue_reports()?).total(),
        })
    }

    /// The file's own, and those about deliveries that it cannot serve. The latter are counted
    /// afresh, so they end with a repair.
    pub(crate) fn warnings(&self, config: &Config) -> Result<Vec<Mistake>, HubError> {
        let orphans = Orphans::under(config, &self.queue_reports()?);
        Ok(config.warnings.iter().map(mistake).chain(orphans.warnings()).collect())
    }

    fn put_in_force(&self, mut config: Config) -> Result<Arc<Config>, HubError> {
        config.warn_of_changes_that_need_a_restart(&self.hub.config(), &self.config_path);
        for warning in &config.warnings {
            tracing::warn!("{warning}");
        }
        let config = Arc::new(config);
        futures_lite::future::block_on(self.hub.apply_config(config.clone()))?;
        self.hub.clear_alert(SystemAlertKind::ConfigRefused, REFUSED_SUBJECT);
        self.log_orphans(&config)?;
        Ok(config)
    }

    fn log_orphans(&self, config: &Config) -> Result<(), HubError> {
        for warning in Orphans::under(config, &self.queue_reports()?).warnings() {
            tracing::warn!("{}", warning.message);
        }
        Ok(())
    }
}
