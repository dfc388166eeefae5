//! The credits of one queue that no delivery waits for.
//!
//! A shard takes one while it admits a message, so that the claim is in the message's first record.
//! Asking the gate would take a further record and commit. The count is shared, and not dealt out in
//! blocks, so that no credit lies idle on one shard while another needs it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[derive(Debug, Clone, Default)]
pub struct SpareCredits(Arc<AtomicU32>);

impl SpareCredits {
    /// Says whether there was one. It goes back to the gate as a granted one does.
    pub fn take(&self) -> bool {
        self.0.try_update(Relaxed, Relaxed, |count| count.checked_sub(1)).is_ok()
    }

    pub(crate) fn count(&self) -> u32 {
        self.0.load(Relaxed)
    }

    pub(crate) fn add(&self, count: u32) {
        self.0.fetch_add(count, Relaxed);
    }

    pub(crate) fn take_all(&self) -> u32 {
        self.0.swap(0, Relaxed)
    }
}
