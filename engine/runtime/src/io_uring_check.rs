//! Checks that this machine can run shards, since glommio would only panic.

use std::io;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::error::StartError;

const LOCKED_BYTES_MIN: u64 = 512 << 10;

/// Raises a soft limit to the hard one, and returns what is then in force.
fn raise(resource: Resource) -> Option<u64> {
    let maximum = getrlimit(resource).maximum;
    let _ = setrlimit(resource, Rlimit { current: maximum, maximum });
    getrlimit(resource).current
}

pub(crate) fn prepare_process() -> Result<(), StartError> {
    raise(Resource::Nofile);
    if let Some(bytes) = raise(Resource::Memlock).filter(|&bytes| bytes < LOCKED_BYTES_MIN) {
        return Err(StartError::LockedMemory { kib: bytes >> 10 });
    }
    set_up_a_ring().map_err(StartError::NoIoUring)
}

#[expect(unsafe_code, reason = "io_uring_setup has no safe wrapper")]
fn set_up_a_ring() -> io::Result<()> {
    let mut parameters = [0_u64; 15];
    // SAFETY: `parameters` is as large and as aligned as `io_uring_params` (120 bytes), and the
    // descriptor closed is the one just opened.
    unsafe {
        let ring = libc::syscall(libc::SYS_io_uring_setup, 1, parameters.as_mut_ptr());
        if ring < 0 {
            return Err(io::Error::last_os_error());
        }
        libc::close(ring as libc::c_int);
    }
    Ok(())
}
