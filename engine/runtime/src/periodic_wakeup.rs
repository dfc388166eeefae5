//! Wakes every shard a few times a second, from outside.
//!
//! When a thread loses its core for a whole preemption period just before glommio 0.9 runs its
//! tasks, the executor runs none, concludes that it is idle, and sleeps with work ready. Only a
//! further event ends that sleep, and during recovery none would ever come.

use std::future::poll_fn;
use std::io;
use std::sync::mpsc;
use std::task::{Poll, Waker};
use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(crate) struct PeriodicWakeup(mpsc::Sender<Waker>);

impl PeriodicWakeup {
    /// Its thread ends with the process.
    pub fn start() -> io::Result<PeriodicWakeup> {
        let (sender, joined) = mpsc::channel();
        std::thread::Builder::new().name("shard-wakeup".into()).spawn(move || {
            let mut wakers: Vec<Waker> = Vec::new();
            loop {
                std::thread::sleep(INTERVAL);
                wakers.extend(joined.try_iter());
                wakers.iter().for_each(Waker::wake_by_ref);
            }
        })?;
        Ok(PeriodicWakeup(sender))
    }

    /// From now on the calling task is woken, and so its executor.
    pub async fn join(self) {
        let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
        let _ = self.0.send(waker);
    }
}
