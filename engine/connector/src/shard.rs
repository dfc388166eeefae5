//! What a connector has on its shard's thread: the hub and content streams.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use async_trait::async_trait;
use bytes::Bytes;
use consign_core::{Lease, Preparation};
use consign_hub::{Hub, HubError, SpoolError, StorageError};
use consign_model::{Content, MessageId};

/// Collects content of any size in bounded memory. Dropping it unfinished removes what it wrote.
#[async_trait(?Send)]
pub trait Spool {
    /// In bytes, so far.
    fn size(&self) -> u64;

    async fn write(&mut self, bytes: &[u8]) -> Result<(), SpoolError>;

    /// Held in memory if it is small, else a durable blob.
    async fn finish(self: Box<Self>) -> Result<Content, SpoolError>;

    /// A durable blob, however small it is.
    async fn finish_as_blob(self: Box<Self>) -> Result<Content, SpoolError>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SpoolPurpose {
    /// A new message, which is refused when the disk is short of space.
    Intake,
    /// What an attempt stores. It may use part of the space that intake leaves free.
    Delivery,
}

/// Reads several contents as one. Damaged content ends in an error, never in its last bytes.
#[async_trait(?Send)]
pub trait ContentReader {
    async fn next(&mut self) -> Result<Option<Bytes>, StorageError>;

    /// For content that is known to be small.
    async fn read_to_end(&mut self) -> Result<Vec<u8>, StorageError> {
        let mut whole = Vec::new();
        while let Some(chunk) = self.next().await? {
            whole.extend_from_slice(&chunk);
        }
        Ok(whole)
    }
}

/// An engine's storage, as one shard's thread reaches it. [`Shard`] says what each method does.
#[async_trait(?Send)]
pub trait ShardStorage {
    fn spool(&self, message: MessageId, purpose: SpoolPurpose) -> Box<dyn Spool>;
    fn read(&self, contents: Vec<Content>) -> Box<dyn ContentReader>;
    fn discard(&self, content: &Content);
    async fn prepare(&self, lease: Lease, preparation: Preparation) -> Result<(), HubError>;
}

pub struct Shard {
    hub: Hub,
    number: usize,
    pub(crate) storage: Box<dyn ShardStorage>,

    shared: RefCell<HashMap<TypeId, Rc<dyn Any>>>,
}

impl Shard {
    /// For an engine, on the shard's thread.
    pub fn new(hub: Hub, number: usize, storage: Box<dyn ShardStorage>) -> Rc<Shard> {
        Rc::new(Shard { hub, number, storage, shared: RefCell::default() })
    }

    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    /// Counts from 0.
    pub fn number(&self) -> usize {
        self.number
    }

    /// The one value of this type that all connectors on the shard share, such as an HTTP client.
    pub fn shared<T: 'static>(&self, make: impl FnOnce() -> T) -> Rc<T> {
        let known = self.shared.borrow().get(&TypeId::of::<T>()).cloned();
        known.and_then(|value| value.downcast().ok()).unwrap_or_else(|| {
            let value = Rc::new(make());
            self.shared.borrow_mut().insert(TypeId::of::<T>(), value.clone());
            value
        })
    }

    pub fn spool(&self, message: MessageId, purpose: SpoolPurpose) -> Box<dyn Spool> {
        self.storage.spool(message, purpose)
    }

    /// For what this shard has spooled, and for the message of an attempt that it runs.
    pub fn read(&self, contents: Vec<Content>) -> Box<dyn ContentReader> {
        self.storage.read(contents)
    }

    /// Removes a blob that no record will name after all.
    pub fn discard(&self, content: &Content) {
        self.storage.discard(content);
    }
}
