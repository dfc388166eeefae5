//! Lets one change at a time be under way for a message on this node.
//!
//! A lock is for the hash in an ID. So it also covers the copies that share a repeat key, and a
//! corrected copy with its original, and no batch has two writes that conflict with each other.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use consign_model::MessageId;
use tokio::sync::OwnedMutexGuard;

use crate::node::lock;

#[derive(Default)]
pub(crate) struct MessageLocks(Mutex<HashMap<u64, Arc<tokio::sync::Mutex<()>>>>);

pub(crate) struct MessageLock<'a> {
    locks: &'a MessageLocks,
    hash: u64,
    guard: OwnedMutexGuard<()>,
}

impl MessageLocks {
    /// First come, first served.
    pub async fn take(&self, id: MessageId) -> MessageLock<'_> {
        let own = lock(&self.0).entry(id.hash).or_default().clone();
        MessageLock { locks: self, hash: id.hash, guard: own.lock_owned().await }
    }
}

impl Drop for MessageLock<'_> {
    fn drop(&mut self) {
        let mut locks = lock(&self.locks.0);
        // The map's and this guard's: nobody waits.
        if Arc::strong_count(OwnedMutexGuard::mutex(&self.guard)) == 2 {
            locks.remove(&self.hash);
        }
    }
}
