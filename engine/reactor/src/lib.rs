//! Tasks, CPU time, timers, sockets and files for a shard's thread. No other crate knows which [`Backend`] runs
//! them.
//!
//! Everything here but [`run`] and [`Backend`] must be called from within [`run`].

mod backend;
pub mod cpu;
mod fs;
mod glommio_timers;
mod io_choice;
mod net;
mod periodic_wakeup;
mod pinning;
pub mod pool;
mod run;
mod signal;
mod task;
mod time;

pub use backend::{Backend, Unavailable, raise_limits};
pub use fs::{BLOCK_BYTES, Directory, File};
pub use io_choice::{IoChoice, NoIoUring};
pub use net::TcpStream;
pub use pinning::pin;
pub use run::run;
pub use signal::Signal;
pub use task::{Task, spawn};
pub use time::{pause, sleep};
