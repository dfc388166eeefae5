//! Decides when a folder's source or target counts as failed, which raises its alert.

use std::time::{Duration, Instant};

use consign_hub::{Hub, ServiceFault, ServiceRole};

use super::{FileError, Folder, HUNG_AFTER, lock, readable};

/// One failed write may be a hiccup. Two so far apart, with no success between them, are not.
const FAILING_TIME_MIN: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Health {
    hung_calls: usize,
    /// What the latest look at the directory ran into.
    look_fault: Option<ServiceFault>,
    writes_fail_since: Option<Instant>,
    write_fault: Option<ServiceFault>,
}

impl Health {
    /// A target's alert from before a restart stands until a write shows that it is mended.
    pub fn new(hub: &Hub, role: ServiceRole, service: &str) -> Self {
        let write_fault =
            (role == ServiceRole::Target).then(|| hub.fault_behind_alert(service)).flatten();
        Self { write_fault, ..Self::default() }
    }
}

impl Folder {
    pub fn is_hung(&self) -> bool {
        lock(&self.health).hung_calls > 0
    }

    pub fn has_write_fault(&self) -> bool {
        lock(&self.health).write_fault.is_some()
    }

    pub fn note_look(&self, result: Result<(), FileError>) {
        self.update(|health| health.look_fault = result.err().map(ServiceFault::from));
    }

    pub fn note_failed_write(&self, error: &FileError) {
        self.update(|health| {
            let since = health.writes_fail_since.get_or_insert_with(Instant::now);
            if since.elapsed() >= FAILING_TIME_MIN {
                health.write_fault = Some(error.clone().into());
            }
        });
    }

    /// After a write that succeeded, or once nothing is left to write.
    pub fn clear_failed_writes(&self) {
        let mut health = lock(&self.health);
        health.writes_fail_since = None;
        if health.write_fault.take().is_some() {
            self.report(&health);
        }
    }

    pub(super) fn note_hung_call(&self) {
        self.update(|health| health.hung_calls += 1);
    }

    pub(super) fn note_hung_call_ended(&self) {
        self.update(|health| health.hung_calls -= 1);
    }

    fn update(&self, change: impl FnOnce(&mut Health)) {
        let mut health = lock(&self.health);
        change(&mut health);
        self.report(&health);
    }

    fn report(&self, health: &Health) {
        // A call to the directory that the service had before a reload says nothing about it now.
        if self.hub.directory_of(self.role, &self.service).as_ref() != Some(&self.path)
            || self.hub.is_tied_elsewhere(self.role, &self.service)
        {
            return;
        }
        let hung = (health.hung_calls > 0).then(|| {
            ServiceFault::from(FileError::new("share_not_answering", format!(
                "{} has not answered for over {} s; check its file server. The work goes on when \
                 it answers",
                readable(&self.path),
                HUNG_AFTER.as_secs()
            )))
        });
        let fault = hung.or_else(|| health.look_fault.clone().or(health.write_fault.clone()));
        self.hub.report_service_fault(self.role, &self.service, fault);
    }
}
