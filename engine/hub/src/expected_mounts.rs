//! Remembers the mount point under which each source's or target's directory was last seen.
//!
//! Nothing else tells the empty mount point of a missing share from an ordinary directory. All of this blocks.

use std::ffi::OsString;

use std::path::{Path, PathBuf};

use consign_control::{Collection, ControlError};
use consign_core::Rejection;

use crate::error::HubError;
use crate::hub::Hub;
use crate::services::Service;
use crate::state::ServiceRole;

/// A path need not be UTF-8, and a key must be.
pub(crate) fn key_of(directory: &Path) -> String {
    blake3::hash(directory.as_os_str().as_encoded_bytes()).to_hex().to_string()
}

impl Hub {
    pub fn expected_mount(&self, directory: &Path) -> Result<Option<PathBuf>, ControlError> {
        Ok(self
            .control()
            .get::<OsString>(Collection::Mounts, &key_of(directory))?
            .map(PathBuf::from))
    }

    pub fn set_expected_mount(
        &self,
        directory: &Path,
        mount: Option<&Path>,
    ) -> Result<(), ControlError> {
        let key = key_of(directory);
        match mount {
            Some(mount) => self.control().put(Collection::Mounts, &key, &mount.as_os_str()),
            None => self.control().remove(Collection::Mounts, &key),
        }
    }

    /// The directory of a source or target that has one.
    pub fn directory_of(&self, role: ServiceRole, name: &str) -> Option<PathBuf> {
        let config = self.config();
        let directory = match role {
            ServiceRole::Source => config.sources.get(name)?.settings.directory(),
            ServiceRole::Target => config.targets.get(name)?.settings.directory(),
        };
        directory.map(Path::to_owned)
    }

    /// Lets a service that waits for a share use its directory as it is now. Returns the mount point.
    pub fn forget_mount(&self, name: &str, role: Option<ServiceRole>) -> Result<PathBuf, HubError> {
        let mut services = self.services();
        services.retain(|service| service.name == name && role.is_none_or(|it| it == service.role));
        if services.is_empty() {
            return Err(Rejection::NotFound(format!("there is no service {name}")).into());
        }
        let not_waiting = || {
            Rejection::Conflict(format!(
                "{name} is not waiting for a share that could be forgotten"
            ))
        };
        if let Some(cluster) = self.cluster() {
            let forget =
                |it: &Service| self.forget_shared_mount(cluster, it.role, name).transpose();
            return services.iter().find_map(forget).ok_or_else(not_waiting)?;
        }
        let waiting = services.into_iter().find_map(|service| {
            Some((self.directory_of(service.role, name)?, service.missing_mount?))
        });
        let (directory, mount) = waiting.ok_or_else(not_waiting)?;
        self.set_expected_mount(&directory, None)?;
        Ok(mount)
    }
}
