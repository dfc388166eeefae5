//! Wakes every glommio executor a few times a second, from outside.
//!
//! When a thread loses its core for a whole preemption period just before glommio runs its tasks,
//! the executor runs none, concludes that it is idle, and sleeps with work ready. Only a further
//! event ends that sleep, and during recovery none would ever come.

use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::task::{Poll, Waker};
use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(250);

/// `None` until the thread has been started, which then runs for as long as the process does.
static WAKERS: Mutex<Option<Vec<Weak<Waker>>>> = Mutex::new(None);

/// The calling task is woken, and so its executor, until the result is dropped.
pub(crate) async fn start() -> io::Result<Arc<Waker>> {
    let waker = Arc::new(poll_fn(|context| Poll::Ready(context.waker().clone())).await);
    let mut wakers = WAKERS.lock().unwrap_or_else(PoisonError::into_inner);
    if wakers.is_none() {
        std::thread::Builder::new().name("shard-wakeup".into()).spawn(keep_waking)?;
    }
    wakers.get_or_insert_default().push(Arc::downgrade(&waker));
    Ok(waker)
}

fn keep_waking() {
    loop {
        std::thread::sleep(INTERVAL);
        let mut wakers = WAKERS.lock().unwrap_or_else(PoisonError::into_inner);
        let wake = |waker: &Weak<Waker>| waker.upgrade().inspect(|it| it.wake_by_ref()).is_some();
        wakers.get_or_insert_default().retain(wake);
    }
}
