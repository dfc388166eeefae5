//! The SFTP server, writer and poller.
