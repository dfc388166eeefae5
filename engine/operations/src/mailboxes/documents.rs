//! The small documents that claims have brought along, until they are downloaded.
//!
//! A claim reads many of them at once. Each download would else ask a shard for three reads.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use consign_hub::LeasedDelivery;
use consign_model::{Content, LeaseId, MessageId, SmolStr, Time};

const BYTES_MAX: usize = 32 << 20;
/// What a document counts for besides its bytes and its name.
const ENTRY_BYTES: usize = 256;

pub(crate) struct Document {
    /// As the sender gave it.
    pub file_name: Option<String>,
    pub bytes: Vec<u8>,
    pub mailbox: SmolStr,
    /// Nobody else gets it from here, since only this one's scope has been checked.
    holder: SmolStr,
    /// After the lease, the message may be finished and removed.
    until: Time,
}

impl Document {
    fn size(&self) -> usize {
        ENTRY_BYTES + self.bytes.len() + self.file_name.as_ref().map_or(0, String::len)
    }
}

#[derive(Default)]
pub(crate) struct ClaimedDocuments(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    /// By message and part.
    documents: BTreeMap<(MessageId, usize), Document>,
    bytes: usize,
}

impl Kept {
    fn remove(&mut self, key: (MessageId, usize)) -> Option<Document> {
        self.documents.remove(&key).inspect(|document| self.bytes -= document.size())
    }

    /// The oldest messages give way.
    fn add(&mut self, key: (MessageId, usize), document: Document) {
        self.remove(key);
        self.bytes += document.size();
        self.documents.insert(key, document);
        while self.bytes > BYTES_MAX
            && let Some((_, oldest)) = self.documents.pop_first()
        {
            self.bytes -= oldest.size();
        }
    }
}

impl ClaimedDocuments {
    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn keep(&self, mailbox: &SmolStr, holder: &SmolStr, deliveries: Vec<LeasedDelivery>) {
        let mut kept = self.kept();
        for leased in deliveries {
            let until = leased.delivery().lease_expires_at().unwrap_or_default();
            for (number, part) in leased.facts.parts.into_iter().enumerate() {
                if let Content::InMemory(bytes) = part.content {
                    let (mailbox, holder) = (mailbox.clone(), holder.clone());
                    let document =
                        Document { file_name: part.file_name, bytes, mailbox, holder, until };
                    kept.add((leased.lease.delivery.message, number), document);
                }
            }
        }
    }

    pub fn take(&self, message: MessageId, part: usize, user: &str) -> Option<Document> {
        let document = self.kept().remove((message, part))?;
        (document.holder == user && Time::now() < document.until).then_some(document)
    }

    /// For leases that have ended, whose documents nobody will ask for.
    pub fn forget(&self, leases: &[LeaseId]) {
        let mut kept = self.kept();
        for message in leases.iter().map(|lease| lease.delivery.message) {
            let parts = (message, 0)..=(message, usize::MAX);
            while let Some((&key, _)) = kept.documents.range(parts.clone()).next() {
                kept.remove(key);
            }
        }
    }
}
