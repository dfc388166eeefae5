//! Claims a file by giving it a name that no other file will ever have.

use consign_hub::HeldFileReason;
use consign_model::SmolStr;

use super::Poller;
use super::claim_name::{ClaimName, new_claim_name, original_name};
use super::folder::{RemoteFile, RemoteFolder};
use super::take::Declined;

/// A file that the poller is taking.
pub(super) struct Taking {
    /// As it is on the server now.
    pub file: RemoteFile,
    /// It was claimed in this look, so the hub cannot have it from an earlier one.
    pub is_new_claim: bool,
    pub released_by: Option<SmolStr>,
}

impl Taking {
    pub fn is_in_place(&self) -> bool {
        ClaimName::parse(&self.file.name).is_none()
    }

    pub fn original_name(&self) -> &str {
        original_name(&self.file.name)
    }
}

impl<F: RemoteFolder> Poller<F> {
    pub(super) async fn claim(&self, listed: &RemoteFile) -> Result<Taking, Declined> {
        let released_by = self.holds.released_by(listed);
        let mut taking = Taking { file: listed.clone(), is_new_claim: false, released_by };
        // A new token makes a further message of a claim that has changed since it was taken.
        let needs_claim =
            taking.is_in_place() || self.holds.reason(listed) == Some(HeldFileReason::Changed);
        if F::CAN_RENAME
            && needs_claim
            && let Some(name) = new_claim_name(&self.name, taking.original_name())
            && self.server.rename(&listed.name, &name).await?
        {
            // Some servers give a renamed file a new time.
            taking.file = self.server.stat(&name).await?.ok_or(Declined::Changed)?;
            taking.file.name = name;
            taking.is_new_claim = true;
            if taking.file.size != listed.size {
                self.put_back(&mut taking).await;
                return Err(Declined::Changed);
            }
        }
        Ok(taking)
    }

    /// Gives a file that the hub does not have its name again, so that its producer can finish or
    /// replace it. If that fails it stays claimed, which loses nothing.
    pub(super) async fn put_back(&self, taking: &mut Taking) {
        // The lease's new holder may have submitted it under this claim's key.
        if !taking.is_new_claim || self.must_stop() {
            return;
        }
        let original = taking.original_name().to_owned();
        if let Ok(true) = self.server.rename(&taking.file.name, &original).await {
            match self.server.stat(&original).await {
                Ok(Some(found)) if found.size == taking.file.size => taking.file = found,
                _ => taking.file.name = original,
            }
        }
    }

    pub(super) fn repeat_key(&self, file: &RemoteFile) -> String {
        if let Some(claim) = ClaimName::parse(&file.name) {
            return format!("remote claim\n{}", claim.token);
        }
        let RemoteFile { name, size, modified, tag } = file;
        let (folder, tag) = (&self.server.identity, tag.as_deref().unwrap_or_default());
        let hash = blake3::hash(format!("{folder}\0{name}\0{size}\0{modified}\0{tag}").as_bytes());
        format!("remote file\n{}", &hash.to_hex()[..32])
    }
}
