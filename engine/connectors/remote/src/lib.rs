//! What the SFTP and S3 connectors share.

pub mod poller;
mod threads;

pub use threads::{Task, spawn};
