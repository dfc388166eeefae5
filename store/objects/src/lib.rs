//! A cluster's large content, in an S3 bucket or a shared directory.
//!
//! A blob is uploaded before any record names it, and is never written again. Everything here runs
//! on tokio.

mod error;
mod read;
mod s3;
mod spool;
mod store;

pub use error::BlobError;
pub use read::BlobReader;
pub use spool::BlobSpool;
pub use store::BlobStore;
