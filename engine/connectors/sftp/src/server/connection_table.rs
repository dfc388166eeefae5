//! Counts a server's connections against its limits.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use consign_hub::OpenSession;
use consign_model::SmolStr;
use tokio::sync::oneshot;

use super::state::ServerState;

/// Connections that have not logged in yet.
const ANONYMOUS_MAX: usize = 256;

#[derive(Default)]
pub(super) struct ConnectionTable {
    next_number: u64,
    /// Oldest first. Dropping an entry ends its connection.
    anonymous: BTreeMap<u64, (IpAddr, oneshot::Sender<()>)>,
    by_partner: HashMap<SmolStr, usize>,
}

impl ConnectionTable {
    /// Ends the oldest of the address that has the most, so one stranger cannot keep partners out.
    fn evict_one(&mut self) {
        let mut counts = HashMap::<IpAddr, usize>::new();
        for (from, _) in self.anonymous.values() {
            *counts.entry(*from).or_default() += 1;
        }
        let victim = self.anonymous.iter().rev().max_by_key(|(_, (from, _))| counts[from]);
        if let Some(number) = victim.map(|(number, _)| *number) {
            self.anonymous.remove(&number);
        }
    }
}

/// A connection's entry in the table, until it is dropped.
pub(super) struct Entry {
    server: Arc<ServerState>,
    number: u64,
    partner: Option<(SmolStr, OpenSession)>,
}

impl Entry {
    /// The receiver gets a value at the login, or an error if a newer connection takes this one's place.
    pub fn new(server: Arc<ServerState>, from: IpAddr) -> (Entry, oneshot::Receiver<()>) {
        let (sender, logged_in) = oneshot::channel();
        let mut table = server.connections();
        if table.anonymous.len() >= ANONYMOUS_MAX.min(server.descriptor_share) {
            table.evict_one();
        }
        table.next_number += 1;
        let number = table.next_number;
        table.anonymous.insert(number, (from, sender));
        drop(table);
        (Entry { server, number, partner: None }, logged_in)
    }

    /// The error is for the client.
    pub fn log_in(&mut self, partner: &SmolStr) -> Result<(), String> {
        let settings = self.server.settings();
        let most = self.server.descriptor_share.min(settings.max_connections as usize);
        let mut table = self.server.connections();
        let own = table.by_partner.get(partner).copied().unwrap_or_default();
        if own >= settings.max_partner_connections as usize {
            return Err(format!("you have {own} connections, which is the limit; close one"));
        } else if table.by_partner.values().sum::<usize>() >= most {
            return Err(format!(
                "the server is at its limit of {most} connections; try again later"
            ));
        }
        if let Some((_, logged_in)) = table.anonymous.remove(&self.number) {
            let _ = logged_in.send(());
        }
        table.by_partner.insert(partner.clone(), own + 1);
        self.partner = Some((partner.clone(), self.server.metrics.open_session()));
        Ok(())
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut table = self.server.connections();
        table.anonymous.remove(&self.number);
        if let Some((partner, _)) = &self.partner {
            table.by_partner.entry(partner.clone()).and_modify(|count| *count -= 1);
        }
    }
}
