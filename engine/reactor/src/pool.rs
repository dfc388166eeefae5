//! Threads for blocking work, awaited from a reactor.
//!
//! A call to a file server can block for ever. So each user of the threads has a [`Share`] that
//! limits how many it occupies, and a thread is started whenever none is idle. Calls that hang use
//! up their own share and delay nobody else.

use std::cell::RefCell;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use async_lock::Semaphore;
use crossbeam_channel::{Receiver, Sender};
use futures_lite::FutureExt;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::time::sleep;

const GENERAL_THREADS_MAX: usize = 8;
const RESOLVER_THREADS_MAX: usize = 8;
/// A thread that has had no work for this long ends.
const IDLE_TIME_MAX: Duration = Duration::from_secs(30);
const THREAD_START_RETRY: Duration = Duration::from_secs(1);

type Job = Box<dyn FnOnce() + Send>;

/// A channel without capacity: a job can be sent only while a thread waits for one.
static IDLE_THREADS: LazyLock<(Sender<Job>, Receiver<Job>)> =
    LazyLock::new(|| crossbeam_channel::bounded(0));
static GENERAL: LazyLock<Share> = LazyLock::new(|| Share::new(GENERAL_THREADS_MAX));
static RESOLVERS: LazyLock<Share> = LazyLock::new(|| Share::new(RESOLVER_THREADS_MAX));

/// What a job of [`Share::run_watched`] tells its watcher.
#[derive(Default)]
struct Watch {
    has_progressed: AtomicBool,
    is_suspended: AtomicBool,
}

thread_local! {
    /// That of the watched job that this thread is running.
    static WATCH: RefCell<Arc<Watch>> = RefCell::default();
}

/// As [`Share::run`], for work that touches no directory of a source or target.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    GENERAL.run(work).await
}

pub async fn resolve(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    let name = host.to_owned();
    RESOLVERS.run(move || Ok((name, port).to_socket_addrs()?.collect())).await
}

/// Lets a long job of [`Share::run_watched`] say that it has not hung.
pub fn note_progress() {
    WATCH.with_borrow(|watch| watch.has_progressed.store(true, Ordering::Relaxed));
}

/// Runs a part of a job of [`Share::run_watched`] that never counts as hung, however long it takes.
pub fn unwatched<T>(part: impl FnOnce() -> T) -> T {
    let watch = WATCH.with_borrow(Arc::clone);
    watch.is_suspended.store(true, Ordering::Release);
    let result = part();
    note_progress();
    watch.is_suspended.store(false, Ordering::Release);
    result
}

/// The right to occupy a number of threads. Clones count together.
#[derive(Clone)]
pub struct Share(Arc<Semaphore>);

impl Share {
    pub fn new(threads_max: usize) -> Self {
        Self(Arc::new(Semaphore::new(threads_max)))
    }

    /// Runs `work` off the reactor, once the share has room. Work that has started runs to its end
    /// even if this future is dropped. A panic in it continues in the caller.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        finish(self.start(work).await).await
    }

    /// As [`Self::run`], and calls `on_hang` once if `work` goes for `timeout` without ending or
    /// calling [`note_progress`]. It still waits for the end, since a system call cannot be undone.
    pub async fn run_watched<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        timeout: Duration,
        on_hang: impl FnOnce(),
    ) -> T {
        let state = Arc::new(Watch::default());
        let shared = Arc::clone(&state);
        let watched = move || {
            WATCH.set(shared);
            work()
        };
        let result = self.start(watched).await;
        let watch = async {
            sleep(timeout).await;
            while state.is_suspended.load(Ordering::Acquire)
                || state.has_progressed.swap(false, Ordering::Relaxed)
            {
                sleep(timeout).await;
            }
            on_hang();
            std::future::pending().await
        };
        finish(result).or(watch).await
    }

    async fn start<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> oneshot::AsyncReceiver<thread::Result<T>> {
        let permit = self.0.acquire_arc().await;
        let (done, result) = oneshot::async_channel();
        let mut job: Job = Box::new(move || {
            let outcome = catch_unwind(AssertUnwindSafe(work));
            drop(permit);
            drop(done.send(outcome));
        });
        while let Err(returned) = hand_over(job) {
            job = returned;
            sleep(THREAD_START_RETRY).await;
        }
        result
    }
}

async fn finish<T>(result: oneshot::AsyncReceiver<thread::Result<T>>) -> T {
    result.await.expect("a started job always ends").unwrap_or_else(|panic| resume_unwind(panic))
}

/// Gives the job back if no thread is idle and none can be started.
fn hand_over(job: Job) -> Result<(), Job> {
    let Err(refused) = IDLE_THREADS.0.try_send(job) else { return Ok(()) };
    let (sender, first_job) = crossbeam_channel::bounded::<Job>(1);
    let serve = move || {
        unpin();
        let mut next = first_job.recv().ok();
        while let Some(job) = next {
            job();
            next = IDLE_THREADS.1.recv_timeout(IDLE_TIME_MAX).ok();
        }
    };
    if let Err(error) = thread::Builder::new().name("blocking".into()).spawn(serve) {
        tracing::warn!("cannot start a thread: {error}; raise the limit on threads");
    }
    sender.send(refused.into_inner()).map_err(|unsent| unsent.into_inner())
}

/// A thread inherits the single core of the shard that started it. This gives it those of the
/// process.
pub fn unpin() {
    let cores: rustix::io::Result<CpuSet> = sched_getaffinity(Some(rustix::process::getpid()));
    if let Err(error) = cores.and_then(|cores| sched_setaffinity(None, &cores)) {
        tracing::debug!("a helper thread stays on one core: {error}");
    }
}
