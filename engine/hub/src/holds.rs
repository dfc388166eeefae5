//! Shows and releases what a restored hub holds back.

use consign_control::{Collection, ONLY};
use consign_core::Rejection;
use consign_model::Time;

use crate::error::HubError;
use crate::hub::Hub;
use crate::state::{ActiveConfig, AlertCause, Hold, Holds, ServiceRole, SystemAlertKind};

const NAMES_IN_ALERT_MAX: usize = 10;

impl ActiveConfig {
    /// Blocks until it is saved.
    fn release(&mut self, hub: &Hub, released: &[Hold]) -> Result<(), HubError> {
        let Some(holds) = &mut self.holds else { return Ok(()) };
        if hub.cluster().is_some() {
            return self.release_in_cluster(hub, released);
        }
        holds.released.extend(released.iter().cloned());
        if self.held().is_empty() {
            self.holds = None;
            return Ok(hub.control().remove(Collection::Holds, ONLY)?);
        }
        Ok(hub.control().put(Collection::Holds, ONLY, &self.holds)?)
    }

    /// Another node may just have released something else. Once nothing is held, the record is null.
    fn release_in_cluster(&mut self, hub: &Hub, released: &[Hold]) -> Result<(), HubError> {
        hub.control().update(Collection::Holds, ONLY, |stored: &mut Option<Holds>| {
            self.holds = stored.take();
            if let Some(holds) = &mut self.holds {
                holds.released.extend(released.iter().cloned());
            }
            if self.held().is_empty() {
                self.holds = None;
            }
            stored.clone_from(&self.holds);
            Ok(())
        })
    }

    /// Starting a service releases it. Of a target and a poller with one name, the target goes
    /// first, since the poller would take files that cannot be given back.
    pub(crate) fn release_service(
        &mut self,
        hub: &Hub,
        name: &str,
        role: Option<ServiceRole>,
    ) -> Result<(), HubError> {
        let is_named = |held: &Hold| match held {
            Hold::Target(it) => it == name && role != Some(ServiceRole::Source),
            Hold::Poller(it) => it == name && role != Some(ServiceRole::Target),
            Hold::Receipts | Hold::Notices => false,
        };
        match self.held().into_iter().find(is_named) {
            Some(held) => self.release(hub, &[held]),
            None => Ok(()),
        }
    }
}

impl Hub {
    /// What is held now: targets, pollers, receipts, notices.
    pub fn held(&self) -> Vec<Hold> {
        self.0.active.load().held()
    }

    pub fn are_notices_held(&self) -> bool {
        self.0.active.load().is_held(|| Hold::Notices)
    }

    /// Releases one thing, or with `None` everything, and returns what that was. A service that is
    /// stopped or disabled stays so. It blocks.
    pub fn release(&self, wanted: Option<&Hold>) -> Result<Vec<Hold>, HubError> {
        let mut released = Vec::new();
        self.change_active_blocking(|hub, active| {
            if let Some(wanted) = wanted
                && !Hold::all(&active.config).any(|held| held == *wanted)
            {
                let text = format!("there is no {wanted}; /api/v1/holds lists what is held");
                return Err(Rejection::NotFound(text).into());
            }
            released = active.held();
            released.retain(|held| wanted.is_none_or(|wanted| wanted == held));
            active.release(hub, &released)
        })?;
        Ok(released)
    }

    /// The last thing held may also leave the configuration, which ends the hold as a release does.
    pub(crate) fn end_empty_hold(&self) {
        let active = self.0.active.load_full();
        if active.holds.is_some() && active.held().is_empty() {
            // A failure is met again in the next round.
            let _ = self.change_active_blocking(|hub, active| active.release(hub, &[]));
        }
    }

    pub(crate) fn restore_held_cause(&self) -> Option<AlertCause> {
        let active = self.0.active.load();
        let taken_at = Time(active.holds.as_ref()?.backup_taken_at);
        let held = Some(active.held()).filter(|held| !held.is_empty())?;
        let mut names: Vec<_> = held.iter().take(NAMES_IN_ALERT_MAX).map(Hold::to_string).collect();
        if held.len() > names.len() {
            names.push(format!("and {} more", held.len() - names.len()));
        }
        Some(AlertCause {
            kind: SystemAlertKind::RestoreHeld,
            subject: "restore".into(),
            entry: None,
            target: None,
            text: format!(
                "the hub was restored from the backup of {taken_at}, and holds {}; once the old \
                 hub no longer runs, release them with `consign holds release` or under Services",
                names.join(", ")
            ),
        })
    }
}
