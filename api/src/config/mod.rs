//! Reading, changing and reloading the configuration file.

pub(crate) mod certificates;
pub(crate) mod file;
pub(crate) mod keys;
pub(crate) mod sections;
pub(crate) mod station_profile;
pub(crate) mod tester;

use std::sync::{Arc, MutexGuard, PoisonError};

use axum::http::{HeaderMap, HeaderName, header};
use consign_config::{Config, ConfigError, ConfigFile, Draft, EditError};
use consign_runtime::HubError;

use crate::app::App;
use crate::auth::Principal;
use crate::problem::Problem;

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

/// The revision that `If-Match` asks for, if any.
fn expected_revision(headers: &HeaderMap) -> Option<String> {
    let tag = String::from_utf8_lossy(headers.get(header::IF_MATCH)?.as_bytes());
    // A proxy that compresses answers makes their tags weak.
    let tag = tag.trim().trim_start_matches("W/").trim_matches('"');
    (tag != "*").then(|| tag.to_owned())
}

fn etag(file: &ConfigFile) -> [(HeaderName, String); 1] {
    [(header::ETAG, format!("\"{}\"", file.revision()))]
}

/// These block.
impl App {
    fn configuring(&self) -> MutexGuard<'_, ()> {
        self.configuring.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn reload(&self) -> Result<Arc<Config>, ReloadError> {
        let _turn = self.configuring();
        Ok(self.put_in_force(Config::load(&self.config_path)?)?)
    }

    /// Every change of the file goes through here: checked whole, saved, then put in force.
    fn edit(
        &self,
        user: &Principal,
        revision: Option<String>,
        change: impl FnOnce(&ConfigFile) -> Result<Draft, EditError>,
    ) -> Result<ConfigFile, Problem> {
        let _turn = self.configuring();
        let file = ConfigFile::open(&self.config_path)?;
        revision.map_or(Ok(()), |revision| file.expect_revision(&revision))?;
        let draft = change(&file)?;
        let changed = draft.changed_keys.clone();
        let (config, file) = draft.save()?;
        if !changed.is_empty() {
            let name = self.config_path.file_name().unwrap_or_default().to_string_lossy();
            self.audit.record(&user.name, "config_changed", &name, changed);
        }
        self.put_in_force(config)?;
        Ok(file)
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
        Ok(config)
    }
}
