//! Which backend the shards do their I/O with.

use consign_log::DataDir;
use consign_reactor::Backend;

use crate::error::StartError;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum IoChoice {
    /// io_uring where it works, and otherwise epoll.
    #[default]
    Auto,
    Only(Backend),
}

impl IoChoice {
    /// It logs the result.
    pub(crate) fn resolve(self, data: &DataDir) -> Result<Backend, StartError> {
        let check = || Backend::check_io_uring(Some(&data.manifest_path()));
        let (backend, why) = match self {
            IoChoice::Only(Backend::Epoll) => (Backend::Epoll, None),
            IoChoice::Only(Backend::IoUring) => {
                (check().map(|()| Backend::IoUring).map_err(StartError::NoIoUring)?, None)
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
