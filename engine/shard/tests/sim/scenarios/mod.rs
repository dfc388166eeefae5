//! The rules, one by one, with the hub's real defaults. The test plays source, target and operator.

mod actions;
mod copies;
mod credits;
mod intake;
mod mailbox;
mod pauses;
mod queues;
mod receipts;
mod resends;
mod selections;
mod timers;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use crate::harness::Ending;
use consign_core::{
    Action, ActionRequest, Admission, AttemptReport, ClaimedDelivery, Intake, Preparation,
    QueuePosition, ReceiptReport, ReceiptVerdict, Rejection, StoredReceipt, Submission, WaitReason,
};
use consign_model::{
    AlertKind, Content, Delivery, DeliveryId, Message, MessageId, QueueKey, Status, Time,
};
use consign_shard::ShardError;

use crate::harness::{self, Cluster, Config, Crash, Executor, Layout, Outside, request};

const MILLISECOND: Duration = Duration::from_millis(1);
const DAY: Duration = Duration::from_hours(24);
const TRANSIENT: Ending = Ending::Transient { retry_after: None };
const PERMANENT: Ending = Ending::Failed;

/// The attempts, and the mailboxes that have announced a delivery.
#[derive(Default)]
struct Started(RefCell<Vec<ClaimedDelivery>>, RefCell<Vec<QueueKey>>);

impl Outside for Started {
    fn start(self: Rc<Self>, attempt: ClaimedDelivery) {
        self.0.borrow_mut().push(attempt);
    }

    fn announce_claimable(&self, queue: QueueKey) {
        self.1.borrow_mut().push(queue);
    }
}

/// Three shards whose disk and notes take no time, so that deadlines are exact.
struct Hub {
    cluster: Rc<Cluster>,
    started: Rc<Started>,
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.cluster.crash(Crash::Kill);
    }
}

fn rejection(error: ShardError) -> Rejection {
    match error {
        ShardError::Rejected(rejection) => rejection,
        ShardError::Store(error) => panic!("{error}"),
    }
}

impl Hub {
    fn new(configure: impl FnOnce(&mut Config)) -> Hub {
        Hub::with_seed(1, configure)
    }

    fn with_seed(seed: u64, configure: impl FnOnce(&mut Config)) -> Hub {
        let layout = Layout {
            shards: 3,
            segment_bytes: 64 << 10,
            checkpoint_bytes: 128 << 10,
            housekeeping_interval: Duration::from_mins(20),
        };
        let cluster = Cluster::new(Rc::new(Executor::new(seed)), layout, Config::default());
        cluster.configure(configure);
        let hub = Hub { cluster, started: Rc::default() };
        hub.restart_after(Duration::ZERO);
        hub
    }

    fn restart_after(&self, downtime: Duration) {
        self.cluster.crash(Crash::PowerLoss);
        self.started.0.take();
        self.run(downtime);
        self.cluster.start(self.started.clone());
        self.settle();
        assert!(self.cluster.has_recovered(), "{:?}", self.cluster.process().exit);
    }

    fn now(&self) -> Time {
        self.cluster.executor.now()
    }

    fn run(&self, duration: Duration) {
        self.cluster.run(duration);
    }

    fn settle(&self) {
        self.run(Duration::ZERO);
    }

