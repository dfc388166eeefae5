//! A node's own directory. Nothing in it is needed once the node has stopped.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::StartError;

/// After `kill -9` the kernel may release the lock a little late.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const INSTANCE_FILE: &str = "node-instance";

pub(crate) struct Scratch {
    pub path: PathBuf,
    /// Lasts as long as the directory, so that a restart need not wait for its old session to run out.
    pub instance: String,
    _lock: File,
}

impl Scratch {
    pub fn open(path: &Path) -> Result<Scratch, StartError> {
        let failed = |cause| StartError::Scratch { path: path.into(), cause };
        consign_durable::create_directory(path, 0o750).map_err(failed)?;
        let lock = lock(&path.join("lock")).map_err(failed)?;
        let file = path.join(INSTANCE_FILE);
        let instance = match fs::read_to_string(&file) {
            Ok(known) if !known.is_empty() => known,
            _ => {
                let new = format!("{:032x}", fastrand::u128(..));
                fs::write(&file, &new).map_err(failed).map(|()| new)?
            }
        };
        Ok(Scratch { path: std::path::absolute(path).map_err(failed)?, instance, _lock: lock })
    }
}

fn lock(path: &Path) -> io::Result<File> {
    let (file, started) = (File::create(path)?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(_) if started.elapsed() > LOCK_TIMEOUT => {
                return Err(io::Error::other("it is in use by another Consign process"));
            }
            Err(_) => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}
