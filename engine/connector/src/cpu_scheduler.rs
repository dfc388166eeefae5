//! Shares a shard's core between CPU-bound jobs and its I/O.
//!
//! A reactor runs many ready tasks before it looks at I/O, glommio for up to 100 ms. So a crowd of RSA
//! operations would starve the commits. A semaphore is no cure: a newcomer can take the permit from a
//! woken waiter, who then starts again at the back.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use futures_lite::future::yield_now;

use consign_reactor::{Signal, pause};

/// Jobs run back to back for a slice, and what they append shares a commit.
const SLICE_MIN: Duration = Duration::from_millis(1);
const SLICE_MAX: Duration = Duration::from_millis(8);
/// Behind a long queue a longer slice adds little to anyone's wait, and saves commits.
const SLICE_PER_WAITER: Duration = Duration::from_micros(300);
const SHORT_SLICES_TIME: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) struct CpuScheduler {
    /// Each belongs to a connection or an attempt, which bounds them.
    waiting: RefCell<VecDeque<oneshot::Sender<()>>>,
    /// The time that jobs have taken since they last let the reactor run.
    computed: Cell<Duration>,
    shortened_at: Cell<Option<Instant>>,
    wanted: Signal,
}

impl CpuScheduler {
    /// First come, first served.
    pub async fn wait(&self) {
        if self.is_slice_over() || !self.waiting.borrow().is_empty() {
            let (sender, turn) = oneshot::async_channel();
            self.waiting.borrow_mut().push_back(sender);
            self.wanted.raise();
            let _ = turn.await;
        }
    }

    /// Runs the job, and counts its time towards the slice.
    pub fn measure<T>(&self, job: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = job();
        self.computed.update(|earlier| earlier + started.elapsed());
        if self.is_slice_over() {
            self.wanted.raise();
        }
        result
    }

    /// Keeps the slices short for a while. A delivery takes a dozen passes of the reactor, so a
    /// target with few credits falls behind when those are rare.
    pub fn shorten_slices(&self) {
        self.shortened_at.set(Some(Instant::now()));
    }

    fn is_slice_over(&self) -> bool {
        let computed = self.computed.get();
        let earned = SLICE_PER_WAITER * self.waiting.borrow().len() as u32;
        let is_shortened =
            || self.shortened_at.get().is_some_and(|at| at.elapsed() < SHORT_SLICES_TIME);
        computed >= SLICE_MIN && (computed >= earned.min(SLICE_MAX) || is_shortened())
    }

    /// Lets the waiting jobs run one by one, for as long as the shard does.
    pub async fn run(&self) {
        loop {
            if self.is_slice_over() {
                pause().await;
                self.computed.take();
            }
            let next = self.waiting.borrow_mut().pop_front();
            match next {
                Some(next) => {
                    let _ = next.send(());
                    yield_now().await;
                }
                None => self.wanted.wait().await,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;

    #[test]
    fn one_who_comes_again_does_not_overtake_those_who_wait() {
        let order = consign_reactor::run(consign_reactor::Backend::available()[0], async {
            let (scheduler, order) =
                (Rc::new(CpuScheduler::default()), Rc::new(RefCell::new(Vec::new())));
            let runner = scheduler.clone();
            consign_reactor::spawn(async move { runner.run().await });
            let start = |name| {
                let (scheduler, order) = (scheduler.clone(), order.clone());
                consign_reactor::spawn(async move {
                    for _ in 0..3 {
                        scheduler.wait().await;
                        scheduler.measure(|| std::thread::sleep(SLICE_MIN));
                        order.borrow_mut().push(name);
                    }
                })
            };
            // With the slice used up, all three queue before any runs.
            scheduler.measure(|| std::thread::sleep(SLICE_MIN));
            for task in ['a', 'b', 'c'].map(start) {
                task.await;
            }
            order.take()
        })
        .unwrap();
        let (first, rest) = order.split_at(3);
        assert!(rest.chunks(3).all(|round| round == first), "{order:?}");
        assert!(['a', 'b', 'c'].iter().all(|name| first.contains(name)), "{order:?}");
    }
}
