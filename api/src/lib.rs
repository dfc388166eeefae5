//! The REST API, live events and the console: axum on a tokio runtime of its own.
//!
//! It parses, authorises and renders; `consign-operations` does the work. `router` lists every
//! route with its least role.

mod access;
mod app;
mod arguments;
mod auth;

mod change_request;
mod client;
mod consistency;
mod console;
mod cookies;
mod csv;
mod form;
mod log_stream;
mod octets;
mod openapi;
mod parameters;
mod problem;
mod router;
mod routes;
mod server;
mod sse;
mod start;
mod upload;

pub use log_stream::LogStream;
pub use start::{Api, Options, StartError, start};
