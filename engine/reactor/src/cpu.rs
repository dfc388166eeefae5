//! Shares a shard's core between CPU-bound jobs and its I/O, and between accepted work and new work.
//!
//! A reactor runs many ready tasks before it looks at I/O, glommio for up to 100 ms. So a crowd of RSA
//! operations would starve the commits. A semaphore is no cure: a newcomer can take the permit from a
//! woken waiter, who then starts again at the back.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures_lite::future::yield_now;

use crate::{Signal, pause, spawn};

/// Jobs run back to back for a slice, and what they append shares a commit.
const SLICE_MIN: Duration = Duration::from_millis(1);
const SLICE_MAX: Duration = Duration::from_millis(8);
/// Behind a long queue a longer slice adds little to anyone's wait, and saves commits.
const SLICE_PER_WAITER: Duration = Duration::from_micros(300);
/// A job that comes so long after the last one, with nobody waiting, begins a new slice.
const SLICE_GAP: Duration = Duration::from_micros(250);
const SHORT_SLICES_TIME: Duration = Duration::from_millis(250);
/// What a job counts for at least, since it stands for the request or the attempt around it.
const JOB_TIME_MIN: Duration = Duration::from_micros(40);
/// After so many jobs for accepted work, one for new work runs, so that a backlog shuts out no sender.
const ACCEPTED_IN_A_ROW_MAX: u32 = 4;

/// What a job is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// A delivery, or its receipt. It goes first, or a busy hub would take in more than it passes on.
    Accepted,
    New,
}

/// About how long the jobs that wait on one shard will take. Any thread may read it.
#[derive(Clone, Default)]
pub struct Backlog(Arc<AtomicU64>);

impl Backlog {
    pub fn of_this_shard() -> Backlog {
        current().backlog.clone()
    }

    pub fn time(&self) -> Duration {
        Duration::from_micros(self.0.load(Ordering::Relaxed))
    }
}

#[derive(Default)]
struct Scheduler {
    /// By [`Work`]. Each belongs to a connection or an attempt, which bounds them.
    waiting: RefCell<[VecDeque<oneshot::Sender<()>>; 2]>,
    accepted_in_a_row: Cell<u32>,
    /// The time that jobs have taken since they last let the reactor run.
    computed: Cell<Duration>,
    last_job_end: Cell<Option<Instant>>,
    shortened_at: Cell<Option<Instant>>,
    /// A moving average.
    job_time: Cell<Duration>,
    backlog: Backlog,
    wanted: Signal,
}

thread_local! {
    static SCHEDULER: RefCell<Rc<Scheduler>> = RefCell::default();
}

fn current() -> Rc<Scheduler> {
    SCHEDULER.with_borrow(Rc::clone)
}

/// For a new reactor.
pub(crate) fn start() {
    SCHEDULER.take();
    let scheduler = current();
    spawn(async move { scheduler.run().await });
}

/// Runs CPU-bound work of a millisecond or two. Jobs take turns, and I/O runs between them.
pub async fn compute<T>(work: Work, job: impl FnOnce() -> T) -> T {
    wait_for_turn(work).await;
    compute_now(job)
}

/// First come, first served, among those for the same kind of work.
pub async fn wait_for_turn(work: Work) {
    let scheduler = current();
    if scheduler.waiters() == 0
        && scheduler.last_job_end.get().is_some_and(|at| at.elapsed() > SLICE_GAP)
    {
        scheduler.computed.take();
    }
    if scheduler.is_slice_over() || scheduler.waiters() > 0 {
        let (sender, turn) = oneshot::async_channel();
        scheduler.waiting.borrow_mut()[work as usize].push_back(sender);
        scheduler.wanted.raise();
        let _ = turn.await;
    }
}

/// For the last steps of a message that has just had a turn, so that it need not queue again.
pub fn compute_now<T>(job: impl FnOnce() -> T) -> T {
    let (scheduler, started) = (current(), Instant::now());
    let result = job();
    let ended = Instant::now();
    scheduler.computed.update(|earlier| earlier + (ended - started).max(JOB_TIME_MIN));
    scheduler.last_job_end.set(Some(ended));
    scheduler.job_time.update(|mean| (mean * 15 + (ended - started)) / 16);
    result
}

/// Keeps the slices short for a while. A delivery takes several passes of the reactor, so a target
/// with few credits falls behind when those are rare.
pub fn shorten_slices() {
    current().shortened_at.set(Some(Instant::now()));
}

impl Scheduler {
    fn waiters(&self) -> usize {
        self.waiting.borrow().iter().map(VecDeque::len).sum()
    }

    fn is_slice_over(&self) -> bool {
        let computed = self.computed.get();
        let earned = SLICE_PER_WAITER * self.waiters() as u32;
        let is_shortened =
            || self.shortened_at.get().is_some_and(|at| at.elapsed() < SHORT_SLICES_TIME);
        computed >= SLICE_MIN && (computed >= earned.min(SLICE_MAX) || is_shortened())
    }

    fn next_waiter(&self) -> Option<oneshot::Sender<()>> {
        let [accepted, new] = &mut *self.waiting.borrow_mut();
        let in_a_row = self.accepted_in_a_row.take();
        if accepted.is_empty() || in_a_row >= ACCEPTED_IN_A_ROW_MAX && !new.is_empty() {
            return new.pop_front();
        }
        self.accepted_in_a_row.set(in_a_row.saturating_add(1));
        accepted.pop_front()
    }

    /// Lets the waiting jobs run one by one, for as long as the reactor does.
    async fn run(&self) {
        loop {
            if self.is_slice_over() && self.waiters() > 0 {
                pause().await;
                self.computed.take();
            }
            let backlog = self.job_time.get() * self.waiters() as u32;
            self.backlog.0.store(backlog.as_micros() as u64, Ordering::Relaxed);
            match self.next_waiter() {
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
    use super::*;
    use crate::Backend;

    /// The names of the tasks, in the order in which their jobs ran.
    fn order_of(tasks: &[(char, Work)], jobs_each: usize) -> String {
        let all = async {
            let order = Rc::new(RefCell::new(String::new()));
            let start = |&(name, work): &(char, Work)| {
                let order = order.clone();
                spawn(async move {
                    for _ in 0..jobs_each {
                        compute(work, || std::thread::sleep(SLICE_MAX)).await;
                        order.borrow_mut().push(name);
                    }
                })
            };
            // With the slice used up, all queue before any runs.
            compute_now(|| std::thread::sleep(SLICE_MAX));
            // On a busy machine the first task may come so late that it would begin a new slice.
            current().last_job_end.take();
            for task in tasks.iter().map(start).collect::<Vec<_>>() {
                task.await;
            }
            order.take()
        };
        crate::run(Backend::available()[0], all).unwrap()
    }

    #[test]
    fn one_who_comes_again_does_not_overtake_those_who_wait() {
        let order = order_of(&['a', 'b', 'c'].map(|name| (name, Work::New)), 3);
        assert_eq!(order, order[..3].repeat(3));
        assert!("abc".chars().all(|name| order[..3].contains(name)), "{order}");
    }

    #[test]
    fn accepted_work_goes_first_and_still_leaves_turns_to_new_work() {
        let tasks = [&[('n', Work::New); 3][..], &[('a', Work::Accepted); 9]].concat();
        assert_eq!(order_of(&tasks, 1), "aaaanaaaanan");
    }
}
