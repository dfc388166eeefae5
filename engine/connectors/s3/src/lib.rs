//! The S3 writer and poller.

mod client;
mod connection_test;
mod poller;
mod settings;
mod writer;

pub use poller::S3PollerSource;
pub use settings::{S3Poller, S3Writer};
pub use writer::S3WriterTarget;
