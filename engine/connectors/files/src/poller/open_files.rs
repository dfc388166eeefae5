//! Finds out whether a program on this machine has a file open for writing. It blocks.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Not in the `libc` crate for every target. It has this value on all that the hub runs on.
const F_SETSIG: libc::c_int = 10;

/// Answers for the files of one directory, at about one time.
pub struct OpenFiles {
    is_remote: bool,
    /// What `/proc` shows, once that has been needed.
    written: Option<HashSet<PathBuf>>,
}

impl OpenFiles {
    pub fn new(is_remote: bool) -> Self {
        Self { is_remote, written: None }
    }

    /// `file` must be open for reading only.
    pub fn is_written(&mut self, file: &File) -> bool {
        lease_shows_writer(file, self.is_remote).unwrap_or_else(|| {
            let path = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()));
            path.is_ok_and(|path| self.written.get_or_insert_with(written_files).contains(&path))
        })
    }
}

/// The kernel refuses a read lease on a file that any process has open for writing. `None` where
/// that tells nothing: only the file's owner and a process with CAP_LEASE may ask, and a network
/// file system also refuses when its server has not delegated the file.
pub fn lease_shows_writer(file: &File, is_remote: bool) -> Option<bool> {
    // A program that opens the file while we hold the lease makes the kernel send us a signal.
    // The default, SIGIO, would end the hub; SIGURG is ignored.
    fcntl(file, F_SETSIG, libc::SIGURG).ok()?;
    match fcntl(file, libc::F_SETLEASE, libc::F_RDLCK) {
        Ok(()) => {
            // Failing this, the lease ends when the file is closed.
            let _ = fcntl(file, libc::F_SETLEASE, libc::F_UNLCK);
            Some(false)
        }
        Err(error) if error.kind() == io::ErrorKind::WouldBlock && !is_remote => Some(true),
        Err(_) => None,
    }
}

#[expect(unsafe_code, reason = "leases have no safe wrapper")]
fn fcntl(file: &File, command: libc::c_int, argument: libc::c_int) -> io::Result<()> {
    // SAFETY: the descriptor is open, and the commands used here take an integer, not a pointer.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// The files that other processes have open for writing, as far as we may see those processes.
/// Only the links are read: following one could hang on some other share.
fn written_files() -> HashSet<PathBuf> {
    let entries = |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten();
    let is_other_process = |entry: &fs::DirEntry| {
        let number = entry.file_name().to_str().and_then(|name| name.parse::<u32>().ok());
        number.is_some_and(|number| number != std::process::id())
    };
    let processes = entries(Path::new("/proc")).filter(is_other_process);
    let descriptors = processes.flat_map(|process| entries(&process.path().join("fd")));
    // A link's own permissions show how the file was opened.
    let is_for_writing =
        |link: &fs::DirEntry| link.metadata().is_ok_and(|it| it.permissions().mode() & 0o200 != 0);
    descriptors.filter(is_for_writing).filter_map(|link| fs::read_link(link.path()).ok()).collect()
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn another_process_is_seen_to_write_with_and_without_leases() {
        let directory = tempfile::tempdir().unwrap();
        let (written, read) = (directory.path().join("written"), directory.path().join("read"));
        fs::write(&read, "").unwrap();
        let mut sleep = Command::new("sleep");
        sleep.arg("60").stdin(File::open(&read).unwrap()).stdout(File::create(&written).unwrap());
        let mut child = sleep.stderr(Stdio::null()).spawn().unwrap();
        drop(sleep);
        let answers = [false, true].map(|is_remote| {
            [&written, &read]
                .map(|path| OpenFiles::new(is_remote).is_written(&File::open(path).unwrap()))
        });
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(answers, [[true, false]; 2]);
    }
}
