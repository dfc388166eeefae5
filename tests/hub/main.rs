//! The running hub: the real binary, over sockets and on a real file system.
#![allow(clippy::unwrap_used)]

mod alerts;
mod api;
mod async_receipts;
mod attachments;
mod cli;
mod connections;
mod console;
mod content_encoding;
mod crashes;
mod edi;
mod evidence;
mod fixtures;
mod harness;
mod hostile;
mod limits;
mod manual;
mod memory;
mod notices;
mod ordering;
mod poller;
mod poster;
mod receiver;
mod refusals;
mod roles;
mod rollover;
mod sender;
mod serve;
mod slow_servers;
mod statuses;
mod storage;
mod tls_files;
mod transport;
mod urls;
mod users;
mod writer;
