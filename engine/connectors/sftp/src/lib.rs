//! The SFTP server, writer and poller.

mod client;
mod poller;
mod server;
mod ssh;
mod writer;

pub use poller::{SftpPoller, SftpPollerSource};
pub use server::{SftpServer, SftpServerSource};
pub use writer::{SftpWriter, SftpWriterTarget};
