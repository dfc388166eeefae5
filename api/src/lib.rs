//! The REST API, live events and metrics: axum on a single-threaded tokio runtime of its own.
//!
//! It reaches the shards only through [`Hub`](consign_runtime::Hub), and lists come from the
//! catalog, so no client can hold up a shard. `router` lists every route with its least role.

mod actions;
mod activity;
mod alerts;
mod app;
mod arguments;
mod audit;
mod auth;
mod backup;
mod config;
mod console;
mod health;
mod held_files;
mod holds;
mod jobs;
mod live;
mod log_stream;
mod messages;
mod metrics;
mod openapi;
mod parameters;
mod partners;
mod problem;
mod queues;
mod reconciliation;
mod reprocessing;
mod router;
mod server;
mod services;
mod start;
mod users;
mod values;

pub use audit::audit_restore;
pub use config::ReloadError;
pub use log_stream::LogStream;
pub use start::{Api, Options, StartError, start};
pub use users::{PasswordError, first_password, reset_password};
