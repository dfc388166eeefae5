//! The steps that every change of the configuration file goes through.

use std::sync::{Arc, MutexGuard, PoisonError};

use consign_answers::{ConfigChange, Mistake};
use consign_config::{
    Config, ConfigDraft, ConfigError, ConfigFile, EditError, RevisionKey, Section,
};
use consign_hub::{AlertCause, HubError, QueueReport, SystemAlertKind};

use super::change::{ChangeOutcome, ChangeRequest};
use super::orphans::Orphans;
use crate::Operations;
use crate::error::{Error, mistake};

/// The subject of the alert `config_refused`.
pub(crate) const REFUSED_SUBJECT: &str = "configuration";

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

/// A section of the file, or with a name one entry of it.
pub(crate) type ConfigPart<'a> = (Section, Option<&'a str>);

/// These block.
impl Operations {
    pub(crate) fn configuring(&self) -> MutexGuard<'_, ()> {
        self.configuring.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn read_config(&self) -> Result<Config, ConfigError> {
        Config::read(&self.config_path, &self.hub.config().kinds)
    }

    pub(crate) fn read_config_file(&self) -> Result<ConfigFile, ConfigError> {
        ConfigFile::read(&self.config_path, &self.hub.config().kinds)
    }

    fn config_name(&self) -> String {
        self.config_path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Puts the file in force. A refusal raises an alert, since SIGHUP has nobody to answer to.
    pub fn reload(&self, user: &str) -> Result<Arc<Config>, ReloadError> {
        let _guard = self.configuring();
        let before = self.hub.config();
        let name = self.config_name();
        let loaded = self.read_config().map_err(ReloadError::from);
        let reloaded = loaded.and_then(|config| Ok(self.put_in_force(config)?));
        match &reloaded {
            Ok(config) => {
                self.audit.record(user, "config_reloaded", &name, config.changes_since(&before));
            }
            Err(ReloadError::Hub(HubError::Stopping)) => {}
            Err(error) => {
                self.audit.record(user, "config_refused", &name, Vec::new());
                self.hub.raise_alert(AlertCause::new(
                    SystemAlertKind::ConfigRefused,
                    REFUSED_SUBJECT,
                    format!(
                        "{name} was refused, so the earlier configuration stays in force, and the \
                         hub would not start again; mend the file and reload: {error}"
                    ),
                ));
            }
        }
        reloaded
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
        Ok(self.read_config_file()?.or_text_of(&self.hub.config()))
    }

    /// Changes a part of the file.
    pub(crate) fn edit(
        &self,
        request: &ChangeRequest,
        part: ConfigPart,
        change: impl FnOnce(&ConfigFile) -> Result<ConfigDraft, Error>,
    ) -> Result<ChangeOutcome, Error> {
        let _guard = self.configuring();
        let file = self.read_config_file()?;
        self.expect_in_force(&file)?;
        if let Some(revision) = &request.revision {
            EditError::unless_current(revision, &self.revision_of(&file, part))?;
        }
        if request.must_be_new && file.get(part.0, part.1).is_ok() {
            return Err(Error::in_field("name", "is taken; choose another"));
        }
        self.save(request, change(&file)?)
    }

    /// Whoever names the revision on disk has seen the whole file, hand edits included.
    pub(crate) fn replace_file(
        &self,
        request: &ChangeRequest,
        text: &str,
        config_as_read: Option<&serde_json::Value>,
    ) -> Result<ChangeOutcome, Error> {
        let _guard = self.configuring();
        let file = self.read_config_file()?;
        match &request.revision {
            Some(seen) => EditError::unless_current(seen, &file.revision(self.revision_key()))?,
            None => self.expect_in_force(&file)?,
        }
        let file = file.or_text_of(&self.hub.config());
        if config_as_read.is_some() && config_as_read != Some(&file.json()?) {
            return Err(Error::in_field(
                "config",
                "cannot be changed here; edit `text`, and leave `config` out",
            ));
        }
        self.save(request, file.replace_text(text)?)
    }

    /// A change must neither put somebody's hand edit in force unseen, nor overwrite it.
    fn expect_in_force(&self, file: &ConfigFile) -> Result<(), Error> {
        if file.is_source_of(&self.hub.config()) {
            return Ok(());
        }
        Err(Error::conflict(format_args!(
            "{} has changed on disk since it was put in force, so nothing is saved; an admin \
                 can review it under Settings, and then reload it or save it whole",
            self.config_name()
        )))
    }

    /// Every change of the file ends here: saved, audited, then put in force.
    fn save(&self, request: &ChangeRequest, draft: ConfigDraft) -> Result<ChangeOutcome, Error> {
        let in_force = self.hub.config();
        if request.is_dry_run {
            return Ok(ChangeOutcome::DryRun(self.compare(&in_force, &draft.config, true)?));
        }
        if !request.is_confirmed {
            Orphans::caused_by(&in_force, &draft.config, &self.queue_reports()?).refuse()?;
        }
        let (config, file) = draft.save()?;
        let changes = config.changes_since(&in_force);
        if !changes.is_empty() {
            self.audit.record(&request.user.name, "config_changed", &self.config_name(), changes);
        }
        self.put_in_force(config)?;
        Ok(ChangeOutcome::Saved(file))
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
        if config.api.listen != self.hub.config().api.listen {
            config.warnings.push(consign_config::Problem {
                file: self.config_path.clone(),
                line: None,
                key: "api.listen".into(),
                message: "the API moves to its new address at the next start".into(),
            });
        }
        for warning in &config.warnings {
            tracing::warn!("{warning}");
        }
        let config = Arc::new(config);
        futures_lite::future::block_on(self.hub.apply_config(config.clone()))?;
        self.hub.clear_alert(SystemAlertKind::ConfigRefused, REFUSED_SUBJECT);
        for warning in Orphans::under(&config, &self.queue_reports()?).warnings() {
            tracing::warn!("{}", warning.message);
        }
        Ok(config)
    }
}
