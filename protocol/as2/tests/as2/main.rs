//! AS2 as a whole: against itself, OpenSSL's own CMS code, and other vendors' captures.
//!
//! The ignored tests need the `openssl` command or the capture corpus.

#![allow(clippy::unwrap_used, clippy::result_large_err, reason = "test helpers")]

mod corpus;
mod limits;
mod mic;
mod openssl_api;
mod openssl_command;
mod peers;
mod properties;
mod receipts;
mod refusals;
mod sending;
mod support;
mod trace;
