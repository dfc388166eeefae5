//! Tasks, which stay on the thread that spawns them.

use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::FutureExt;

use crate::backend::Backend;

/// Awaiting it gives the task's result. Dropping it lets the task go on.
///
/// A task cannot be cancelled, because glommio leaks one that is dropped while it waits. So each
/// ends by itself, with its time-outs inside.
pub struct Task<T>(Handle<T>);

enum Handle<T> {
    Glommio(glommio::task::JoinHandle<T>),
    Tokio(tokio::task::JoinHandle<T>),
}

/// The task may begin to run before this returns. A panic in it ends the process, since other tasks
/// must not go on with state that it has left half changed.
pub fn spawn<T: 'static>(work: impl Future<Output = T> + 'static) -> Task<T> {
    // A large future would be copied at each call on its way into the task.
    let work = AssertUnwindSafe(Box::pin(work));
    let work = futures_lite::FutureExt::catch_unwind(work)
        .map(|result| result.unwrap_or_else(|_| std::process::abort()));
    Task(match Backend::current() {
        Backend::IoUring => Handle::Glommio(glommio::spawn_local(work).detach()),
        Backend::Epoll => Handle::Tokio(tokio::task::spawn_local(work)),
    })
}

impl<T> Unpin for Task<T> {}

impl<T> Future for Task<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let result = match &mut self.0 {
            Handle::Glommio(handle) => Pin::new(handle).poll(context),
            Handle::Tokio(handle) => Pin::new(handle).poll(context).map(Result::ok),
        };
        result.map(|result| result.expect("a task is never cancelled"))
    }
}
