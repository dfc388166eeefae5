//! What a hub asks of the engine that stores its messages.

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_channel::Receiver;
use async_trait::async_trait;
use bytes::Bytes;
use consign_cms::Certificate;
use consign_config::Config;
use consign_core::{
    ActionRequest, Admission, ClaimRequest, LeasedDelivery, QueueCount, QueuePosition, QueueReport,
    ReceiptReport, Rejection, Settlement, SnapshotRow, Submission, UnfinishedMessage, WaitReason,
};
use consign_model::{
    Change, Content, Delivery, DeliveryId, Facts, LeaseId, Message, MessageId, QueueKey, SmolStr,
    State, Time,
};
use consign_search::{Search, SearchError};

use crate::cluster::Cluster;
use crate::disk_space::DiskSpace;
use crate::error::{HubError, SpoolError, StorageError};

/// Any thread may call it. A call that changes a message runs to its end even if the caller stops
/// waiting, and its change is durable when it returns. An answer shows only what is durable.
#[async_trait]
pub trait Engine: Send + Sync {
    // Admit.

    /// Messages with one repeat key get IDs by which the engine can tell that they are repeats.
    fn new_id(&self, repeat_key: Option<&str>) -> MessageId;

    /// The ID for a corrected copy, which must change in one step with its original.
    fn new_id_beside(&self, original: MessageId) -> MessageId;

    /// Collects a new message's content. Connectors have a quicker way, on their own shard.
    fn upload(&self, message: MessageId) -> Box<dyn Upload>;

    /// Stores a message as Received, with no verdict; `intake` is ignored. Optional, and for a
    /// message that takes long to arrive. It must be followed by `admit` under the same ID.
    async fn begin(&self, submission: Submission) -> Result<(), HubError>;

    /// When this returns `Stored`, the message and its deliveries are durable.
    async fn admit(&self, submission: Submission) -> Result<Admission, HubError>;

    /// Removes the blobs of a submission that came back and will not be submitted again.
    async fn abandon(&self, submission: Submission);

    /// Stores a corrected copy, whose ID is from [`Engine::new_id_beside`], in the original's place.
    async fn replace(
        &self,
        original: MessageId,
        copy: Submission,
        confirm: bool,
    ) -> Result<(), HubError>;

    // Read.

    /// Also finds an unmatched receipt; such a record has no status.
    async fn message(&self, id: MessageId) -> Result<Option<Message>, HubError>;

    /// As [`Engine::message`], without the history.
    async fn state_and_facts(&self, id: MessageId) -> Result<Option<(State, Facts)>, HubError>;

    /// Streams a message's contents as one. The channel closes after the last chunk or an error.
    async fn read(
        &self,
        message: MessageId,
        contents: Vec<Content>,
    ) -> Result<Receiver<Result<Bytes, StorageError>>, HubError>;

    /// For content that is known to be small, such as headers or a receipt.
    async fn read_whole(&self, message: MessageId, content: Content) -> Result<Vec<u8>, HubError>;

    /// Evidence names certificates by fingerprint, and must outlive their place in the
    /// configuration. It blocks.
    fn keep_certificate(&self, certificate: &Certificate) -> Result<(), StorageError>;

    /// The DER of a certificate that has been kept. It blocks.
    fn certificate(&self, fingerprint_hex: &str) -> Option<Vec<u8>>;

    // Act.

    /// Says whether the action changed anything, or in a dry run would.
    async fn act(&self, id: MessageId, request: ActionRequest) -> Result<bool, HubError>;

    /// Applies an asynchronous receipt.
    async fn receipt(
        &self,
        delivery: DeliveryId,
        report: ReceiptReport,
        user: Option<SmolStr>,
    ) -> Result<(), HubError>;

    /// Claims what one queue of a mailbox has now, in its order. Callers want
    /// [`Hub::claim_from_mailbox`](crate::Hub::claim_from_mailbox).
    async fn claim(
        &self,
        queue: QueueKey,
        request: ClaimRequest,
    ) -> Result<Vec<LeasedDelivery>, HubError>;

    /// Ends each of the leases that is still good, and says in any order what became of each. After
    /// an error some may have been ended, and the call can be repeated.
    async fn settle(
        &self,
        leases: Vec<LeaseId>,
        settlement: Settlement,
    ) -> Result<Vec<(LeaseId, Result<(), Rejection>)>, HubError>;

    // List.

    /// Calls `ask` once the index shows every change that was answered before this call, and again
    /// if the index had to be rebuilt. It blocks, for `timeout` at most plus the time of `ask`. With no
    /// `timeout` it asks the index as that is, however far behind.
    fn with_search(
        &self,
        timeout: Option<Duration>,
        ask: &mut dyn FnMut(&dyn Search) -> Result<(), SearchError>,
    ) -> Result<(), SearchError>;

    /// The number of durable changes that searches do not show yet.
    fn search_lag(&self) -> u64;

