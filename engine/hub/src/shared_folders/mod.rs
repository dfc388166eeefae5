//! Checks that the nodes of a cluster share each folder that is not tied to one of them.
//!
//! A folder's connector runs the check, on threads that a hung share may block. The hub keeps what
//! it found, and excludes the service on this node until the folder is known to be shared.

mod forget;
mod marker;

use std::path::Path;
use std::time::{Duration, Instant};

use consign_control::{Collection, ControlError};
use consign_model::SmolStr;

pub use self::marker::MarkedFolder;
use self::marker::Verdict;
use crate::expected_mounts::key_of;
use crate::hub::Hub;
use crate::placement::Placement;
use crate::state::{FolderState, ServiceFault, ServiceRole, Sharing};

/// A start or a change of the configuration waits this long for the first checks.
const FIRST_CHECK_TIMEOUT: Duration = Duration::from_millis(250);
const FIRST_CHECK_POLL: Duration = Duration::from_millis(2);

/// Why a service must not use its folder on this node.
#[derive(Debug, thiserror::Error)]
pub enum SharingError {
    #[error(
        "{directory} is not the folder that {others} at that path, so this node leaves it alone; \
         share one folder at that path on all nodes, or tie the service to one with `node`. If no \
         node has that folder any more, run `consign services forget-mount {service}`"
    )]
    NotShared { service: SmolStr, directory: String, others: String },
    #[error("{0} is tied to another node, which does its work")]
    TiedElsewhere(SmolStr),
    #[error("cannot tell whether the nodes share the folder: {0}")]
    Control(#[from] ControlError),
}

impl Hub {
    /// Whether the service may use `directory` without a further check. It does no I/O.
    pub fn may_use_folder(&self, role: ServiceRole, name: &SmolStr, directory: &Path) -> bool {
        if self.cluster().is_none() {
            return true;
        }
        let is_confirmed = || {
            let folder = self.folder_state(role, name, directory);
            folder.is_some_and(|folder| matches!(folder.sharing, Sharing::Confirmed(_)))
        };
        !self.is_tied_elsewhere(role, name)
            && (!self.must_share(role, name, directory) || is_confirmed())
    }

    /// Finds out whether the service may use `directory` on this node, and keeps its marker in
    /// place. Call it every few seconds on every node, and before any work unless
    /// [`Hub::may_use_folder`]. It blocks, on the folder too.
    pub fn check_shared_folder<F>(
        &self,
        role: ServiceRole,
        name: &SmolStr,
        directory: &Path,
        folder: &F,
    ) -> Result<(), F::Error>
    where
        F: MarkedFolder<Error: Clone + From<SharingError> + Into<ServiceFault>>,
    {
        if self.is_tied_elsewhere(role, name) {
            return Err(SharingError::TiedElsewhere(name.clone()).into());
        }
        let Some(cluster) = self.cluster().filter(|_| self.must_share(role, name, directory))
        else {
            return Ok(());
        };
        let key = key_of(directory);
        let version = self
            .control()
            .store()
            .version(Collection::Folders, &key)
            .map_err(SharingError::from)?;
        let known = self.folder_state(role, name, directory).filter(|it| it.version == version);
        if let Some(Sharing::Confirmed(token)) = known.map(|known| known.sharing) {
            marker::restore(folder, &token);
            return Ok(());
        }

        let verdict = marker::judge(self.control(), &key, cluster.node(), folder);
        let unconfirmed =
            |error: F::Error| (Sharing::Unconfirmed(error.clone().into()), Err(error));
        let (sharing, result) = match verdict.map_err(SharingError::from)? {
            Verdict::Shared(token) => (Sharing::Confirmed(token), Ok(())),
            Verdict::CannotRegister(error) => (Sharing::Unregistered, Err(error)),
            Verdict::CannotLook(error) => unconfirmed(error),
            Verdict::NotShared(nodes) => {
                let others = match &Vec::from_iter(nodes)[..] {
                    [] => "the cluster has".to_owned(),
                    [node] => format!("node {node} has"),
                    nodes => format!("nodes {} have", nodes.join(", ")),
                };
                let (service, directory) = (name.clone(), directory.display().to_string());
                unconfirmed(SharingError::NotShared { service, directory, others }.into())
            }
        };
        // The configuration may have changed during the check.
        if self.must_share(role, name, directory) {
            let state = FolderState { directory: directory.to_owned(), sharing, version };
            self.health().folders.insert((role, name.clone()), state);
        }
        result
    }

    /// Lets the usual start or change take effect at once, without waiting for a share that hangs.
    pub(crate) fn wait_for_folder_checks(&self) {
        let is_unchecked = |placement: Placement| {
            placement.shared_directory.is_some_and(|directory| {
                self.must_share(placement.role, placement.name, directory)
                    && self.folder_state(placement.role, placement.name, directory).is_none()
            })
        };
        let (config, started) = (self.config(), Instant::now());
        while started.elapsed() < FIRST_CHECK_TIMEOUT && Placement::all(&config).any(is_unchecked) {
            std::thread::sleep(FIRST_CHECK_POLL);
        }
    }

    /// The folder of a source that is stopped is left alone, as on a single hub.
    pub(crate) fn must_share(&self, role: ServiceRole, name: &str, directory: &Path) -> bool {
        let active = self.0.active.load();
        let is_watched = role == ServiceRole::Target
            || active.config.sources.get(name).is_some_and(|it| active.should_source_run(it));
        let placement = Placement::of(&active.config, role, name);
        is_watched && placement.is_some_and(|it| it.shared_directory == Some(directory))
    }

    pub(crate) fn folder_state(
        &self,
        role: ServiceRole,
        name: &SmolStr,
        directory: &Path,
    ) -> Option<FolderState> {
        let health = self.health();
        health.folders.get(&(role, name.clone())).filter(|it| it.directory == directory).cloned()
    }
}
