//! Runs tasks on one thread, in an order that the seed picks, on a virtual clock.
//!
//! Time passes only while no task is ready.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use consign_model::Time;
use futures_lite::future::{BoxedLocal, yield_now};

const START: Time = Time(1_800_000_000_000);
/// More steps than this at one instant are a loop that never waits.
const STEPS_PER_INSTANT_MAX: u32 = 1_000_000;

type Ready = Arc<Mutex<Vec<usize>>>;
type Task = (BoxedLocal<()>, Waker);

struct TaskWaker(usize, Ready);

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.1.lock().unwrap().push(self.0);
    }
}

#[derive(Default)]
pub struct Executor {
    tasks: RefCell<Vec<Option<Task>>>,
    ready: Ready,
    timers: RefCell<BTreeMap<(Duration, u64), Waker>>,
    timers_set: Cell<u64>,
    elapsed: Cell<Duration>,
    steps_this_instant: Cell<u32>,
    /// How far the wall clock has been set, in milliseconds.
    skew: Cell<i64>,
    random: Cell<u64>,
    /// The longest that a disk operation or a note takes, in milliseconds.
    pub lag_max: Cell<u64>,
}

impl Executor {
    pub fn new(seed: u64) -> Executor {
        let random = fastrand::Rng::with_seed(seed).u64(..);
        Executor { random: Cell::new(random), ..Executor::default() }
    }

    pub fn number(&self, range: Range<u64>) -> u64 {
        let mut random = fastrand::Rng::with_seed(self.random.get());
        let number = random.u64(range);
        self.random.set(random.get_seed());
        number
    }

    pub fn percent(&self, chance: u64) -> bool {
        chance > 0 && self.number(0..100) < chance
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.number(0..choices.len() as u64) as usize].clone()
    }

    /// The wall clock, which can jump.
    pub fn now(&self) -> Time {
        Time((START + self.elapsed()).0.saturating_add_signed(self.skew.get()))
    }

    pub fn elapsed(&self) -> Duration {
        self.elapsed.get()
    }

    pub(super) fn shift_clock(&self, millis: i64) {
        self.skew.set(self.skew.get() + millis);
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        let mut tasks = self.tasks.borrow_mut();
        let waker = Waker::from(Arc::new(TaskWaker(tasks.len(), self.ready.clone())));
        self.ready.lock().unwrap().push(tasks.len());
        tasks.push(Some((Box::pin(task), waker)));
    }

    pub async fn sleep(&self, duration: Duration) {
        if duration.is_zero() {
            return yield_now().await;
        }
        let (until, mut is_set) = (self.elapsed() + duration, false);
        poll_fn(|context| {
            if self.elapsed() >= until {
                return Poll::Ready(());
            }
            if !std::mem::replace(&mut is_set, true) {
                let number = self.timers_set.replace(self.timers_set.get() + 1);
                self.timers.borrow_mut().insert((until, number), context.waker().clone());
            }
            Poll::Pending
        })
        .await;
    }

    /// The time that a disk operation or a note takes.
    pub async fn lag(&self) {
        let millis = if self.percent(25) { self.number(0..self.lag_max.get() + 1) } else { 0 };
        self.sleep(Duration::from_millis(millis)).await;
    }

    /// Polls one task. Returns false once nothing is left to do up to `until`.
    pub(super) fn step(&self, until: Duration) -> bool {
        let Some(number) = self.next_ready(until) else { return false };
        let steps = self.steps_this_instant.replace(self.steps_this_instant.get() + 1);
        assert!(steps < STEPS_PER_INSTANT_MAX, "a task runs without ever waiting");
        let task = self.tasks.borrow_mut().get_mut(number).and_then(Option::take);
        if let Some((mut future, waker)) = task
            && future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending()
        {
            self.tasks.borrow_mut()[number] = Some((future, waker));
        }
        true
    }

    fn next_ready(&self, until: Duration) -> Option<usize> {
        loop {
            let mut ready = self.ready.lock().unwrap();
            if !ready.is_empty() {
                let at = self.number(0..ready.len() as u64) as usize;
                return Some(ready.swap_remove(at));
            }
            drop(ready);
            let mut timers = self.timers.borrow_mut();
            let next = timers.first_key_value().map(|(&(at, _), _)| at).filter(|&at| at <= until);
            self.elapsed.set(next.unwrap_or(until).max(self.elapsed()));
            self.steps_this_instant.set(0);
            let next = next?;
            while let Some(timer) = timers.first_entry().filter(|timer| timer.key().0 == next) {
                timer.remove().wake();
            }
        }
    }

    /// Ends every task where it stands.
    pub(super) fn clear(&self) {
        drop(self.tasks.take());
        self.timers.take();
        self.ready.lock().unwrap().clear();
    }
}

/// Wakes the one task that waits for it.
#[derive(Default)]
pub struct Signal {
    is_raised: Cell<bool>,
    waiter: Cell<Option<Waker>>,
}

impl Signal {
    pub fn raise(&self) {
        self.is_raised.set(true);
        self.waiter.take().into_iter().for_each(Waker::wake);
    }

    pub async fn wait(&self) {
        poll_fn(|context| {
            if self.is_raised.take() {
                return Poll::Ready(());
            }
            self.waiter.set(Some(context.waker().clone()));
            Poll::Pending
        })
        .await;
    }
}
