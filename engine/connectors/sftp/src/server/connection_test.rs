//! The server's connection test: where it listens in this process, and the keys that it shows there.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Mutex;

use consign_config::{ConnectionReport, ConnectionTest};
use consign_connector_remote::lock;

/// By `listen`, which is all that the settings tell. A node may listen on an address of its own.
static REPORTS: Mutex<BTreeMap<SocketAddr, ConnectionReport>> = Mutex::new(BTreeMap::new());

/// The test passes until this is dropped.
pub(super) struct Listening(SocketAddr);

impl Listening {
    pub fn new(listen: SocketAddr, address: SocketAddr, fingerprints: &[String]) -> Listening {
        let mut report = ConnectionReport::default();
        report.pass("connection", format!("it listens on {address}"));
        for fingerprint in fingerprints {
            report.pass("host_key", format!("partners may be shown {fingerprint}"));
        }
        lock(&REPORTS).insert(listen, report);
        Listening(listen)
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        lock(&REPORTS).remove(&self.0);
    }
}

pub(super) fn test_connection(listen: SocketAddr) -> ConnectionTest {
    Box::pin(async move {
        lock(&REPORTS).get(&listen).cloned().unwrap_or_else(|| {
            let mut report = ConnectionReport::default();
            let text =
                format!("it does not listen on {listen} here; save the source, and start it");
            report.fail("connection", text);
            report
        })
    })
}