    fn call<T: 'static>(&self, call: impl Future<Output = T> + 'static) -> T {
        let result = self.cluster.block_on(call);
        self.settle();
        result
    }

    fn configure(&self, change: impl FnOnce(&mut Config)) {
        self.cluster.configure(change);
        self.settle();
    }

    fn submission(&self, to: &str, key: Option<u64>) -> Submission {
        let mut facts = harness::facts(to, Content::InMemory(b"ISA*00".to_vec()), self.now());
        facts.repeat_key = key.map(|key| key.to_string());
        Submission::new(
            self.cluster.new_id(key),
            facts,
            Intake::Accept,
            vec![consign_model::Event::received("received")],
        )
    }

    fn admit(&self, submission: Submission) -> Admission {
        let node = self.cluster.node(submission.id);
        self.call(async move { node.admit(submission).await.unwrap() })
    }

    fn send_with(&self, to: &str, change: impl FnOnce(&mut Submission)) -> MessageId {
        let mut submission = self.submission(to, None);
        change(&mut submission);
        let id = submission.id;
        assert!(matches!(self.admit(submission), Admission::Stored(_)));
        id
    }

    fn send(&self, to: &str) -> MessageId {
        self.send_with(to, |_| ())
    }

    /// The attempts that have started since the last look.
    fn attempts(&self) -> Vec<ClaimedDelivery> {
        self.started.0.take()
    }

    #[track_caller]
    fn attempt(&self) -> ClaimedDelivery {
        let [attempt] = self.attempts().try_into().expect("exactly one attempt");
        attempt
    }

    fn finish(&self, attempt: &ClaimedDelivery, outcome: Ending) {
        self.report(attempt, outcome.report("the answer"));
    }

    fn report(&self, attempt: &ClaimedDelivery, report: AttemptReport) {
        self.cluster.node(attempt.lease.delivery.message).finish(attempt.lease, report);
        self.settle();
    }

    /// Answers each attempt at once for so long, and returns when each was made for which message.
    fn serve(
        &self,
        duration: Duration,
        answer: impl Fn(&ClaimedDelivery) -> Ending,
    ) -> Vec<(Time, MessageId)> {
        let (until, mut served) = (self.now() + duration, Vec::new());
        let has_attempts = || !self.started.0.borrow().is_empty();
        while self.cluster.run_until(until.since(self.now()), has_attempts) {
            for attempt in self.attempts() {
                served.push((self.now(), attempt.lease.delivery.message));
                self.finish(&attempt, answer(&attempt));
            }
        }
        served
    }

    /// Delivers all that can go now, and returns the order.
    fn deliver_all(&self) -> Vec<MessageId> {
        self.serve(Duration::ZERO, |_| Ending::Delivered).into_iter().map(|(_, id)| id).collect()
    }

    fn pack(&self, attempt: &ClaimedDelivery, message_id: &str) -> Result<(), Rejection> {
        let (node, lease) = (self.cluster.node(attempt.lease.delivery.message), attempt.lease);
        let body = Content::InMemory(b"packed".to_vec());
        let request = Box::new(request(message_id, body, self.cluster.config().profile));
        self.call(async move { node.prepare(lease, Preparation::Request(request)).await })
            .map_err(rejection)
    }

    /// A message whose request `<1>` awaits its receipt.
    fn send_awaiting(&self) -> MessageId {
        let (id, attempt) = (self.send("as2"), self.attempt());
        self.pack(&attempt, "<1>").unwrap();
        self.finish(&attempt, Ending::AwaitingReceipt);
        id
    }

    fn receipt(
        &self,
        id: MessageId,
        request: &str,
        finding: ReceiptVerdict,
    ) -> Result<(), Rejection> {
        let text = format!("{finding:?}");
        let content = Content::InMemory(text.clone().into_bytes());
        let receipt = StoredReceipt { content, details: Default::default() };
        let is_positive = finding == ReceiptVerdict::Confirmed;
        let report = ReceiptReport {
            request_id: request.into(),
            verdict: finding,
            code: "receipt".into(),
            is_positive,
            text,
            receipt,
        };
        let (node, delivery) = (self.cluster.node(id), DeliveryId { message: id, index: 0 });
        self.call(async move { node.receipt(delivery, &report, None).await }).map_err(rejection)
    }

    fn order(&self, id: MessageId, order: ActionRequest) -> Result<bool, Rejection> {
        let node = self.cluster.node(id);
        self.call(async move { node.act(id, &order).await }).map_err(rejection)
    }

    fn act(&self, id: MessageId, action: Action) -> Result<bool, Rejection> {
        self.order(id, ActionRequest::new(action, Some("admin".into())))
    }

    fn confirm(&self, id: MessageId, action: Action) -> Result<bool, Rejection> {
        self.order(
            id,
            ActionRequest { confirm: true, ..ActionRequest::new(action, Some("admin".into())) },
        )
    }

    fn replace(&self, id: MessageId, to: &str) -> Result<MessageId, Rejection> {
        self.replace_with(id, to, false)
    }

    fn replace_with(&self, id: MessageId, to: &str, confirm: bool) -> Result<MessageId, Rejection> {
        let (mut copy, node) = (self.submission(to, None), self.cluster.node(id));
        (copy.id.hash, copy.facts.original) = (id.hash, Some(id));
        let copy_id = copy.id;
        self.call(async move { node.replace(id, copy, confirm).await }).map_err(rejection)?;
        Ok(copy_id)
    }

    fn find(&self, id: MessageId) -> Option<Message> {
        let node = self.cluster.node(id);
        self.call(async move { node.message(id).await.unwrap() })
    }

    fn message(&self, id: MessageId) -> Message {
        self.find(id).unwrap()
    }

    fn read(&self, id: MessageId, content: &Content) -> Vec<u8> {
        let (node, content) = (self.cluster.node(id), content.clone());
        self.call(async move { harness::read_content(&node, &content).await.unwrap() })
    }

    fn status(&self, id: MessageId) -> Status {
        self.message(id).state.status().unwrap()
    }

    fn delivery(&self, id: MessageId, index: usize) -> Delivery {
        self.message(id).state.deliveries.swap_remove(index)
    }

    fn error(&self, id: MessageId, index: usize) -> String {
        self.delivery(id, index).last_error.unwrap().text.to_string()
    }

    fn alerts(&self, id: MessageId) -> Vec<AlertKind> {
        self.message(id).state.alerts.iter().map(|alert| alert.kind).collect()
    }

    /// When the history says this.
    fn said(&self, id: MessageId, words: &str) -> Vec<Time> {
        let lines = self.message(id).history.into_iter();
        lines.filter(|line| line.text().contains(words)).map(|line| line.at).collect()
    }

    fn wait_reason(&self, id: MessageId, index: usize) -> Option<WaitReason> {
        let delivery = self.delivery(id, index);
        let (queue, position) =
            (delivery.queue.clone(), QueuePosition { ticket: delivery.ticket, message: id });
        self.cluster
            .shard(consign_core::gate_shard(&queue, self.cluster.layout.shards))
            .wait_reason(&queue, position)
    }
}
