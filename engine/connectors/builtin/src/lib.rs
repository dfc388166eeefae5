//! The connectors that come with Consign.

use consign_config::Kinds;
use consign_connector_as2::{As2ReceiverSource, As2SenderTarget, post_receipt};
use consign_connector_files::{FilePollerSource, FileWriterTarget};
use consign_connector_http::HttpPosterTarget;
use consign_connector_mailbox::MailboxTarget;
use consign_connector_s3::{S3PollerSource, S3WriterTarget};
use consign_connector_sftp::{SftpPollerSource, SftpServerSource, SftpWriterTarget};

pub use consign_connector::Registry;
pub use consign_connector_as2::{As2Receiver, As2Sender};
pub use consign_connector_files::{FilePoller, FileWriter};
pub use consign_connector_http::HttpPoster;

/// Error messages and the console list the kinds in this order.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add_source::<As2ReceiverSource>();
    registry.add_source::<FilePollerSource>();
    registry.add_source::<SftpServerSource>();
    registry.add_source::<SftpPollerSource>();
    registry.add_source::<S3PollerSource>();
    registry.add_target::<FileWriterTarget>();
    registry.add_target::<HttpPosterTarget>();
    registry.add_target::<As2SenderTarget>();
    registry.add_target::<MailboxTarget>();
    registry.add_target::<SftpWriterTarget>();
    registry.add_target::<S3WriterTarget>();
    registry.set_receipt_poster(|attempt| Box::pin(post_receipt(attempt)));
    registry
}

/// What a configuration for these connectors is read with.
pub fn kinds() -> Kinds {
    registry().kinds().clone()
}
