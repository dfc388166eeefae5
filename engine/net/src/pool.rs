//! Threads for blocking work, shared by the whole process and awaited from glommio.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Sender, TrySendError};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// These threads mostly wait for syncs, which a disk serves better in parallel.
const FILE_THREADS_PER_CORE: usize = 4;
const FILE_THREADS_MIN: usize = 16;
const RESOLVER_THREADS: usize = 8;
const QUEUED_JOBS_MAX: usize = 4096;
const FULL_QUEUE_PAUSE: Duration = Duration::from_millis(1);

static FILES: LazyLock<Pool> = LazyLock::new(|| {
    let cores = process_cores().map_or(1, |cores| cores.count() as usize);
    Pool::start("blocking", FILE_THREADS_MIN.max(cores * FILE_THREADS_PER_CORE))
});
/// Apart from `FILES`, so that a dead resolver cannot hold up a sync.
static RESOLVERS: LazyLock<Pool> = LazyLock::new(|| Pool::start("resolver", RESOLVER_THREADS));

/// Runs `work` off the reactor. Once queued it runs to its end, even if this future is dropped.
/// A panic in it continues in the caller.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    FILES.run(work).await
}

pub(crate) async fn resolve(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    let name = Arc::<str>::from(host);
    // Look-ups that timed out in the queue are skipped, or a dead resolver would never catch up.
    let wanted = Arc::downgrade(&name);
    let look_up = move || match wanted.upgrade() {
        Some(name) => Ok((&*name, port).to_socket_addrs()?.collect()),
        None => Ok(Vec::new()),
    };
    RESOLVERS.run(look_up).await
}

type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    jobs: Sender<Job>,
}

impl Pool {
    fn start(name: &str, threads: usize) -> Self {
        let (jobs, queue) = crossbeam_channel::bounded::<Job>(QUEUED_JOBS_MAX);
        for _ in 0..threads {
            let queue = queue.clone();
            let work = move || {
                unpin();
                queue.iter().for_each(|job| job());
            };
            if let Err(error) = thread::Builder::new().name(name.to_owned()).spawn(work) {
                tracing::warn!("cannot start a {name} thread: {error}; raise the limit on threads");
            }
        }
        Self { jobs }
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let (done, result) = oneshot::async_channel();
        let mut job: Job = Box::new(move || drop(done.send(catch_unwind(AssertUnwindSafe(work)))));
        loop {
            match self.jobs.try_send(job) {
                Ok(()) => break,
                Err(TrySendError::Full(returned)) => job = returned,
                Err(TrySendError::Disconnected(_)) => panic!("no thread of the pool could start"),
            }
            glommio::timer::sleep(FULL_QUEUE_PAUSE).await;
        }
        result.await.expect("a queued job always runs").unwrap_or_else(|panic| resume_unwind(panic))
    }
}

fn process_cores() -> rustix::io::Result<CpuSet> {
    sched_getaffinity(Some(rustix::process::getpid()))
}

/// A thread inherits the single core of the shard that started it. This gives it those of the
/// process.
pub(crate) fn unpin() {
    if let Err(error) = process_cores().and_then(|cores| sched_setaffinity(None, &cores)) {
        tracing::debug!("a helper thread stays on one core: {error}");
    }
}
