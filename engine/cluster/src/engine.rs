//! The hub's [`Engine`], answered by the view and the database.

use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_channel::Receiver;
use async_trait::async_trait;
use bytes::Bytes;
use consign_cms::Certificate;
use consign_config::Config;
use consign_control::{Collection, ControlError};
use consign_core::{
    ActionRequest, Admission, ClaimRequest, LeasedDelivery, QueueCount, QueuePosition, QueueReport,
    ReceiptReport, Rejection, Settlement, SnapshotRow, Submission, UnfinishedMessage, WaitReason,
};
use consign_hub::{
    Backup, Cluster, DiskSpace, Engine, Feed, FeedPosition, HubError, StorageError,
    StorageErrorKind, UnfinishedCursor, Upload,
};
use consign_model::{
    Content, Delivery, DeliveryId, DeliveryState, Facts, LeaseId, Message, MessageId, QueueKey,
    SmolStr, State, Time,
};
use consign_postgres::PostgresSearch;
use consign_search::{Search, SearchError};

use crate::content::{NodeReader, NodeSpool};
use crate::error::hub_error;
use crate::feed::DatabaseFeed;
use crate::membership::StopProgress;
use crate::node::{Node, lock};

/// One call copies this many unfinished messages, so that a long walk never holds up the view.
const UNFINISHED_PAGE_MAX: usize = 1024;
const CHUNKS_IN_FLIGHT_MAX: usize = 2;
/// The nodes' clocks may differ by so much.
const CLOCK_DIFFERENCE_MAX: Duration = Duration::from_mins(1);
/// For each of a stop's last steps, which the database may never answer.
const LAST_STEP_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct ClusterEngine(pub Arc<Node>);

fn now_micros() -> u64 {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}

/// As a data directory names its files, so that an import keeps them.
fn certificate_key(fingerprint_hex: &str) -> String {
    fingerprint_hex.replace(':', "").to_ascii_lowercase()
}

