//! The hub's [`Engine`], answered by the shards and the catalog.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use async_channel::Receiver;
use async_trait::async_trait;
use bytes::Bytes;
use consign_catalog::Catalog;
use consign_cms::Certificate;
use consign_config::Config;
use consign_connector::ShardStorage;
use consign_control::SqliteStore;
use consign_core::{
    ActionRequest, Admission, ClaimRequest, LeasedDelivery, QueueCount, QueuePosition, QueueReport,
    ReceiptReport, Rejection, Settlement, SnapshotRow, Submission, UnfinishedMessage, WaitReason,
    gate_shard,
};
use consign_hub::{
    Backup, DiskSpace, Engine, Feed, FeedPosition, HubError, StorageError, UnfinishedCursor, Upload,
};
use consign_model::{
    Content, Delivery, DeliveryId, DeliveryState, Facts, LeaseId, Message, MessageId, QueueKey,
    SmolStr, State, Time,
};
use consign_search::{Search, SearchError};
use futures_lite::future::block_on;

use crate::channels::{CHUNKS_IN_FLIGHT_MAX, Channels};
use crate::error::{hub_error, other_storage_error};
use crate::feed::{LogFeed, sequence_before};
use crate::log_ends::LogEndsWriter;
use crate::shard_thread::ShardThread;
use crate::shared::Shared;
use crate::upload::ShardUpload;
use crate::{backup, ballast};

/// One call copies this many unfinished messages, so that a long walk never holds up a shard.
const UNFINISHED_PAGE_MAX: usize = 2048;

pub(crate) struct Embedded {
    pub shared: Arc<Shared>,
    pub channels: Channels,
    pub control: Arc<SqliteStore>,
    /// Set once every shard has recovered.
    pub catalog: OnceLock<Catalog>,
    pub log_ends: LogEndsWriter,
}

fn now_micros() -> u64 {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}

#[async_trait]
impl Engine for Embedded {
    fn new_id(&self, repeat_key: Option<&str>) -> MessageId {
        self.shared.ids.next(now_micros(), repeat_key)
    }

    fn new_id_beside(&self, original: MessageId) -> MessageId {
        self.shared.ids.next_beside(now_micros(), original)
    }

    fn upload(&self, message: MessageId) -> Box<dyn Upload> {
        Box::new(ShardUpload::new(self.channels.clone(), message))
    }

    async fn begin(&self, submission: Submission) -> Result<(), HubError> {
        let id = submission.id;
        self.channels
            .with(id, async move |shard| shard.engine.begin(submission).await)
            .await?
            .map_err(hub_error)
    }

    async fn admit(&self, submission: Submission) -> Result<Admission, HubError> {
        let submission = Box::new(submission);
        self.channels.with(submission.id, async move |shard| shard.admit(submission).await).await?
    }

    async fn abandon(&self, submission: Submission) {
        // If the hub is stopping, the next start sweeps the blobs up.
        let _ = self
            .channels
            .with(submission.id, async move |shard| shard.engine.abandon(&submission))
            .await;
    }

    async fn replace(
        &self,
        original: MessageId,
        copy: Submission,
        confirm: bool,
    ) -> Result<(), HubError> {
        let replace =
            async move |shard: Rc<ShardThread>| shard.engine.replace(original, copy, confirm).await;
        self.channels.with(original, replace).await?.map_err(hub_error)
    }

    async fn message(&self, id: MessageId) -> Result<Option<Message>, HubError> {
        self.channels
            .with(id, async move |shard| shard.engine.message(id).await)
            .await?
            .map_err(hub_error)
    }

    async fn state_and_facts(&self, id: MessageId) -> Result<Option<(State, Facts)>, HubError> {
        let read = async move |shard: Rc<ShardThread>| shard.engine.state_and_facts(id).await;
        self.channels.with(id, read).await?.map_err(hub_error)
    }

