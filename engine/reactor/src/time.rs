//! Waiting for a time, and letting I/O have its turn.

use std::time::Duration;

use crate::backend::Backend;
use crate::glommio_timers::Timer;

/// It can end up to two milliseconds late, and never early.
pub async fn sleep(duration: Duration) {
    match Backend::current() {
        Backend::IoUring => Timer::after(duration).await,
        Backend::Epoll => tokio::time::sleep(duration).await,
    }
}

/// Lets the reactor look for I/O. A plain yield would not: it only rotates the ready tasks.
pub async fn pause() {
    match Backend::current() {
        Backend::IoUring => Timer::after(Duration::from_micros(1)).await,
        Backend::Epoll => tokio::task::yield_now().await,
    }
}
