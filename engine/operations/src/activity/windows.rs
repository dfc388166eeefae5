//! The samples that are kept.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::sample::ActivitySample;

/// Samples for each window, oldest first.
#[derive(Default)]
pub(crate) struct Activity(Mutex<[VecDeque<ActivitySample>; 3]>);

impl Activity {
    pub fn windows(&self) -> MutexGuard<'_, [VecDeque<ActivitySample>; 3]> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