    async fn read(
        &self,
        message: MessageId,
        contents: Vec<Content>,
    ) -> Result<Receiver<Result<Bytes, StorageError>>, HubError> {
        let (sender, receiver) = async_channel::bounded(CHUNKS_IN_FLIGHT_MAX);
        let stream = async move |shard: Rc<ShardThread>| {
            let mut reader = shard.storage().read(contents);
            while let Some(chunk) = reader.next().await.transpose() {
                let is_error = chunk.is_err();
                if sender.send(chunk).await.is_err() || is_error {
                    break;
                }
            }
        };
        self.channels
            .with(message, async move |shard| drop(consign_reactor::spawn(stream(shard))))
            .await?;
        Ok(receiver)
    }

    async fn read_whole(&self, message: MessageId, content: Content) -> Result<Vec<u8>, HubError> {
        let read = async move |shard: Rc<ShardThread>| {
            shard.storage().read(vec![content]).read_to_end().await
        };
        Ok(self.channels.with(message, read).await??)
    }

    fn keep_certificate(&self, certificate: &Certificate) -> Result<(), StorageError> {
        let path = self.shared.data.certificate_path(&certificate.fingerprint_hex());
        if path.exists() {
            return Ok(());
        }
        path.parent()
            .map_or(Ok(()), |directory| consign_durable::create_directory(directory, 0o750))
            .and_then(|()| consign_durable::replace_file(&path, certificate.der()))
            .map_err(|cause| other_storage_error(format!("cannot save a certificate: {cause}")))
    }

    fn certificate(&self, fingerprint_hex: &str) -> Option<Vec<u8>> {
        std::fs::read(self.shared.data.certificate_path(fingerprint_hex)).ok()
    }

    async fn act(&self, id: MessageId, request: ActionRequest) -> Result<bool, HubError> {
        self.channels
            .with(id, async move |shard| shard.engine.act(id, &request).await)
            .await?
            .map_err(hub_error)
    }

    async fn receipt(
        &self,
        delivery: DeliveryId,
        report: ReceiptReport,
        user: Option<SmolStr>,
    ) -> Result<(), HubError> {
        let apply =
            async move |shard: Rc<ShardThread>| shard.engine.receipt(delivery, &report, user).await;
        self.channels.with(delivery.message, apply).await?.map_err(hub_error)
    }

    async fn claim(
        &self,
        queue: QueueKey,
        request: ClaimRequest,
    ) -> Result<Vec<LeasedDelivery>, HubError> {
        self.channels.claim(queue, request).await
    }

    async fn settle(
        &self,
        leases: Vec<LeaseId>,
        settlement: Settlement,
    ) -> Result<Vec<(LeaseId, Result<(), Rejection>)>, HubError> {
        self.channels.settle(leases, settlement).await
    }

    fn with_search(
        &self,
        timeout: Option<Duration>,
        ask: &mut dyn FnMut(&dyn Search) -> Result<(), SearchError>,
    ) -> Result<(), SearchError> {
        let starting = || SearchError::Behind("the hub is starting; try again shortly".into());
        self.catalog.get().ok_or_else(starting)?.search(timeout, ask)
    }

    fn search_lag(&self) -> u64 {
        self.catalog.get().map_or(0, Catalog::lag)
    }

    async fn unfinished(
        &self,
        from: UnfinishedCursor,
    ) -> Result<(Vec<UnfinishedMessage>, Option<UnfinishedCursor>), HubError> {
        let UnfinishedCursor { partition, after } = from;
        let read = async move |shard: Rc<ShardThread>| {
            shard.engine.unfinished(after, UNFINISHED_PAGE_MAX).await
        };
        let messages = self.channels.on(partition, read).await?;
        let next = match messages.last() {
            Some(last) => UnfinishedCursor { partition, after: Some(last.id) },
            None => UnfinishedCursor { partition: partition + 1, after: None },
        };
        Ok((messages, (next.partition < self.shards()).then_some(next)))
    }

