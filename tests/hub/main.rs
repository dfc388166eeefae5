//! The running hub: the real binary, over sockets and on a real file system.
#![allow(clippy::unwrap_used)]

mod cli;
mod crashes;
mod edi;
mod harness;
mod notices;
mod ordering;
mod serve;
mod statuses;
mod storage;
mod tls_files;
