//! The running hub: the real binary, over sockets and on a real file system.
#![allow(clippy::unwrap_used)]

mod crashes;
mod harness;
mod ordering;
mod serve;
mod statuses;