    async fn queue_reports(&self) -> Result<Vec<QueueReport>, HubError> {
        Ok(self.channels.on_each(async |shard| shard.engine.queues()).await?.concat())
    }

    async fn snapshot(
        &self,
        queue: QueueKey,
        after: Option<QueuePosition>,
        counted_in: Option<QueueCount>,
        limit: usize,
    ) -> Result<Vec<SnapshotRow>, HubError> {
        let shard = gate_shard(&queue, self.shards());
        self.channels
            .on(shard, async move |shard| shard.engine.snapshot(&queue, after, counted_in, limit))
            .await
    }

    async fn wait_reason(
        &self,
        message: MessageId,
        delivery: &Delivery,
    ) -> Result<Option<WaitReason>, HubError> {
        if delivery.is_finished() || delivery.state == DeliveryState::Delivering {
            return Ok(None);
        }
        let queue = delivery.queue.clone();
        let position = QueuePosition { ticket: delivery.ticket, message };
        let shard = gate_shard(&queue, self.shards());
        self.channels.on(shard, async move |shard| shard.engine.wait_reason(&queue, position)).await
    }

    async fn wait_for_queues(&self) -> Result<(), HubError> {
        self.channels.on_each(async |shard| shard.wait_for_gates().await).await.map(drop)
    }

    fn feed_end(&self) -> FeedPosition {
        let sequences = self.shared.durable.iter().map(|durable| durable.sequence()).collect();
        FeedPosition { epoch: self.shared.data.manifest().epoch, sequences }
    }

    fn feed_before(&self, time: Time) -> FeedPosition {
        // Any earlier start is as right, only slower.
        let sequence =
            |shard| block_on(sequence_before(&self.shared.data.segments(shard), time)).unwrap_or(0);
        FeedPosition { sequences: (0..self.shards()).map(sequence).collect(), ..self.feed_end() }
    }

    fn follow(&self, partition: usize, from: Option<u64>) -> Box<dyn Feed> {
        Box::new(LogFeed::new(self.shared.clone(), partition, from))
    }

    fn shards(&self) -> usize {
        self.shared.shards()
    }

    fn directory(&self) -> &Path {
        self.shared.data.path()
    }

    fn io_backend(&self) -> &'static str {
        self.shared.backend.name()
    }

    fn hash_key(&self) -> [u32; 4] {
        self.shared.data.manifest().hash_key
    }

    fn disk_space(&self) -> DiskSpace {
        self.shared.space.get()
    }

    fn begin_backup(
        &self,
        config_path: &Path,
        named_files: &[PathBuf],
    ) -> Result<(Box<dyn Backup>, serde_json::Value), StorageError> {
        backup::begin(&self.shared, &self.control, config_path, named_files)
    }

    fn maintain(&self, config: &Config) {
        self.shared.space.measure(self.directory(), config.settings.min_free_space);
        ballast::fill(self.directory(), self.disk_space());
        self.log_ends.record(&self.shared, false);
    }

    async fn stop_outdated_services(&self) -> Result<(), HubError> {
        self.channels.on_each(async |shard| shard.stop_outdated_services().await).await.map(drop)
    }

    async fn start_services(&self) -> Result<Vec<(SmolStr, String)>, HubError> {
        Ok(self.channels.on_each(async |shard| shard.start_services().await).await?.concat())
    }

    async fn end_attempts(&self, grace: Duration) -> Result<(), HubError> {
        self.channels.on_each(async move |shard| shard.end_attempts(grace).await).await.map(drop)
    }

    async fn seal(&self) -> Result<(), HubError> {
        let seal = async |shard: Rc<ShardThread>| {
            // The first commit may hold records; the second is the seal after them.
            shard.engine.seal().await;
            shard.engine.seal().await;
        };
        self.channels.on_each(seal).await.map(drop)
    }

    fn close(&self) {
        self.log_ends.record(&self.shared, true);
        if let Some(catalog) = self.catalog.get() {
            catalog.stop();
        }
    }
}
