//! The one configuration of a cluster: its texts and the files that they name, in one control record.
//!
//! No node needs a key file on its disk, and none is written there. A change is stored only if the
//! version that it began from is still the latest, and every node then adopts it. All of this blocks.

mod copy;
mod node;
mod record;

use std::path::{Path, PathBuf};

use consign_config::{Config, ConfigError, Kinds, Texts};
use consign_control::{Collection, Control, ControlError, ONLY};

pub(crate) use self::node::{NodeConfig, node_of_refusal};
use self::record::Record;
use crate::error::HubError;

#[derive(Debug, thiserror::Error)]
pub enum SharedConfigError {
    #[error("this node cannot use the cluster's configuration: {0}")]
    Unusable(ConfigError),
    /// A file that is to be stored cannot be read.
    #[error(transparent)]
    File(#[from] ConfigError),
    #[error(
        "another node has changed the configuration meanwhile; read it again and repeat the change"
    )]
    Conflict,
    #[error(
        "cannot write {}, this node's copy of the configuration: {error}; check that its directory \
         exists, is writable and has room",
        path.display()
    )]
    Copy { path: PathBuf, error: std::io::Error },
    #[error(transparent)]
    Hub(#[from] HubError),
}

impl From<ControlError> for SharedConfigError {
    fn from(error: ControlError) -> Self {
        SharedConfigError::Hub(error.into())
    }
}

/// What a node does before it has a [`Hub`](crate::Hub).
pub struct SharedConfig;

impl SharedConfig {
    /// Reads the cluster's configuration, and writes the node's copy of it. `None` if the database
    /// has none yet.
    pub fn load(
        control: &Control,
        kinds: &Kinds,
        copy_path: &Path,
    ) -> Result<Option<Config>, SharedConfigError> {
        let Some(record) = Record::read(control)? else { return Ok(None) };
        // This comes first, since a problem names its line in the copy.
        let is_unedited = Texts::read(copy_path).is_ok_and(|old| record.has_had_texts(&old));
        copy::write(copy_path, &record.texts(), |_, _| is_unedited)?;
        record.to_config(kinds, copy_path).map(Some)
    }

    /// Stores a configuration that has just been read from disk, with the files that it names and
    /// the uploads beside it, unless the cluster has one. Says whether it did. Either way, the one
    /// to run with comes from [`SharedConfig::load`].
    pub fn seed(control: &Control, config: &Config) -> Result<bool, SharedConfigError> {
        let mut first = Record::default();
        first.replace(config, config.file_contents()?);
        for (path, content) in config.uploads_on_disk()? {
            first.add_upload(path, content);
        }
        let stored = control.update(Collection::Configuration, ONLY, |record: &mut Record| {
            if record.version > 0 {
                return Err(SharedConfigError::Conflict);
            }
            *record = first;
            Ok(())
        });
        match stored {
            Err(SharedConfigError::Conflict) => Ok(false),
            stored => stored.map(|()| true),
        }
    }

    /// Stores a changed configuration, if the latest is still `base_version`. Returns its version,
    /// which is `base_version` again if nothing differs.
    pub fn replace(
        control: &Control,
        base_version: u64,
        config: &Config,
    ) -> Result<u64, SharedConfigError> {
        let named = config.file_contents()?;
        control.update(Collection::Configuration, ONLY, |record: &mut Record| {
            if record.version != base_version {
                return Err(SharedConfigError::Conflict);
            }
            record.replace(config, named);
            Ok(record.version)
        })
    }

    /// Stores an upload under its [name](consign_config::keys::upload_name).
    pub fn add_upload(control: &Control, name: &str, content: &[u8]) -> Result<(), ControlError> {
        control.update(Collection::Configuration, ONLY, |record: &mut Record| {
            record.add_upload(record.directory.join(name), content.to_vec());
            Ok(())
        })
    }
}
