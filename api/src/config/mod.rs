//! Reading, changing and reloading the configuration file.

pub(crate) mod certificates;
pub(crate) mod change;
pub(crate) mod file;
pub(crate) mod key_roll;
pub(crate) mod keys;
mod orphans;
pub(crate) mod sections;
pub(crate) mod station_profile;
pub(crate) mod tester;
pub(crate) mod upload;

use std::sync::{Arc, MutexGuard, PoisonError};

use axum::http::{HeaderName, header};
use consign_config::{
    Config, ConfigError, ConfigFile, Draft, EditError, RevisionKey, Section, Station,
};
use consign_runtime::{Cause, HubError, QueueReport, SystemAlertKind};

use self::change::{ChangeRequest, ConfigChange, Outcome};
use self::orphans::Orphans;
use crate::app::App;
use crate::problem::{Mistake, Problem, choices};

/// The subject of the alert `config_refused`.
pub(crate) const REFUSED_SUBJECT: &str = "configuration";

#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    #[error(transparent)]
    Invalid(#[from] ConfigError),
    #[error(transparent)]
    Hub(#[from] HubError),
}

impl From<ReloadError> for Problem {
    fn from(error: ReloadError) -> Problem {
        match error {
            ReloadError::Invalid(error) => error.into(),
            ReloadError::Hub(error) => error.into(),
        }
    }
}

fn etag(revision: &str) -> [(HeaderName, String); 1] {
    [(header::ETAG, format!("\"{revision}\""))]
}

fn station<'a>(config: &'a Config, name: &str) -> Result<&'a Station, Problem> {
    config.stations.get(name).map(Arc::as_ref).ok_or_else(|| {
        let names = choices(config.stations.keys());
        Problem::not_found(format_args!("there is no station `{name}`; the choices are {names}"))
    })
}

/// A section of the file, or with a name one entry of it.
type Part<'a> = (Section, Option<&'a str>);

/// These block.
impl App {
    fn configuring(&self) -> MutexGuard<'_, ()> {
        self.configuring.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn config_name(&self) -> String {
        self.config_path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Puts the file in force. A refusal raises an alert, since SIGHUP has nobody to answer to.
    pub fn reload(&self, user: &str) -> Result<Arc<Config>, ReloadError> {
        let _turn = self.configuring();
        let (before, name) = (self.hub.config(), self.config_name());
        let loaded = Config::load(&self.config_path).map_err(ReloadError::from);
        let reloaded = loaded.and_then(|config| Ok(self.put_in_force(config)?));
        match &reloaded {
            Ok(config) => {
                self.audit.record(user, "config_reloaded", &name, config.changes_since(&before));
            }
            Err(ReloadError::Hub(HubError::Stopping)) => {}
            Err(error) => {
                self.audit.record(user, "config_refused", &name, Vec::new());
                self.hub.raise_alert(Cause {
                    kind: SystemAlertKind::ConfigRefused,
                    subject: REFUSED_SUBJECT.into(),
                    target: None,
                    text: format!(
                        "{name} was refused, so the earlier configuration stays in force, and the \
                         hub would not start again; mend the file and reload: {error}"
                    ),
                });
            }
        }
        reloaded
    }

    /// It lasts as long as the data directory, so a form that is open outlasts a restart.
    pub fn revision_key(&self) -> RevisionKey {
        self.hub.data().manifest().hash_key
    }

    fn revision_of(&self, file: &ConfigFile, (section, name): Part) -> String {
        file.revision_of(self.revision_key(), section, name)
    }

    /// The file on disk. If it is not TOML, its parts are read from the one in force.
    fn open_file(&self) -> Result<ConfigFile, ConfigError> {
        Ok(ConfigFile::open(&self.config_path)?.or_text_of(&self.hub.config()))
    }

    /// Changes a part of the file.
    fn edit(
        &self,
        request: &ChangeRequest,
        part: Part,
        change: impl FnOnce(&ConfigFile) -> Result<Draft, Problem>,
    ) -> Result<Outcome, Problem> {
        let _turn = self.configuring();
        let file = ConfigFile::open(&self.config_path)?;
        self.expect_in_force(&file)?;
        if let Some(revision) = &request.revision {
            EditError::unless_current(revision, &self.revision_of(&file, part))?;
        }
        if request.must_be_new && file.get(part.0, part.1).is_ok() {
            return Err(Problem::at("name", "is taken; choose another"));
        }
        self.save(request, change(&file)?)
    }

    /// Whoever names the revision on disk has seen the whole file, hand edits included.
    fn replace_file(
        &self,
        request: &ChangeRequest,
        text: &str,
        config_as_read: Option<&serde_json::Value>,
    ) -> Result<Outcome, Problem> {
        let _turn = self.configuring();
        let file = ConfigFile::open(&self.config_path)?;
        match &request.revision {
            Some(seen) => EditError::unless_current(seen, &file.revision(self.revision_key()))?,
            None => self.expect_in_force(&file)?,
        }
        let file = file.or_text_of(&self.hub.config());
        if config_as_read.is_some() && config_as_read != Some(&file.json()?) {
            return Err(Problem::at(
                "config",
                "cannot be changed here; edit `text`, and leave `config` out",
            ));
        }
        self.save(request, file.replace_text(text)?)
    }

    /// A change must neither put somebody's hand edit in force unseen, nor overwrite it.
    fn expect_in_force(&self, file: &ConfigFile) -> Result<(), Problem> {
        if file.is_source_of(&self.hub.config()) {
            return Ok(());
        }
        Err(Problem::conflict(format_args!(
            "{} has changed on disk since it was put in force, so nothing is saved; an admin \
                 can review it under Settings, and then reload it or save it whole",
            self.config_name()
        )))
    }

    /// Every change of the file ends here: saved, audited, then put in force.
    fn save(&self, request: &ChangeRequest, draft: Draft) -> Result<Outcome, Problem> {
        let in_force = self.hub.config();
        if request.is_dry_run {
            return Ok(Outcome::DryRun(self.compare(&in_force, &draft.config, true)?));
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
        Ok(Outcome::Saved(file))
    }

    fn queue_reports(&self) -> Result<Vec<QueueReport>, HubError> {
        futures_lite::future::block_on(self.hub.queues())
    }

    fn compare(&self, old: &Config, new: &Config, dry_run: bool) -> Result<ConfigChange, HubError> {
        Ok(ConfigChange {
            dry_run,
            changed_keys: new.changes_since(old),
            warnings: self.warnings(new)?,
            waiting_deliveries: Orphans::caused_by(old, new, &self.queue_reports()?).total(),
        })
    }

    /// The file's own, and those about deliveries that it cannot serve. The latter are counted
    /// afresh, so they end with a repair.
    fn warnings(&self, config: &Config) -> Result<Vec<Mistake>, HubError> {
        let orphans = Orphans::under(config, &self.queue_reports()?);
        Ok(config.warnings.iter().map(Mistake::from).chain(orphans.warnings()).collect())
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
        config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let config = Arc::new(config);
        futures_lite::future::block_on(self.hub.apply_config(config.clone()))?;
        self.hub.clear_alert(SystemAlertKind::ConfigRefused, REFUSED_SUBJECT);
        for warning in Orphans::under(&config, &self.queue_reports()?).warnings() {
            tracing::warn!("{}", warning.message);
        }
        Ok(config)
    }
}
