//! Wakes one task from another on the same shard.

use std::cell::Cell;
use std::task::{Poll, Waker};

#[derive(Default)]
pub struct Signal {
    is_raised: Cell<bool>,
    waiter: Cell<Option<Waker>>,
}

impl Signal {
    pub fn raise(&self) {
        self.is_raised.set(true);
        if let Some(waiter) = self.waiter.take() {
            waiter.wake();
        }
    }

    pub fn lower(&self) {
        self.is_raised.set(false);
    }

    /// Returns at once if it has been raised since the last wait.
    pub async fn wait(&self) {
        std::future::poll_fn(|context| {
            if self.is_raised.take() {
                return Poll::Ready(());
            }
            self.waiter.set(Some(context.waker().clone()));
            Poll::Pending
        })
        .await;
    }
}
