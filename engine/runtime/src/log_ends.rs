//! Keeps the file that says how far each log has come up to date.

use std::sync::{Mutex, PoisonError};

use consign_log::{LogEnd, log_ends_path, overwrite_log_ends, write_log_ends};

use crate::shared::Shared;

#[derive(Default)]
pub(crate) struct LogEndsWriter(Mutex<Written>);

#[derive(Default)]
struct Written {
    ends: Vec<LogEnd>,
    has_failed: bool,
}

impl LogEndsWriter {
    /// Only once every shard has recovered. Without `sync` it outlasts the process, but perhaps not
    /// a power cut. No message depends on it, so a failure is only logged.
    pub fn record(&self, shared: &Shared, sync: bool) {
        let mut written = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let ends: Vec<LogEnd> =
            shared.durable.iter().map(|durable| durable.mark().into()).collect();
        if ends == written.ends && !sync {
            return;
        }
        let (data, manifest) = (shared.data.path(), shared.data.manifest());
        let result = if sync {
            write_log_ends(data, manifest, &ends)
        } else {
            overwrite_log_ends(data, manifest, &ends)
        };
        match result {
            Ok(()) => *written = Written { ends, has_failed: false },
            Err(_) if written.has_failed => {}
            Err(error) => {
                written.has_failed = true;
                let path = log_ends_path(data, manifest);
                tracing::warn!(
                    "cannot write {}: {error}; a log that loses its end may go unnoticed",
                    path.display()
                );
            }
        }
    }
}
