//! Workers that keep to the connectors' protocols, and the folder, server and partner they reach.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use crate::harness::Ending;
use consign_core::{
    AttemptReport, ClaimedDelivery, Lease, Preparation, ReceiptReport, ReceiptVerdict,
    StoredReceipt,
};
use consign_log::Disk;
use consign_model::{ClaimEnd, Content, DeliveryId, DeliveryState, Resume};
use consign_shard::ShardError;

use super::users::receipt_for;
use super::world::World;
use crate::harness::{read_content, request, secs};

const TRANSIENT: Ending = Ending::Transient { retry_after: None };

/// What is outside the hub, and so outlives its crashes.
#[derive(Default)]
pub struct Remote {
    /// How often each delivery has been taken. The partner counts each good Message-ID once.
    pub copies: BTreeMap<DeliveryId, u32>,
    temporary_files: BTreeSet<String>,
    /// The idempotency keys that the HTTP server and the applications have seen.
    pub keys: BTreeSet<(DeliveryId, u32)>,
    /// The leases that applications hold, and how each will end its own.
    pub leases: BTreeMap<(DeliveryId, u64), ClaimEnd>,
    /// By Message-ID: the bytes that came, and what the partner made of them.
    requests: BTreeMap<String, (Vec<u8>, ReceiptVerdict)>,
    /// The receipts that the partner posts until we have taken them.
    receipts: BTreeMap<u64, (DeliveryId, String, ReceiptVerdict)>,
    receipts_made: u64,
}

fn mdn() -> StoredReceipt {
    StoredReceipt { content: Content::InMemory(b"MDN".to_vec()), details: Default::default() }
}

fn answer(outcome: Ending) -> Option<AttemptReport> {
    Some(outcome.report("the answer"))
}

impl World {
    pub async fn work(self: Rc<Self>, attempt: ClaimedDelivery) {
        let (lease, node) = (attempt.lease, self.cluster.node(attempt.lease.delivery.message));
        let hangs = self.misbehaves() && self.executor.percent(20);
        let pace = if hangs { secs(100) } else { secs(self.trouble.get()) };
        let report = self.make(&attempt, pace).await;
        node.finish(lease, report.or(answer(TRANSIENT)).unwrap());
        self.model.borrow_mut().workers.remove(&lease.delivery);
    }

    /// `None` is a temporary fault.
    async fn make(
        self: &Rc<Self>,
        attempt: &ClaimedDelivery,
        pace: Duration,
    ) -> Option<AttemptReport> {
        let id = attempt.lease.delivery.message;
        let facts = self.cluster.node(id).facts(id).await.unwrap()?;
        self.executor.sleep(self.some_time(pace)).await;
        if self.misbehaves() {
            let later = Ending::Transient { retry_after: Some(secs(40)) };
            let failed = Ending::Failed;
            return answer(self.executor.pick(&[TRANSIENT, TRANSIENT, TRANSIENT, later, failed]));
        }
        if attempt.delivery.is_receipt() {
            assert_eq!(self.read(attempt, &facts.receipt?).await?, receipt_for(id));
            return answer(Ending::Delivered);
        }
        let document = self.read(attempt, &facts.parts[0].content).await?;
        if !self.model.borrow().is_gone(id) {
            assert!(document == *self.model.borrow().sent[&id].bytes, "{id} has other content");
        }
        match attempt.delivery.target().map_or("", |name| name.as_str()) {
            "as2" | "as2-b" => self.send_as2(attempt, &document, pace).await,
            "files" | "spare" => self.write_file(attempt, pace).await,
            _ => {
                // A careful server, which drops a key that it has seen.
                let (id, key) = (attempt.lease.delivery, attempt.delivery.posting().key_number);
                let is_new = self.remote.borrow_mut().keys.insert((id, key));
                if is_new {
                    self.take_copy(attempt);
                }
                self.executor.sleep(self.some_time(pace)).await;
                if self.misbehaves() {
                    return Some(AttemptReport { may_have_arrived: true, ..answer(TRANSIENT)? });
                }
                answer(Ending::Delivered)
            }
        }
    }

    /// Retention may take a segment from under a worker, which then tries again later.
    async fn read(&self, attempt: &ClaimedDelivery, content: &Content) -> Option<Vec<u8>> {
        let id = attempt.lease.delivery.message;
        let read = read_content(&self.cluster.node(id), content).await;
        read.inspect_err(|error| self.model.borrow().check_moved(id, content, error)).ok()
    }

    fn take_copy(&self, attempt: &ClaimedDelivery) {
        let delivery = attempt.lease.delivery;
        self.model.borrow_mut().take_copy(delivery.message, &attempt.delivery);
        *self.remote.borrow_mut().copies.entry(delivery).or_default() += 1;
    }

    async fn prepare(&self, lease: Lease, preparation: Preparation) -> bool {
        match self.cluster.node(lease.delivery.message).prepare(lease, preparation).await {
            Err(ShardError::Store(error)) => panic!("{error}"),
            result => result.is_ok(),
        }
    }

    /// Syncs a temporary file, logs its name, renames it. A logged name that is gone means done.
    async fn write_file(&self, attempt: &ClaimedDelivery, pace: Duration) -> Option<AttemptReport> {
        let Lease { delivery, number } = attempt.lease;
        let temporary = match attempt.delivery.resume() {
            Some(staged) => {
                self.count("staged file found again");
                String::from_utf8(staged.bytes.clone()).unwrap()
            }
            _ => {
                let temporary = format!("{delivery}.{number}");
                self.remote.borrow_mut().temporary_files.insert(temporary.clone());
                let state = Some(Resume { kind: "files".into(), bytes: temporary.clone().into() });
                let staged = Preparation::Resume { state, what: "staged".into() };
                let is_logged = self.prepare(attempt.lease, staged).await;
                is_logged.then_some(temporary)?
            }
        };
        self.executor.sleep(self.some_time(pace)).await;
        if self.remote.borrow_mut().temporary_files.remove(&temporary) {
            self.take_copy(attempt);
            let copies = self.remote.borrow().copies[&delivery];
            let due = self.model.borrow().course(delivery).times_delivered + 1;
            assert_eq!(copies, due, "the file of {delivery} was written twice");
        }
        self.executor.sleep(self.some_time(pace)).await;
        answer(Ending::Delivered)
    }

