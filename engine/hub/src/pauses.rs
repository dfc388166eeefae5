//! Pauses and resumes partners. All of this blocks.

use consign_control::{AuditKind, AuditRecord, Collection, ONLY};
use consign_model::Time;

use crate::error::HubError;
use crate::hub::Hub;
use crate::state::{ActiveConfig, Pause, Pauses, Switches};

impl ActiveConfig {
    /// The stored ones are changed, since another node may just have paused a partner too.
    fn change_pauses<T>(
        &mut self,
        hub: &Hub,
        change: impl FnOnce(&mut Pauses) -> T,
    ) -> Result<T, HubError> {
        let update = |switches: &mut Switches| {
            let result = change(&mut switches.pauses);
            switches.pauses.forget_ended(|partner| !self.config.partners.contains_key(partner));
            Ok::<_, HubError>((result, switches.clone()))
        };
        let (result, switches) = hub.control().update(Collection::Switches, ONLY, update)?;
        self.switches = switches;
        Ok(result)
    }
}

impl Hub {
    /// Holds a partner's deliveries, also across restarts. No attempt starts here once it returns.
    pub fn pause_partner(
        &self,
        partner: &str,
        until: Option<Time>,
        user: &str,
    ) -> Result<Pause, HubError> {
        self.change_active_blocking(|hub, active| {
            active.change_pauses(hub, |pauses| pauses.pause(partner, until, user, Time::now()))
        })
    }

    /// Says whether the partner was paused.
    pub fn resume_partner(&self, partner: &str) -> Result<bool, HubError> {
        self.change_active_blocking(|hub, active| {
            active.change_pauses(hub, |pauses| pauses.resume(partner, Time::now()))
        })
    }

    /// Every node of a cluster does this. The one that stores the end adds it to the audit list.
    pub(crate) fn end_due_pauses(&self) {
        let now = Time::now();
        let is_cut_off = || self.cluster().is_some_and(|it| it.database_trouble().is_some());
        if self.0.active.load().switches.pauses.due(now).is_empty() || is_cut_off() {
            return;
        }
        let ended = self.change_active_blocking(|hub, active| {
            match active.change_pauses(hub, |pauses| pauses.resume_due(now)) {
                // A full disk must not prolong a pause. A node tries again instead, since another
                // may have moved the end.
                Err(_) if hub.cluster().is_none() => Ok(active.switches.pauses.resume_due(now)),
                stored => stored,
            }
        });
        for partner in ended.unwrap_or_default() {
            self.audit().add(AuditRecord {
                details: vec!["the pause has reached its end".into()],
                ..AuditRecord::new(AuditKind::Change, "system", "partner_resumed", &partner)
            });
        }
    }
}
