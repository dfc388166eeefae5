//! The threads on which the SSH and S3 libraries run. They need tokio, which a shard does not have,
//! and their cryptography should not hold a shard up.

use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

/// One thread for each core, started on first use, so a hub without these connectors has none.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    // The caller may be a shard, whose single core new threads would count and inherit.
    let build = || {
        consign_reactor::pool::unpin();
        let mut builder = Builder::new_multi_thread();
        builder.thread_name("remote").enable_all().build()
    };
    let built = std::thread::spawn(build).join().ok().and_then(Result::ok);
    built.expect("the operating system refused a thread")
});

/// Work on the `remote` threads. Any thread may await it, and dropping it cancels the work.
#[must_use = "dropping it cancels the work"]
pub struct Task<T>(JoinHandle<T>);

/// Starts `work` at once. It may use tokio's sockets, timers and `spawn`.
pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Task<T> {
    Task(RUNTIME.spawn(work))
}

impl Task<()> {
    /// Lets the work go on to its end, with nobody waiting for it.
    pub fn detach(self) {
        RUNTIME.spawn(self);
    }
}

impl<T> Future for Task<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        // Only a drop cancels the work, so the error is always its panic.
        let resume = |error: tokio::task::JoinError| std::panic::resume_unwind(error.into_panic());
        Pin::new(&mut self.0).poll(context).map(|result| result.unwrap_or_else(resume))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
