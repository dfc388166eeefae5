//! Puts in force on a node what the cluster has changed. All of this blocks.

use consign_control::{Collection, ONLY};

use crate::error::HubError;
use crate::hub::Hub;
use crate::state::{Holds, Switches};

impl Hub {
    /// For the engine, whenever any node has changed records of this collection. It is cheap if
    /// nothing differs. After an error, call it again.
    pub fn follow_records(&self, collection: Collection) -> Result<(), HubError> {
        let Some(cluster) = self.cluster() else { return Ok(()) };
        match collection {
            Collection::Configuration => self.follow_shared_config(),
            Collection::Switches | Collection::Holds => self.follow_switches_and_holds(),
            Collection::SystemAlerts => self.follow_alerts(),
            Collection::Releases => self.follow_releases(),
            Collection::Folders => self.follow_folders(cluster),
            _ => Ok(()),
        }
    }

    /// For a start, since records may have changed while the node was away or recovered.
    pub(crate) fn follow_all_records(&self) -> Result<(), HubError> {
        use Collection::{Configuration, Folders, Releases, SystemAlerts};
        let all = [Folders, SystemAlerts, Releases, Collection::Switches, Configuration];
        all.into_iter().try_for_each(|collection| self.follow_records(collection))
    }

    /// For the engine, when this node has gained or lost a poller's lease. Returns once the pollers
    /// have started or stopped.
    pub fn follow_leases(&self) -> Result<(), HubError> {
        self.change_active_blocking(|_, _| Ok(()))
    }

    /// A lease can lapse by this node's clock and be renewed, with no change for the engine to tell.
    pub(crate) fn follow_missed_leases(&self) {
        if self.cluster().is_none() {
            return;
        }
        let leased = Some(self.leased_pollers());
        if self.health().followed_leases != leased {
            // A failure is met again in the next round.
            let _ = self.follow_leases();
        }
    }

    fn follow_switches_and_holds(&self) -> Result<(), HubError> {
        let stored = self.stored_switches_and_holds()?;
        let active = self.rules();
        if stored.0 == active.switches && stored.1 == active.holds {
            return Ok(());
        }
        // They are read again under the lock, since this node may have changed them meanwhile.
        self.change_active_blocking(|hub, active| {
            (active.switches, active.holds) = hub.stored_switches_and_holds()?;
            Ok(())
        })
    }

    fn stored_switches_and_holds(&self) -> Result<(Switches, Option<Holds>), HubError> {
        let switches = self.control().get(Collection::Switches, ONLY)?.unwrap_or_default();
        Ok((switches, self.control().get(Collection::Holds, ONLY)?.flatten()))
    }
}
