//! Adds changes and reads to the audit list. A read is stored before its first byte is sent.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use consign_answers::Principal;
use consign_control::{AuditKind, AuditRecord, Control};
use consign_hub::Hub;
use consign_model::Message;

use crate::Operations;
use crate::error::Error;

/// The user of what is done on the hub's own machine, past the API.
const COMMAND_LINE: &str = "command line";
const FILTER_CHARS_MAX: usize = 200;

/// The audit list, for the entries of one client.
pub(crate) struct Audit {
    hub: Hub,
    address: Option<IpAddr>,
}

impl Audit {
    pub fn new(hub: Hub) -> Audit {
        Audit { hub, address: None }
    }

    pub fn for_client(&self, address: IpAddr) -> Audit {
        Audit { hub: self.hub.clone(), address: Some(address) }
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.address
    }

    pub fn entry(
        &self,
        kind: AuditKind,
        user: &str,
        action: &str,
        subject: &str,
        details: Vec<String>,
    ) -> AuditRecord {
        AuditRecord {
            address: self.address,
            details,
            ..AuditRecord::new(kind, user, action, subject)
        }
    }

    /// For a change that has been made. It blocks.
    pub fn record(&self, user: &str, action: &str, subject: &str, details: Vec<String>) {
        self.hub.audit().add(self.entry(AuditKind::Change, user, action, subject, details));
    }

    /// For a login that has succeeded, or a logout. It blocks.
    pub fn record_login(&self, user: &str, action: &str, subject: &str, details: Vec<String>) {
        self.hub.audit().add(self.entry(AuditKind::Login, user, action, subject, details));
    }

    /// The entry is stored whether or not the result is awaited.
    pub fn add(
        &self,
        entry: Option<AuditRecord>,
    ) -> impl Future<Output = Result<(), Error>> + use<> {
        let storing = entry.map(|entry| {
            let hub = self.hub.clone();
            tokio::task::spawn_blocking(move || hub.audit().add(entry))
        });
        async move {
            match storing {
                Some(storing) => Ok(storing.await?),
                None => Ok(()),
            }
        }
    }
}

/// For a change that a command has made in a hub's files or database. It blocks.
pub fn record_without_hub(control: &Control, action: &str, subject: &str, details: Vec<String>) {
    let change = AuditRecord::new(AuditKind::Change, COMMAND_LINE, action, subject);
    consign_hub::Audit::new(control.clone()).add(AuditRecord { details, ..change });
}

/// It names the parties too, since the entry may outlast the message.
pub(crate) async fn record_message_read(
    ops: &Operations,
    user: &Principal,
    action: &str,
    message: &Message,
    details: Vec<String>,
) -> Result<(), Error> {
    let parties = [("from", &message.facts.from), ("to", &message.facts.to)];
    let details = parties.iter().map(|(side, name)| format!("{side}: {name}")).chain(details);
    let id = message.id.to_string();
    let entry = ops.audit.entry(AuditKind::Read, &user.name, action, &id, details.collect());
    ops.audit.add(Some(entry)).await
}

/// For a document that its reader has claimed. The message's history has that claim, so an entry for
/// each would only halve a mailbox's speed.
pub(crate) async fn record_mailbox_read(
    ops: &Operations,
    user: &Principal,
    mailbox: &str,
) -> Result<(), Error> {
    let entry = ops.audit.entry(AuditKind::Read, &user.name, "mailbox_read", mailbox, Vec::new());
    ops.audit.add(ops.hub.audit().unless_repeated(entry)).await
}

/// `filter` is what the request has selected by.
pub async fn record_export(
    ops: &Arc<Operations>,
    user: &Principal,
    file_name: &str,
    filter: BTreeMap<String, String>,
) -> Result<(), Error> {
    let details = filter.iter().map(|(name, value)| format!("{name}: {value:.FILTER_CHARS_MAX$}"));
    let entry =
        ops.audit.entry(AuditKind::Read, &user.name, "exported", file_name, details.collect());
    ops.audit.add(Some(entry)).await
}
