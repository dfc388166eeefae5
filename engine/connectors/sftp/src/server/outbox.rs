//! One session's `/out`. It keeps its latest listing, so a name means the file that the client saw.

use std::sync::Arc;

use super::download::Download;
use super::listing::{ListedFile, Listing};
use super::login::Login;
use super::pickup::{Mailbox, Progress};
use super::refusal::Refusal;
use super::state::ServerState;

pub(super) struct Outbox {
    server: Arc<ServerState>,
    login: Login,
    listing: Listing,
}

impl Outbox {
    pub fn new(server: Arc<ServerState>, login: Login) -> Outbox {
        Outbox { server, login, listing: Listing::default() }
    }

    fn mailbox(&self) -> Option<Mailbox> {
        let hub = self.server.hub.clone();
        let target = self.server.settings().mailbox.clone()?;
        let stage = hub.config().targets.get(&target)?.settings.stage().into();
        Some(Mailbox { hub, target, stage, login: self.login.clone() })
    }

    pub async fn list(&mut self) -> Result<&Listing, Refusal> {
        self.listing = match self.mailbox() {
            Some(mailbox) => Listing::of(&mailbox).await?,
            None => Listing::default(),
        };
        Ok(&self.listing)
    }

    pub async fn open(&mut self, name: &str) -> Result<Download, Refusal> {
        let mailbox = self.mailbox().ok_or_else(Refusal::no_such_file)?;
        for is_fresh in [false, true] {
            if is_fresh {
                self.list().await?;
            }
            if let Some(file) = self.listing.find(name)
                && let Some(contents) = mailbox.contents(file.id).await?
            {
                return Ok(Download::new(self.server.clone(), mailbox, file.clone(), contents));
            }
        }
        Err(Refusal::no_such_file())
    }

    /// If the file that the client saw has gone, the next of that name is not deleted in its place.
    pub async fn remove(&mut self, name: &str) -> Result<(), Refusal> {
        let mailbox = self.mailbox().ok_or_else(Refusal::no_such_file)?;
        if self.listing.find(name).is_none() {
            self.list().await?;
        }
        let file: ListedFile = self.listing.find(name).ok_or_else(Refusal::no_such_file)?.clone();
        mailbox.advance(file.id, name, Progress::Deleted).await?;
        self.listing.remove(&file);
        Ok(())
    }
}
