//! Recent throughput and latency, for charts. It is kept in memory, so it starts with the hub.

mod sample;
pub(crate) mod series;
pub(crate) mod windows;

pub use self::series::{Window, get_activity};
