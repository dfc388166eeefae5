//! Any number of timers on a few of glommio's.
//!
//! glommio-ng 0.12 registers a timer anew at each poll, scans all timers at each pass, and stalls
//! when there are first more than 256. After 2³² registrations it can no longer cancel one. So our
//! timers wait in a table of their own. An *alarm* is a task that sleeps on one timer of glommio's,
//! polls it twice and never cancels it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

/// A timer shares an alarm that comes at most this much after it, or half its wait if that is less.
const LATENESS_MAX: Duration = Duration::from_millis(1);
/// With the above, this keeps the number of alarms under 256.
const ALARM_WAIT_MAX: Duration = Duration::from_millis(200);
/// Keeps a deadline from overflowing.
const WAIT_MAX: Duration = Duration::from_hours(24 * 365 * 30);

/// A deadline, and a number that makes it unique.
type Key = (Instant, u64);

#[derive(Default)]
struct Timers {
    waiting: BTreeMap<Key, Waker>,
    last_number: u64,
    /// When each alarm is due, the earliest last.
    alarms: Vec<Instant>,
}

thread_local! {
    static TIMERS: RefCell<Timers> = RefCell::default();
}

/// For a new executor. The alarms of an earlier one on this thread will never come.
pub(crate) fn reset() {
    drop(TIMERS.take());
}

pub(crate) struct Timer {
    duration: Duration,
    key: Option<Key>,
}

impl Timer {
    /// The time counts from the first poll.
    pub fn after(duration: Duration) -> Timer {
        Timer { duration: duration.min(WAIT_MAX), key: None }
    }
}

impl Future for Timer {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if let Some(key) = self.key {
            return TIMERS.with_borrow_mut(|timers| match timers.waiting.get_mut(&key) {
                Some(waker) => {
                    waker.clone_from(context.waker());
                    Poll::Pending
                }
                None => Poll::Ready(()),
            });
        }
        let deadline = Instant::now() + self.duration;
        self.key = Some(TIMERS.with_borrow_mut(|timers| {
            timers.last_number += 1;
            let key = (deadline, timers.last_number);
            timers.waiting.insert(key, context.waker().clone());
            key
        }));
        ensure_alarm(deadline, self.duration);
        Poll::Pending
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            // The table may be gone, if the thread is ending.
            let _waker = TIMERS.try_with(|timers| timers.borrow_mut().waiting.remove(&key));
        }
    }
}

/// `wait` is the time until `deadline`.
fn ensure_alarm(deadline: Instant, wait: Duration) {
    let at = deadline - wait.saturating_sub(ALARM_WAIT_MAX);
    let latest = at + (wait / 2).min(LATENESS_MAX);
    if TIMERS.with_borrow(|timers| timers.alarms.last().is_none_or(|&next| next > latest)) {
        TIMERS.with_borrow_mut(|timers| timers.alarms.push(at));
        glommio::spawn_local(alarm(at, wait.min(ALARM_WAIT_MAX))).detach();
    }
}

async fn alarm(at: Instant, wait: Duration) {
    glommio::timer::sleep(wait).await;
    let now = Instant::now();
    TIMERS.with_borrow_mut(|timers| timers.alarms.retain(|&other| other != at));
    let take_due = |timers: &mut Timers| {
        timers
            .waiting
            .first_entry()
            .filter(|first| first.key().0 <= now)
            .map(|first| first.remove())
    };
    while let Some(waker) = TIMERS.with_borrow_mut(take_due) {
        waker.wake();
    }
    if let Some((next, _)) = TIMERS.with_borrow(|timers| timers.waiting.keys().next().copied()) {
        ensure_alarm(next, next.saturating_duration_since(now));
    }
}

#[cfg(test)]
mod tests {
    use futures_lite::future::poll_once;

    use super::*;
    use crate::{Backend, run};

    #[test]
    fn ever_earlier_timers_need_few_alarms_and_leave_nothing_behind() {
        let work = async {
            let mut timers: Vec<_> =
                (1..=10_000).rev().map(|n| Timer::after(Duration::from_micros(100 * n))).collect();
            for timer in &mut timers {
                poll_once(&mut *timer).await;
                poll_once(timer).await;
            }
            let counts =
                || TIMERS.with_borrow(|timers| (timers.waiting.len(), timers.alarms.len()));
            assert!(matches!(counts(), (10_000, 1..256)), "{:?}", counts());
            drop(timers);
            assert_eq!(counts().0, 0);
        };
        if Backend::available().contains(&Backend::IoUring) {
            run(Backend::IoUring, work).unwrap();
        }
    }
}
