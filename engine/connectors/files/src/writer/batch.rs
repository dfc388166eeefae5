//! Group commit for blocking work: what gathers while earlier work runs becomes one job, and so
//! shares its directory syncs and its thread switches.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use crate::folder::Folder;

const BATCH_SIZE_MAX: usize = 64;
/// Fewer than this wait for a batch under way, rather than pay for a directory sync of their own.
const FURTHER_WORKER_ITEMS_MIN: usize = 8;
/// Batches under way at once. A disk merges the flushes of those that overlap.
const WORKERS_MAX: usize = 3;

/// Its queue is bounded by the target's `concurrency`.
pub struct Batcher<In, Out> {
    folder: Arc<Folder>,
    /// Gives one result for each item, in order.
    work: fn(&Folder, Vec<In>) -> Vec<Out>,
    waiting: RefCell<VecDeque<(In, oneshot::Sender<Out>)>>,
    workers: Cell<usize>,
    /// A worker has been spawned and has yet to take its first batch.
    gathering: Cell<bool>,
}

impl<In: Send + 'static, Out: Send + 'static> Batcher<In, Out> {
    pub fn new(folder: Arc<Folder>, work: fn(&Folder, Vec<In>) -> Vec<Out>) -> Rc<Self> {
        Rc::new(Self {
            folder,
            work,
            waiting: RefCell::default(),
            workers: Cell::new(0),
            gathering: Cell::new(false),
        })
    }

    pub async fn run(self: &Rc<Self>, item: In) -> Out {
        let (done, result) = oneshot::async_channel();
        self.waiting.borrow_mut().push_back((item, done));
        self.add_worker();
        result.await.expect("every item of a batch gets a result")
    }

    fn add_worker(self: &Rc<Self>) {
        let is_worth_it =
            self.workers.get() == 0 || self.waiting.borrow().len() >= FURTHER_WORKER_ITEMS_MIN;
        if is_worth_it && self.workers.get() < WORKERS_MAX && !self.gathering.replace(true) {
            self.workers.set(self.workers.get() + 1);
            consign_reactor::spawn(Rc::clone(self).worker());
        }
    }

    async fn worker(self: Rc<Self>) {
        // A new task may run at once. The others that the same commit woke should join first.
        futures_lite::future::yield_now().await;
        self.gathering.set(false);
        loop {
            let count = self.waiting.borrow().len().min(BATCH_SIZE_MAX);
            if count == 0 {
                return self.workers.set(self.workers.get() - 1);
            }
            let (items, waiters): (Vec<_>, Vec<_>) =
                self.waiting.borrow_mut().drain(..count).unzip();
            if !self.waiting.borrow().is_empty() {
                self.add_worker();
            }
            let work = self.work;
            let results = self.folder.run(move |folder| work(folder, items)).await;
            for (waiter, result) in waiters.into_iter().zip(results) {
                let _ = waiter.send(result);
            }
        }
    }
}
