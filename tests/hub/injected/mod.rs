//! Faults that only another program can inject: a failed system call, a share that hangs or is
//! unmounted, a clock that jumps. They need strace, libfaketime, FUSE or root, or take a minute, so
//! they are ignored unless asked for, as `.ci/run` does.

mod clock;
mod folder_kills;
mod interrupted_apply;
mod interrupted_renames;
mod no_direct_io;
mod shares;
mod slow_producers;
mod strace;
