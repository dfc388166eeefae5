//! The two ways to do I/O, and whether this machine allows the quicker one.

use std::cell::Cell;
use std::io;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// glommio demands it.
const LOCKED_BYTES_MIN: u64 = 512 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    /// glommio, for sockets and files alike.
    IoUring,
    /// tokio's single-threaded runtime for sockets, and the [`pool`](crate::pool) for files.
    Epoll,
}

/// Why [`Backend::IoUring`] cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("this machine refuses it: {0}")]
    Refused(io::Error),
    #[error("it needs 512 KiB of locked memory, and this process may have {0} KiB")]
    LockedMemory(u64),
    #[error("it cannot be set up here: {0}")]
    Setup(String),
    #[error("the data directory's file system refuses direct I/O")]
    NoDirectIo,
}

thread_local! {
    pub(crate) static CURRENT: Cell<Option<Backend>> = const { Cell::new(None) };
}

impl Backend {
    pub fn name(self) -> &'static str {
        match self {
            Backend::IoUring => "io-uring",
            Backend::Epoll => "epoll",
        }
    }

    pub(crate) fn current() -> Backend {
        CURRENT.get().expect("this thread runs no reactor")
    }

    /// Whether io_uring works in this process, and for files beside `file`, if one is given.
    pub fn check_io_uring(file: Option<&Path>) -> Result<(), Unavailable> {
        io_uring::IoUring::new(1).map_err(Unavailable::Refused)?;
        if let Some(bytes) =
            getrlimit(Resource::Memlock).current.filter(|&it| it < LOCKED_BYTES_MIN)
        {
            return Err(Unavailable::LockedMemory(bytes >> 10));
        }
        // This finds a kernel that is too old for one of the operations that glommio uses.
        glommio::LocalExecutorBuilder::default()
            .io_memory(0)
            .make()
            .map_err(|error| Unavailable::Setup(error.to_string()))?;
        let open = |file| rustix::fs::open(file, OFlags::DIRECT | OFlags::CLOEXEC, Mode::empty());
        match file.map(open) {
            Some(Err(Errno::INVAL)) => Err(Unavailable::NoDirectIo),
            _ => Ok(()),
        }
    }

    /// Those that work in this process, the quickest first.
    pub fn available() -> &'static [Backend] {
        match Backend::check_io_uring(None) {
            Ok(()) => &[Backend::IoUring, Backend::Epoll],
            Err(_) => &[Backend::Epoll],
        }
    }
}

/// Raises the soft limits on open files and locked memory to the hard ones.
pub fn raise_limits() {
    for resource in [Resource::Nofile, Resource::Memlock] {
        let maximum = getrlimit(resource).maximum;
        let _ = setrlimit(resource, Rlimit { current: maximum, maximum });
    }
}
