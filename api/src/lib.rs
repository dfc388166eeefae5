//! The REST API, live events and metrics: axum on a single-threaded tokio runtime of its own.
//!
//! It reaches the shards only through [`Hub`](consign_runtime::Hub), and lists come from the
//! catalog, so no client can hold up a shard. `router` lists every route with its least role.

mod app;
mod arguments;
mod auth;
mod config;
mod health;
mod live;
mod log_stream;
mod messages;
mod openapi;
mod problem;
mod router;
mod server;
mod start;
mod values;

pub use config::ReloadError;
pub use log_stream::LogStream;
pub use start::{Api, Options, StartError, start};
