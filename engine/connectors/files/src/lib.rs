//! The file poller and the file writer, on local directories and on shares.

mod folder;
mod poller;
mod writer;

pub use consign_connector::name_candidates;
pub use folder::rename_new;
pub use poller::FilePollerSource;
pub use poller::settings::FilePoller;
pub use writer::FileWriterTarget;
pub use writer::settings::FileWriter;