    /// The stored request, or a new one once that is stored.
    async fn pack(&self, attempt: &ClaimedDelivery, document: &[u8]) -> Option<(String, Vec<u8>)> {
        if let Some(request) = attempt.delivery.request_to_repeat() {
            return Some((request.message_id.clone(), self.read(attempt, &request.body).await?));
        }
        let Lease { delivery, number } = attempt.lease;
        let message_id = format!("<{delivery}.{number}>");
        let packed = [message_id.as_bytes(), document].concat();
        let body = self.spool(delivery.message, &packed).await?;
        let (blob, profile) = (body.blob(), self.cluster.config().profile);
        let request = Box::new(request(&message_id, body, profile));
        if !self.prepare(attempt.lease, Preparation::Request(request)).await {
            self.cluster.blobs.discard(&blob?.file_name());
            return None;
        }
        Some((message_id, packed))
    }

    async fn send_as2(
        self: &Rc<Self>,
        attempt: &ClaimedDelivery,
        document: &[u8],
        pace: Duration,
    ) -> Option<AttemptReport> {
        let delivery = attempt.lease.delivery;
        let (message_id, packed) = self.pack(attempt, document).await?;
        if self.misbehaves() {
            self.make_receipt(delivery, &message_id, ReceiptVerdict::Untrusted);
            return None;
        }
        let finding = self.reach_partner(attempt, &message_id, packed);
        let is_synchronous = self.executor.percent(20);
        let receipts = if self.misbehaves() { self.executor.pick(&[0, 2]) } else { 1 };
        if !is_synchronous {
            (0..receipts).for_each(|_| self.make_receipt(delivery, &message_id, finding));
        }
        self.executor.sleep(self.some_time(pace + secs(1))).await;
        let outcome = match finding {
            _ if self.misbehaves() => {
                return Some(AttemptReport { may_have_arrived: true, ..answer(TRANSIENT)? });
            }
            _ if !is_synchronous => return answer(Ending::AwaitingReceipt),
            ReceiptVerdict::Confirmed => Ending::Delivered,
            _ => Ending::Failed,
        };
        Some(AttemptReport { receipt: Some(mdn()), ..answer(outcome)? })
    }

    fn reach_partner(
        &self,
        attempt: &ClaimedDelivery,
        message_id: &str,
        packed: Vec<u8>,
    ) -> ReceiptVerdict {
        let delivery = attempt.lease.delivery;
        if let Some((first, finding)) = self.remote.borrow().requests.get(message_id) {
            assert!(*first == packed, "{message_id} came again with other bytes");
            self.count("request repeated");
            return *finding;
        }
        let finding =
            if self.misbehaves() { ReceiptVerdict::Rejected } else { ReceiptVerdict::Confirmed };
        self.remote.borrow_mut().requests.insert(message_id.into(), (packed, finding));
        if finding == ReceiptVerdict::Confirmed {
            self.take_copy(attempt);
        }
        let (remote, prefix) = (self.remote.borrow(), format!("<{delivery}."));
        let sent = remote.requests.keys().filter(|other| other.starts_with(&prefix)).count() as u32;
        let asked = self.model.borrow().course(delivery).redeliveries + 1;
        assert!(sent <= asked, "{delivery} got a new Message-ID that nobody asked for");
        finding
    }

    fn make_receipt(
        self: &Rc<Self>,
        delivery: DeliveryId,
        message_id: &str,
        finding: ReceiptVerdict,
    ) {
        let remote = &mut *self.remote.borrow_mut();
        remote.receipts_made += 1;
        remote.receipts.insert(remote.receipts_made, (delivery, message_id.into(), finding));
        self.executor.spawn(self.clone().post_receipt(remote.receipts_made));
    }

    pub fn post_receipts_again(self: &Rc<Self>) {
        for &number in self.remote.borrow().receipts.keys() {
            self.executor.spawn(self.clone().post_receipt(number));
        }
    }

    async fn post_receipt(self: Rc<Self>, number: u64) {
        let _call = self.model.borrow().calls.clone();
        let delay = if self.misbehaves() { secs(100) } else { self.some_time(secs(20)) };
        self.executor.sleep(delay).await;
        let (delivery, request_id, finding) = self.remote.borrow().receipts[&number].clone();
        let state = self.model.borrow().delivery(delivery).map(|delivery| delivery.state);
        match state {
            Some(DeliveryState::Delivering) => self.count("receipt before the answer"),
            Some(DeliveryState::Failed) => self.count("receipt too late"),
            _ => {}
        }
        let is_positive = finding == ReceiptVerdict::Confirmed;
        let report = ReceiptReport {
            request_id,
            verdict: finding,
            code: "receipt".into(),
            is_positive,
            text: "MDN".into(),
            receipt: mdn(),
        };
        match self.cluster.node(delivery.message).receipt(delivery, &report, None).await {
            Ok(()) => self.model.borrow().check_receipt(delivery, &report),
            Err(error) => assert!(self.model.borrow().is_gone(delivery.message), "{error}"),
        }
        self.remote.borrow_mut().receipts.remove(&number);
    }
}
