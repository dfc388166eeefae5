//! One attempt at a delivery, as its connector sees it.

use std::rc::Rc;
use std::sync::Arc;

use async_channel::Receiver;
use consign_config::Config;
use consign_core::{Lease, Preparation};
use consign_hub::{HubError, StorageError};
use consign_model::{Content, Delivery, Facts, Request, Resume, SmolStr};

use crate::attempt_error::AttemptError;
use crate::shard::Shard;

pub struct Attempt {
    pub shard: Rc<Shard>,
    pub config: Arc<Config>,
    /// Its number tells the attempts of one delivery apart.
    pub lease: Lease,
    /// As it was claimed, with what earlier attempts have stored.
    pub delivery: Delivery,
    pub facts: Box<Facts>,
    pub group: SmolStr,
    /// For the `profile` of a request that is packed now.
    pub profile: u64,
    /// The `type` of the target.
    pub(crate) kind: &'static str,
    /// Nothing is ever sent on it. It closes to cancel the attempt.
    pub(crate) cancellation: Receiver<()>,
}

impl Attempt {
    /// What an earlier attempt by this kind of target last gave to [`Attempt::save_resume_state`].
    pub fn resume_state(&self) -> Option<&[u8]> {
        let resume = self.delivery.resume().filter(|resume| resume.kind == self.kind)?;
        Some(&resume.bytes)
    }

    /// Durably stores what the next attempt must know to make no second copy, or with `None` removes
    /// it. Do what it describes only after this has succeeded. `what` is for the history.
    ///
    /// Every later record of the message repeats the bytes, so keep them few. Later releases must be
    /// able to read them.
    pub async fn save_resume_state(
        &self,
        bytes: Option<Vec<u8>>,
        what: &str,
    ) -> Result<(), AttemptError> {
        let state = bytes.map(|bytes| Resume { kind: SmolStr::new_static(self.kind), bytes });
        self.prepare(Preparation::Resume { state, what: what.into() }).await
    }

    /// Durably stores a request that a receipt will answer. Send it only after this has succeeded.
    pub async fn save_request(&self, request: Request) -> Result<(), AttemptError> {
        self.prepare(Preparation::Request(Box::new(request))).await
    }

    async fn prepare(&self, preparation: Preparation) -> Result<(), AttemptError> {
        Ok(self.shard.storage.prepare(self.lease, preparation).await?)
    }

    /// Completes when the hub stops and has waited long enough for this attempt. Return the error
    /// then, at any point from which the next attempt can resume.
    pub async fn cancelled(&self) -> AttemptError {
        let _ = self.cancellation.recv().await;
        HubError::Stopping.into()
    }

    /// For content that is known to be small.
    pub async fn read_whole(&self, contents: Vec<Content>) -> Result<Vec<u8>, StorageError> {
        self.shard.read(contents).read_to_end().await
    }
}
