//! The log's disk and the blob files on glommio.
