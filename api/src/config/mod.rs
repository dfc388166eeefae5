//! Reading, changing and reloading the configuration file.

use std::sync::{Arc, MutexGuard, PoisonError};

use consign_config::{Config, ConfigError};
use consign_runtime::HubError;

use crate::app::App;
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

/// These block.
impl App {
    fn configuring(&self) -> MutexGuard<'_, ()> {
        self.configuring.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn reload(&self) -> Result<Arc<Config>, ReloadError> {
        let _turn = self.configuring();
        Ok(self.put_in_force(Config::load(&self.config_path)?)?)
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
