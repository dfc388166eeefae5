//! What connectors count of their connections and files, by source or target.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use consign_model::SmolStr;

use super::{Counters, Name, add};
use crate::state::ServiceRole;

type Label = (&'static str, Name);

pub(super) struct Transfers {
    bytes: Counters<3>,
    connections: Counters<3>,
    logins: Counters<3>,
    sessions: Family<[Label; 2], Gauge>,
}

impl Transfers {
    pub fn new(registry: &mut Registry) -> Transfers {
        Transfers {
            bytes: add(
                registry,
                "transfer_bytes",
                "Bytes of files that a source or target has received or sent",
                Family::default(),
            ),
            connections: add(
                registry,
                "transfer_connections",
                "Connections of a source or target, by outcome",
                Family::default(),
            ),
            logins: add(
                registry,
                "transfer_logins",
                "Logins by or to a source or target, by outcome",
                Family::default(),
            ),
            sessions: add(
                registry,
                "transfer_sessions",
                "Open sessions of a source or target",
                Family::default(),
            ),
        }
    }

    pub fn of(&self, role: ServiceRole, name: &SmolStr) -> TransferMetrics {
        let service = [label("role", role.name()), ("name", Name(name.clone()))];
        let bytes = |direction| {
            self.bytes.get_or_create_owned(&with(&service, label("direction", direction)))
        };
        TransferMetrics {
            received: bytes("in"),
            sent: bytes("out"),
            connections: self.connections.clone(),
            logins: self.logins.clone(),
            sessions: self.sessions.clone(),
            service,
        }
    }
}

fn label(name: &'static str, value: &'static str) -> Label {
    (name, Name(SmolStr::new_static(value)))
}

fn with([role, name]: &[Label; 2], last: Label) -> [Label; 3] {
    [role.clone(), name.clone(), last]
}

/// Those of one source or target. It is cheap to clone, and any thread may count. What is counted
/// in the default one shows nowhere, which suits a connection test.
#[derive(Clone)]
pub struct TransferMetrics {
    service: [Label; 2],
    received: Counter,
    sent: Counter,
    connections: Counters<3>,
    logins: Counters<3>,
    sessions: Family<[Label; 2], Gauge>,
}

impl Default for TransferMetrics {
    fn default() -> Self {
        Transfers::new(&mut Registry::default()).of(ServiceRole::Target, &SmolStr::default())
    }
}

impl TransferMetrics {
    pub fn count_received(&self, bytes: u64) {
        self.received.inc_by(bytes);
    }

    pub fn count_sent(&self, bytes: u64) {
        self.sent.inc_by(bytes);
    }

    /// The outcome is `opened`, or a word for why not, such as `failed`.
    pub fn count_connection(&self, outcome: &'static str) {
        self.connections.get_or_create(&with(&self.service, label("outcome", outcome))).inc();
    }

    /// The outcome is `accepted`, or a word for why not, such as `refused`.
    pub fn count_login(&self, outcome: &'static str) {
        self.logins.get_or_create(&with(&self.service, label("outcome", outcome))).inc();
    }

    pub fn open_session(&self) -> OpenSession {
        let sessions = self.sessions.get_or_create_owned(&self.service);
        sessions.inc();
        OpenSession(sessions)
    }
}

/// Counts as an open session until it is dropped.
#[must_use = "dropping it ends the session's count"]
pub struct OpenSession(Gauge);

impl Drop for OpenSession {
    fn drop(&mut self) {
        self.0.dec();
    }
}
