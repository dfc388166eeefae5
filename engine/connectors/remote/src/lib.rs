//! What the SFTP and S3 connectors share.

pub mod poller;
mod reserved_names;
mod shared_targets;
mod threads;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use reserved_names::{Reservation, ReservedNames};
pub use shared_targets::SharedTargets;
pub use threads::{Task, spawn};

/// For a short lock, whose data stays usable after a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
