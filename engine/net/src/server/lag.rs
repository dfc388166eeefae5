//! How far a client has fallen behind, which decides who gives way when something runs short.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_lite::future::or;

use consign_reactor::Signal;

/// A burst of bytes excuses a pause of this length at most.
pub(super) const HEAD_START_MAX: Duration = Duration::from_secs(2);
/// A shorter lag is put down to the network.
pub(super) const LAG_MIN: Duration = Duration::from_millis(500);

/// Follows the requests of one connection. Clones share their state.
#[derive(Clone, Default)]
pub struct Lag(Rc<State>);

#[derive(Default)]
struct State {
    /// Seconds spent waiting for the client, less those that its bytes have earned.
    behind: Cell<f64>,
    waiting_since: Cell<Option<Instant>>,
    is_shed: Cell<bool>,
    shed: Signal,
}

impl Lag {
    /// `None` unless we are waiting for the client and it is behind the least pace.
    pub fn behind(&self, now: Instant) -> Option<Duration> {
        let waited = now.saturating_duration_since(self.0.waiting_since.get()?);
        let behind = Duration::try_from_secs_f64(self.0.behind.get() + waited.as_secs_f64());
        behind.ok().filter(|behind| *behind >= LAG_MIN && !self.is_shed())
    }

    /// Ends the request's wait for its client, now or when it next waits.
    pub fn shed(&self) {
        self.0.is_shed.set(true);
        self.0.shed.raise();
    }

    pub fn is_shed(&self) -> bool {
        self.0.is_shed.get()
    }

    /// For a new request, and for its answer.
    pub(super) fn restart(&self) {
        self.0.behind.set(0.0);
        self.0.is_shed.set(false);
        self.0.shed.lower();
    }

    pub(super) fn earn(&self, bytes: usize, bytes_per_second: u32) {
        let behind = self.0.behind.get() - bytes as f64 / f64::from(bytes_per_second.max(1));
        self.0.behind.set(behind.max(-HEAD_START_MAX.as_secs_f64()));
    }

    /// Runs `work`, which waits for the client. `None` if the request is shed first.
    pub(super) async fn wait_for<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        let _waiting = Waiting(&self.0);
        let timed = poll_fn(|cx| {
            let polled = work.as_mut().poll(cx);
            if polled.is_pending() && self.0.waiting_since.get().is_none() {
                self.0.waiting_since.set(Some(Instant::now()));
            }
            polled.map(Some)
        });
        let shed = async {
            if !self.is_shed() {
                self.0.shed.wait().await;
            }
            None
        };
        or(shed, timed).await
    }
}

/// Books the time of a wait, also of one that is cancelled.
struct Waiting<'a>(&'a State);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(since) = self.0.waiting_since.take() {
            self.0.behind.update(|behind| behind + since.elapsed().as_secs_f64());
        }
    }
}
