//! The S3 writer and poller.