    /// The next of the unfinished messages, in no overall order, and where to go on. That is `None`
    /// at the end. Errors that need a person, messages that are not routed or have no verdict, and
    /// unmatched receipts are all unfinished.
    async fn unfinished(
        &self,
        from: UnfinishedCursor,
    ) -> Result<(Vec<UnfinishedMessage>, Option<UnfinishedCursor>), HubError>;

    /// Each queue that has had a delivery since the start. Callers want [`Hub::queues`](crate::Hub::queues).
    async fn queue_reports(&self) -> Result<Vec<QueueReport>, HubError>;

    /// A queue's deliveries in the order in which they go.
    async fn snapshot(
        &self,
        queue: QueueKey,
        after: Option<QueuePosition>,
        counted_in: Option<QueueCount>,
        limit: usize,
    ) -> Result<Vec<SnapshotRow>, HubError>;

    /// What a delivery waits for, if anything.
    async fn wait_reason(
        &self,
        message: MessageId,
        delivery: &Delivery,
    ) -> Result<Option<WaitReason>, HubError>;

    /// Waits until the queues know of every stored delivery. Before that, their depths are too low.
    async fn wait_for_queues(&self) -> Result<(), HubError>;

    // Follow changes.

    /// It is past every change that has been answered.
    fn feed_end(&self) -> FeedPosition;

    /// A position before every change from `time` on. It blocks.
    fn feed_before(&self, time: Time) -> FeedPosition;

    /// Follows one partition from a sequence number on, or with `None` from its end.
    fn follow(&self, partition: usize, from: Option<u64>) -> Box<dyn Feed>;

    // Run. Only the hub itself calls the methods from `maintain` on.

    /// `None` unless this hub is a node of a cluster.
    fn cluster(&self) -> Option<&dyn Cluster> {
        None
    }

    /// The number of threads that run connectors.
    fn shards(&self) -> usize;

    /// How those threads do their I/O: `io-uring` or `epoll`.
    fn io_backend(&self) -> &'static str;

    /// Where this process keeps its own files.
    fn directory(&self) -> &Path;

    /// A secret that lasts as long as the stored data does.
    fn hash_key(&self) -> [u32; 4];

    fn disk_space(&self) -> DiskSpace;

    /// Returns the backup and the list of what it holds. It has every change that was
    /// answered before this call. `named_files` are those that the configuration names. It blocks.
    fn begin_backup(
        &self,
        config_path: &Path,
        named_files: &[PathBuf],
    ) -> Result<(Box<dyn Backup>, serde_json::Value), StorageError>;

    /// Called several times a second, and after each change of the configuration. It blocks.
    fn maintain(&self, config: &Config);

    /// Has the queues follow the configuration in force, and stops the sources that do not fit it.
    async fn stop_outdated_services(&self) -> Result<(), HubError>;

    /// Starts what is missing. Returns the sources that could not start, and why.
    async fn start_services(&self) -> Result<Vec<(SmolStr, String)>, HubError>;

    /// Lets the attempts under way go on for `grace`, and then cancels them.
    async fn end_attempts(&self, grace: Duration) -> Result<(), HubError>;

    /// Makes all that has been stored final, so that damage to it can never pass for a write that a
    /// crash cut short.
    async fn seal(&self) -> Result<(), HubError>;

    /// The last step before the process exits. It blocks.
    fn close(&self);
}

#[async_trait]
pub trait Upload: Send {
    async fn write(&mut self, chunk: Bytes) -> Result<(), SpoolError>;

    /// Dropping it instead removes what it wrote.
    async fn finish(self: Box<Self>) -> Result<Content, SpoolError>;
}

/// Where a walk over the unfinished messages has come to. The default is its start.
#[derive(Debug, Clone, Copy, Default)]
pub struct UnfinishedCursor {
    pub partition: usize,
    pub after: Option<MessageId>,
}

/// A place in the feed of all changes. The feed has partitions, each with its own order and its own
/// sequence numbers, and all changes of one message are in one of them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FeedPosition {
    /// Changes whenever sequence numbers lose their meaning, as with a restore.
    pub epoch: u32,
    /// For each partition, that of the next change.
    pub sequences: Vec<u64>,
}

/// Reads one partition at the reader's own pace, so a slow reader holds up nothing.
pub trait Feed: Send {
    /// That of the next change it will return.
    fn sequence(&self) -> u64;

    fn is_behind(&self) -> bool;

    /// The next changes with their sequence numbers: about `enough`, or none if it has caught up.
    /// The numbers jump where retention has removed changes. It blocks.
    fn read(&mut self, enough: usize) -> Result<Vec<(u64, Change)>, StorageError>;
}

/// While it exists, retention removes nothing.
pub trait Backup: Send + Sync {
    /// A piece of one of its files. `None` if there is no such file. It blocks.
    fn read(&self, name: &str, offset: u64, len: u64) -> Result<Option<Vec<u8>>, StorageError>;
}
