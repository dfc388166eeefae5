//! The SFTP server, writer and poller.

mod client;
mod poller;
mod writer;

pub use poller::{SftpPoller, SftpPollerSource};
pub use writer::{SftpWriter, SftpWriterTarget};
