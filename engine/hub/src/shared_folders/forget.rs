//! `forget-mount` in a cluster, where the node that is asked need not be the one that waits.

use std::collections::BTreeSet;
use std::path::PathBuf;

use consign_control::{Collection, decode};
use consign_core::Rejection;
use consign_model::SmolStr;

use super::marker::FolderRecord;
use crate::cluster::Cluster;
use crate::error::HubError;
use crate::expected_mounts::key_of;
use crate::hub::Hub;
use crate::state::{ServiceRole, Sharing};
use crate::troubles::FaultKind;

impl Hub {
    /// Has the nodes that wait for the service's share forget it, and show anew that they share its
    /// folder. Returns the mount point or else the folder, or `None` if no node waits.
    ///
    /// The folder is registered afresh only if no running node has it. Otherwise a node's own disk
    /// could take the place of the share that the others work in.
    pub(crate) fn forget_shared_mount(
        &self,
        cluster: &dyn Cluster,
        role: ServiceRole,
        name: &str,
    ) -> Result<Option<PathBuf>, HubError> {
        let troubles = self.all_troubles();
        let faults: Vec<_> =
            troubles.faults().filter(|(_, it)| it.role == role && it.name == name).collect();
        let unmounted = faults.iter().filter(|(_, fault)| fault.missing_mount.is_some());
        let unmounted: BTreeSet<SmolStr> = unmounted.map(|(node, _)| SmolStr::new(node)).collect();
        let is_unshared = faults.iter().any(|(_, fault)| fault.kind == FaultKind::Unshared);
        let directory = self.directory_of(role, name);
        let Some(directory) = directory.filter(|_| is_unshared || !unmounted.is_empty()) else {
            return Ok(None);
        };
        let nodes = cluster.status().nodes;
        self.control().update(Collection::Folders, &key_of(&directory), |it: &mut FolderRecord| {
            it.seen_by.retain(|node| !unmounted.contains(node));
            it.must_forget_mount.extend(unmounted.iter().cloned());
            match nodes.iter().find(|node| node.state.is_alive() && it.seen_by.contains(&node.name)) {
                Some(user) if unmounted.is_empty() => {
                    return Err(HubError::from(Rejection::Conflict(format!(
                        "node {} works in {}, so it is not forgotten; share that folder with the \
                         other nodes, tie {name} to one with `node`, or stop that node first",
                        user.name,
                        directory.display()
                    ))));
                }
                Some(_) => {}
                None => {
                    it.token = None;
                    it.seen_by.clear();
                }
            }
            Ok(())
        })?;
        self.follow_folders(cluster)?;
        let mount = faults.iter().find_map(|(_, fault)| fault.missing_mount.as_ref());
        Ok(Some(mount.map_or(directory, PathBuf::from)))
    }

    /// Does on this node what [`Hub::forget_shared_mount`] has asked for on any.
    pub(crate) fn follow_folders(&self, cluster: &dyn Cluster) -> Result<(), HubError> {
        let (control, node) = (self.control(), cluster.node());
        for (key, bytes) in control.store().list(Collection::Folders)? {
            let record: FolderRecord = decode(Collection::Folders, &bytes)?;
            if !record.must_forget_mount.contains(node) {
                continue;
            }
            // This comes first, so that nothing is written to the bare mount point unchecked.
            self.health().folders.retain(|_, folder| {
                !matches!(folder.sharing, Sharing::Confirmed(_)) || key_of(&folder.directory) != key
            });
            control.remove(Collection::Mounts, &key)?;
            control.update(Collection::Folders, &key, |record: &mut FolderRecord| {
                record.must_forget_mount.remove(node);
                Ok::<_, HubError>(())
            })?;
        }
        Ok(())
    }
}
