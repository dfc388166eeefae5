//! The SSH and SFTP client that the writer and the poller share.
//!
//! A [`Pool`] hands out sessions, which any thread may use. The connections themselves, with
//! their cryptography, run on the `remote` threads.

mod account;
mod connection;
mod connection_test;
mod dialects;
mod error;
mod files;
mod handshake;
mod login;
mod pool;
pub mod private_key;
mod settings;
mod transfer;

pub use connection::Connection;
pub use connection_test::{Purpose, test_connection};
pub use error::{Cause, SftpError};
pub use files::join;
pub use pool::Pool;
pub use settings::Server;
pub use transfer::{Download, Opening, Upload};