async fn wait_until(timeout: Duration, is_done: impl Fn() -> bool) {
    let deadline = Instant::now() + timeout;
    while !is_done() && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

impl Node {
    fn advance_stop(&self, to: StopProgress) {
        let stop = &mut self.membership().stop;
        *stop = to.max(*stop);
        self.wake_heartbeat.notify_one();
    }

    /// Ends the session, so that all its work moves at once. It blocks.
    pub fn leave(&self) {
        self.advance_stop(StopProgress::Leaving);
        self.database
            .block_on(wait_until(LAST_STEP_TIMEOUT * 2, || self.membership().is_session_over));
    }
}

#[async_trait]
impl Engine for ClusterEngine {
    fn new_id(&self, repeat_key: Option<&str>) -> MessageId {
        self.0.ids.next(now_micros(), repeat_key)
    }

    fn new_id_beside(&self, original: MessageId) -> MessageId {
        self.0.ids.next_beside(now_micros(), original)
    }

    fn upload(&self, message: MessageId) -> Box<dyn Upload> {
        Box::new(NodeSpool::new(self.0.clone(), message))
    }

    async fn begin(&self, submission: Submission) -> Result<(), HubError> {
        self.0.run_change(self.0.clone().begin(submission)).await
    }

    async fn admit(&self, submission: Submission) -> Result<Admission, HubError> {
        self.0.clone().admit(submission).await
    }

    async fn abandon(&self, submission: Submission) {
        lock(&self.0.receiving).remove(&submission.id);
        let is_own =
            |content: &&Content| content.blob().is_some_and(|it| it.message == submission.id);
        submission.facts.contents().filter(is_own).for_each(|content| self.0.discard(content));
    }

    async fn replace(
        &self,
        original: MessageId,
        copy: Submission,
        confirm: bool,
    ) -> Result<(), HubError> {
        self.0.run_change(self.0.clone().replace(original, copy, confirm)).await
    }

    async fn message(&self, id: MessageId) -> Result<Option<Message>, HubError> {
        let database = self.0.database.clone();
        self.0.run(async move { database.message(id).await.map_err(hub_error) }).await
    }

    async fn state_and_facts(&self, id: MessageId) -> Result<Option<(State, Facts)>, HubError> {
        let database = self.0.database.clone();
        let stored =
            self.0.run(async move { database.stored(id).await.map_err(hub_error) }).await?;
        Ok(stored.filter(|it| !it.record.is_gone()).map(|it| (it.record.change.state, it.facts)))
    }

    async fn read(
        &self,
        _message: MessageId,
        contents: Vec<Content>,
    ) -> Result<Receiver<Result<Bytes, StorageError>>, HubError> {
        let (sender, receiver) = async_channel::bounded(CHUNKS_IN_FLIGHT_MAX);
        let mut reader = NodeReader::new(self.0.clone(), contents);
        self.0.spawn(async move {
            while let Some(chunk) = reader.read().await.transpose() {
                let is_error = chunk.is_err();
                if sender.send(chunk).await.is_err() || is_error {
                    break;
                }
            }
        });
        Ok(receiver)
    }

    async fn read_whole(&self, _message: MessageId, content: Content) -> Result<Vec<u8>, HubError> {
        let (mut reader, mut whole) = (NodeReader::new(self.0.clone(), vec![content]), Vec::new());
        loop {
            match reader.read().await {
                Ok(Some(chunk)) => whole.extend_from_slice(&chunk),
                Ok(None) => return Ok(whole),
                Err(StorageError { kind: StorageErrorKind::Unavailable, text }) => {
                    return Err(HubError::Unavailable(text));
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn keep_certificate(&self, certificate: &Certificate) -> Result<(), StorageError> {
        let fingerprint = certificate_key(&certificate.fingerprint_hex());
        if lock(&self.0.certificates).contains(&fingerprint) {
            return Ok(());
        }
        let mut der = |_| Some(certificate.der().to_vec());
        let kept =
            self.0.hub().control().store().update(Collection::Certificates, &fingerprint, &mut der);
        kept.map_err(|ControlError(text)| StorageError {
            kind: StorageErrorKind::Unavailable,
            text,
        })?;
        lock(&self.0.certificates).insert(fingerprint);
        Ok(())
    }

    fn certificate(&self, fingerprint_hex: &str) -> Option<Vec<u8>> {
        let key = certificate_key(fingerprint_hex);
        self.0.hub().control().store().get(Collection::Certificates, &key).ok()?
    }

    async fn act(&self, id: MessageId, request: ActionRequest) -> Result<bool, HubError> {
        self.0.run_change(self.0.clone().act(id, request)).await
    }

    async fn receipt(
        &self,
        delivery: DeliveryId,
        report: ReceiptReport,
        user: Option<SmolStr>,
    ) -> Result<(), HubError> {
        self.0.run_change(self.0.clone().receipt(delivery, report, user)).await
    }

    async fn claim(
        &self,
        queue: QueueKey,
        request: ClaimRequest,
    ) -> Result<Vec<LeasedDelivery>, HubError> {
        self.0.run_change(self.0.clone().claim(queue, request)).await
    }

    async fn settle(
        &self,
        leases: Vec<LeaseId>,
        settlement: Settlement,
    ) -> Result<Vec<(LeaseId, Result<(), Rejection>)>, HubError> {
        self.0.run_change(self.0.clone().settle(leases, settlement)).await
    }

    fn with_search(
        &self,
        _timeout: Option<Duration>,
        ask: &mut dyn FnMut(&dyn Search) -> Result<(), SearchError>,
    ) -> Result<(), SearchError> {
        ask(&PostgresSearch(&self.0.database))
    }

    fn search_lag(&self) -> u64 {
        0
    }

    async fn unfinished(
        &self,
        from: UnfinishedCursor,
    ) -> Result<(Vec<UnfinishedMessage>, Option<UnfinishedCursor>), HubError> {
        let (view, start) = (self.0.view(), from.after.map_or(Bound::Unbounded, Bound::Excluded));
        let live = view.table.live.range((start, Bound::Unbounded)).take(UNFINISHED_PAGE_MAX);
        let messages = Vec::from_iter(live.map(|(&id, live)| UnfinishedMessage {
            id,
            state: live.state().into_owned(),
            is_receiving: self.0.is_receiving(id, live.location.receiver),
        }));
        let next =
            messages.last().map(|last| UnfinishedCursor { partition: 0, after: Some(last.id) });
        Ok((messages, next))
    }

    async fn queue_reports(&self) -> Result<Vec<QueueReport>, HubError> {
        let view = self.0.view();
        let mut reports = view.gates.reports(&view.placement, Time::now());
        drop(view);
        reports.iter_mut().for_each(|report| self.0.add_outages(report));
        Ok(reports)
    }

    async fn snapshot(
        &self,
        queue: QueueKey,
        after: Option<QueuePosition>,
        counted_in: Option<QueueCount>,
        limit: usize,
    ) -> Result<Vec<SnapshotRow>, HubError> {
        let view = self.0.view();
        let mut rows =
            view.gates.snapshot(&queue, after, counted_in, limit, &view.placement, Time::now());
        drop(view);
        rows.iter_mut()
            .for_each(|row| row.wait_reason = self.0.with_outages(&queue, row.wait_reason));
        Ok(rows)
    }

    async fn wait_reason(
        &self,
        message: MessageId,
        delivery: &Delivery,
    ) -> Result<Option<WaitReason>, HubError> {
        if delivery.is_finished() || delivery.state == DeliveryState::Delivering {
            return Ok(None);
        }
        let (view, position) = (self.0.view(), QueuePosition { ticket: delivery.ticket, message });
        let reason =
            view.gates.wait_reason(&delivery.queue, position, &view.placement, Time::now());
        Ok(self.0.with_outages(&delivery.queue, reason))
    }

    async fn wait_for_queues(&self) -> Result<(), HubError> {
        Ok(())
    }

    fn feed_end(&self) -> FeedPosition {
        FeedPosition {
            epoch: self.0.database.identity().epoch(),
            sequences: vec![self.0.feed_end()],
        }
    }

    fn feed_before(&self, time: Time) -> FeedPosition {
        let database = &self.0.database;
        // Any earlier start is as right, only slower.
        let found = database.block_on(database.sequence_before(time - CLOCK_DIFFERENCE_MAX));
        FeedPosition { sequences: vec![found.ok().flatten().unwrap_or(1)], ..self.feed_end() }
    }

    fn follow(&self, _partition: usize, from: Option<u64>) -> Box<dyn Feed> {
        Box::new(DatabaseFeed { node: self.0.clone(), sequence: from.unwrap_or(self.0.feed_end()) })
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        Some(self)
    }

    fn shards(&self) -> usize {
        self.0.shards.count()
    }

    fn io_backend(&self) -> &'static str {
        self.0.backend.name()
    }

    fn directory(&self) -> &Path {
        &self.0.scratch.path
    }

    fn hash_key(&self) -> [u32; 4] {
        self.0.database.identity().hash_key
    }

    fn disk_space(&self) -> DiskSpace {
        *lock(&self.0.space)
    }

    fn begin_backup(
        &self,
        _config_path: &Path,
        _named_files: &[PathBuf],
    ) -> Result<(Box<dyn Backup>, serde_json::Value), StorageError> {
        let text = "a node keeps nothing to back up; back up PostgreSQL and the bucket".into();
        Err(StorageError { kind: StorageErrorKind::Other, text })
    }

    fn maintain(&self, config: &Config) {
        if let Some(space) = DiskSpace::measure(self.directory(), config.settings.min_free_space) {
            *lock(&self.0.space) = space;
        }
    }

    async fn stop_outdated_services(&self) -> Result<(), HubError> {
        let (node, is_draining) = (&self.0, self.0.hub().is_draining());
        if is_draining {
            node.advance_stop(StopProgress::Stopping);
        }
        node.place_work(Some(node.hub().rules()));
        node.wake_heartbeat.notify_one();
        node.shards.on_each(async |shard| shard.sources.stop_outdated().await).await?;
        if is_draining {
            node.advance_stop(StopProgress::SourcesStopped);
        }
        Ok(())
    }

    async fn start_services(&self) -> Result<Vec<(SmolStr, String)>, HubError> {
        let config = self.0.hub().config();
        let started = self.0.shards.on_each(async move |shard| {
            shard.targets.follow(&config);
            shard.sources.start_missing().await
        });
        Ok(started.await?.concat())
    }

    async fn end_attempts(&self, grace: Duration) -> Result<(), HubError> {
        let node = self.0.clone();
        let end = async move {
            let have_ended = || lock(&node.running).is_empty();
            wait_until(grace, have_ended).await;
            let cancelling = node.clone();
            let cancelled = node.spawn(async move { cancelling.cancel_attempts().await });
            let _ = tokio::time::timeout(LAST_STEP_TIMEOUT, cancelled).await;
            node.shards.on_each(async |shard| shard.targets.cancel_attempts()).await?;
            wait_until(LAST_STEP_TIMEOUT / 4, have_ended).await;
            Ok(())
        };
        self.0.run(end).await
    }

    /// What has been answered is final already.
    async fn seal(&self) -> Result<(), HubError> {
        Ok(())
    }

    fn close(&self) {
        self.0.leave();
    }
}
