//! Which backend the shards do their I/O with.

use std::path::Path;

use crate::backend::{Backend, Unavailable};

#[derive(Debug, thiserror::Error)]
#[error("io_uring cannot be used, since {0}; start with `--io auto`, which works anywhere")]
pub struct NoIoUring(Unavailable);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum IoChoice {
    /// io_uring where it works, and otherwise epoll.
    #[default]
    Auto,
    Only(Backend),
}

impl IoChoice {
    /// `file` is one beside those that the shards will open, if they open any. It logs the result.
    pub fn resolve(self, file: Option<&Path>) -> Result<Backend, NoIoUring> {
        let check = || Backend::check_io_uring(file);
        let (backend, why) = match self {
            IoChoice::Only(Backend::Epoll) => (Backend::Epoll, None),
            IoChoice::Only(Backend::IoUring) => {
                (check().map(|()| Backend::IoUring).map_err(NoIoUring)?, None)
            }
            IoChoice::Auto => match check() {
                Ok(()) => (Backend::IoUring, None),
                Err(why) => (Backend::Epoll, Some(format!(", and not io_uring, since {why}"))),
            },
        };
        tracing::info!("I/O uses {}{}", backend.name(), why.unwrap_or_default());
        Ok(backend)
    }
}
