//! What the SFTP and S3 connectors share.

mod threads;

pub use threads::{Task, spawn};
