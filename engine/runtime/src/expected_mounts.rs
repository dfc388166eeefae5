//! Remembers the mount point under which each source's or target's directory was last seen.
//!
//! Nothing else tells the empty mount point of a missing share from an ordinary directory. Each
//! directory has a file of its own, so that no lock is needed. All of this blocks.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use consign_config::{SourceKind, TargetKind};
use consign_core::Rejection;

use crate::data_dir::create_directory;
use crate::small_file::sync_directory;
use crate::{Hub, HubError, ServiceRole, replace_file};

const DIRECTORY: &str = "mounts";

impl Hub {
    fn mount_record(&self, directory: &Path) -> PathBuf {
        let hash = blake3::hash(directory.as_os_str().as_encoded_bytes());
        self.data().path().join(DIRECTORY).join(&hash.to_hex()[..32])
    }

    pub fn expected_mount(&self, directory: &Path) -> io::Result<Option<PathBuf>> {
        match fs::read(self.mount_record(directory)) {
            Ok(bytes) => Ok(Some(OsString::from_vec(bytes).into())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn set_expected_mount(&self, directory: &Path, mount: Option<&Path>) -> io::Result<()> {
        let (records, record) = (self.data().path().join(DIRECTORY), self.mount_record(directory));
        create_directory(&records).map_err(io::Error::other)?;
        match mount {
            Some(mount) => {
                // Several threads may store the same record at once.
                let own = record.with_extension(fastrand::u64(..).to_string());
                replace_file(&own, mount.as_os_str().as_encoded_bytes())?;
                fs::rename(own, record)?;
            }
            None => match fs::remove_file(record) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            },
        }
        sync_directory(&records)
    }

    /// The directory of a file poller or file writer.
    pub fn directory_of(&self, role: ServiceRole, name: &str) -> Option<PathBuf> {
        let config = self.config();
        match role {
            ServiceRole::Source => match &config.sources.get(name)?.kind {
                SourceKind::FilePoller(poller) => Some(poller.directory.clone()),
                SourceKind::As2Receiver(_) => None,
            },
            ServiceRole::Target => match &config.targets.get(name)?.kind {
                TargetKind::FileWriter(writer) => Some(writer.directory.clone()),
                _ => None,
            },
        }
    }

    /// Lets a service that waits for a share use its directory as it is now. Returns the mount point.
    pub fn forget_mount(&self, name: &str, role: Option<ServiceRole>) -> Result<PathBuf, HubError> {
        let mut services = self.services();
        services.retain(|service| service.name == name && role.is_none_or(|it| it == service.role));
        if services.is_empty() {
            return Err(Rejection::NotFound(format!("there is no service {name}")).into());
        }
        let waiting = services.into_iter().find_map(|service| {
            Some((self.directory_of(service.role, name)?, service.missing_mount?))
        });
        let (directory, mount) = waiting.ok_or_else(|| {
            Rejection::Conflict(format!(
                "{name} is not waiting for a share that could be forgotten"
            ))
        })?;
        let forgotten = self.set_expected_mount(&directory, None);
        forgotten.map_err(|cause| HubError::Save { file: DIRECTORY, cause })?;
        Ok(mount)
    }
}
